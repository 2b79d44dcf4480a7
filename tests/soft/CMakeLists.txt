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

# Tests of single parts of the translator compile those parts themselves.
function(test_translator_part test)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/translator/)
    target_sources(soft_test_${test} PRIVATE ${ARGN})
    target_include_directories(soft_test_${test} PRIVATE
        $<TARGET_PROPERTY:tally-soft,INCLUDE_DIRECTORIES>)
endfunction()
set(x86 arch/x86_64)
test_translator_part(ring)
test_translator_part(first_level tools/first_level.c)
test_translator_part(emit_vector ${x86}/emit.c ${x86}/emit_vector.c)
test_translator_part(forms ${x86}/forms.c ${x86}/decode.c ${x86}/decode_elements.c ${x86}/classify.c
    ${x86}/cpu.c ${x86}/libraries.c ${x86}/system_calls.c ${x86}/memory.c support/elf_file.c support/sys.c support/strings.c)
# Zydis runs with a thread pointer of its own, and the sanitizers need theirs.
set_target_properties(soft_test_forms PROPERTIES TALLY_UNSANITIZED ON)
target_compile_options(soft_test_forms PRIVATE -ffunction-sections -ffreestanding -U_FORTIFY_SOURCE)
target_compile_definitions(soft_test_forms PRIVATE $<TARGET_PROPERTY:tally-soft,COMPILE_DEFINITIONS>)
target_link_options(soft_test_forms PRIVATE LINKER:--gc-sections)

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
tally_test_program(races SOURCES races.c LIBRARIES tally)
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
tally_test_program(calls SOURCES calls.cc)
add_dependencies(soft_calls soft_plugin1 soft_plugin2)
set_target_properties(soft_calls PROPERTIES TALLY_UNSANITIZED ON)
target_compile_options(soft_calls PRIVATE -O1 -fno-inline)
tally_test_program(stacks SOURCES stacks.c)
set_target_properties(soft_stacks PROPERTIES TALLY_UNSANITIZED ON)
target_compile_options(soft_stacks PRIVATE -O1 -fno-inline)
