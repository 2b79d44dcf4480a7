# It loads both libraries itself, since they export the same names.
tally_bench_program(papi_calls SOURCES calls.c ../peer_papi.c LIBRARIES -Wl,--no-as-needed pfm dl)
target_include_directories(bench_papi_calls PRIVATE ${PROJECT_SOURCE_DIR}/include/tally/papi)
set_target_properties(bench_papi_calls PROPERTIES ENABLE_EXPORTS ON)
