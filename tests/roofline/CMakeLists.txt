if(NOT TARGET tally-soft)
    return()
endif()

# A function that one thread has bound lazily would order the other after it.
tally_test_program(sharing SOURCES sharing.c LIBRARIES -Wl,-z,now)
tally_test_program(objects SOURCES objects.c)
tally_test_program(objects_static SOURCES objects.c LIBRARIES -static)
tally_test_program(loops SOURCES loops.c LIBRARIES tally -fopenmp)
foreach(program sharing objects objects_static loops)
    target_compile_options(roofline_${program} PRIVATE -O2 -g -U_FORTIFY_SOURCE)
    set_target_properties(roofline_${program} PROPERTIES TALLY_UNSANITIZED ON)
endforeach()
target_compile_options(roofline_loops PRIVATE -fopenmp)

tally_tests()
target_sources(roofline_test_heap_objects PRIVATE
    ${PROJECT_SOURCE_DIR}/src/translator/tools/heap_objects.c)
