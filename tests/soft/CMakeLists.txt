if(NOT TARGET tally-soft)
    return()
endif()
enable_language(CXX)

add_library(soft_support STATIC EXCLUDE_FROM_ALL kernels.S special.S measure.c ordinary.cc)
target_link_libraries(soft_support PUBLIC tally_core PkgConfig::cmocka)
set_target_properties(soft_support PROPERTIES TALLY_UNSANITIZED ON)
# Lazy binding would add the dynamic linker's work to whichever run comes first.
target_link_options(soft_support INTERFACE LINKER:-z,now)
tally_tests(LIBRARIES soft_support)
target_sources(soft_test_first_level PRIVATE ${PROJECT_SOURCE_DIR}/src/translator/tools/first_level.c)
set(encoders ${PROJECT_SOURCE_DIR}/src/translator/arch/x86_64)
target_sources(soft_test_emit_vector PRIVATE ${encoders}/emit.c ${encoders}/emit_vector.c)

# Two libraries of one layout and different work, so that one takes the other's place.
foreach(work 1 2)
    add_library(soft_plugin${work} MODULE EXCLUDE_FROM_ALL plugin.S)
    target_compile_definitions(soft_plugin${work} PRIVATE WORK=${work})
    set_target_properties(soft_plugin${work} PROPERTIES PREFIX "" OUTPUT_NAME plugin${work} LINKER_LANGUAGE C
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} TALLY_UNSANITIZED ON)
    add_dependencies(soft_support soft_plugin${work})
endforeach()

tally_test_program(stress SOURCES stress.c kernels.S LIBRARIES tally)
add_dependencies(soft_stress soft_support)
tally_test_program(bare SOURCES bare.S LIBRARIES -nostdlib -static)
tally_test_program(guest SOURCES guest.c kernels.S)
tally_test_program(guest_static SOURCES guest.c kernels.S LIBRARIES -static)
tally_test_program(confined SOURCES confined.c kernels.S)
tally_test_program(per_cpu SOURCES per_cpu.c special.S)
tally_test_program(linker32_starter SOURCES linker32.S LIBRARIES -nostdlib -static)
tally_test_program(linker32 SOURCES linker32.S LIBRARIES -m32 -nostdlib -static-pie)
target_compile_options(soft_linker32 PRIVATE -m32)
tally_test_program(openmp SOURCES openmp.c kernels.S LIBRARIES -fopenmp)
target_compile_options(soft_openmp PRIVATE -fopenmp)
set_target_properties(soft_linker32 soft_linker32_starter soft_per_cpu
    soft_bare soft_confined soft_guest soft_guest_static soft_openmp PROPERTIES
    TALLY_UNSANITIZED ON)
