add_executable(example_stacks stacks.c)
set_target_properties(example_stacks PROPERTIES OUTPUT_NAME stacks)
target_link_libraries(example_stacks PRIVATE tally-report tally)
