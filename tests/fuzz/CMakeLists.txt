# Without the option the targets are only declared, so that the linter knows their flags.
option(TALLY_FUZZ "Instrument for libFuzzer; needs clang and TALLY_SANITIZE" OFF)
if(TALLY_FUZZ)
    # clang's check of pointer arithmetic objects to NULL + 0, which ends every empty array.
    foreach(part core output recordings report results cli)
        target_compile_options(tally_${part} PRIVATE
            -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
    endforeach()
endif()

add_custom_target(fuzzers)
function(tally_fuzzer name)
    cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c ${arg_SOURCES})
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES} tally_core m)
    if(TALLY_FUZZ)
        target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    endif()
    add_dependencies(fuzzers fuzz_${name})
endfunction()

# The printers of merge and compare, without the command's main().
add_library(fuzzed_verbs STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tally_cli>)
target_link_libraries(fuzzed_verbs PUBLIC tally_results tally_report)

tally_fuzzer(events LIBRARIES scripted_kernel)
tally_fuzzer(tables)
tally_fuzzer(vendor)
tally_fuzzer(itanium)
tally_fuzzer(perf_data LIBRARIES tally_report)
tally_fuzzer(ibs LIBRARIES tally_report)
tally_fuzzer(results LIBRARIES fuzzed_verbs)
