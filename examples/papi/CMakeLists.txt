add_executable(example_papi_dot dot.c)
set_target_properties(example_papi_dot PROPERTIES OUTPUT_NAME dot)
target_link_libraries(example_papi_dot PRIVATE tally-papi)
