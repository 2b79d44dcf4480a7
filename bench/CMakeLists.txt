add_custom_target(benchmarks)

# A program that a benchmark runs; it lands in build/bench/FOLDER/.
function(tally_bench_program name)
    cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(bench_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES})
    add_dependencies(benchmarks bench_${name})
endfunction()

tally_add_subdirectories(suites)
