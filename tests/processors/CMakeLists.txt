# The whole command, on a scripted kernel.
tally_test_program(tally SOURCES scripted_command.c LIBRARIES scripted_kernel tally_cli)
target_link_options(processors_tally PRIVATE
    LINKER:--gc-sections,--wrap=tally_set_stop,--wrap=known_loop_run)
# It finds the soft PMU beside itself.
set_target_properties(processors_tally PROPERTIES
    OUTPUT_NAME tally-scripted RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(known_loops OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/cli/doctor/known_loops.c)
tally_tests(LIBRARIES known_loops)
