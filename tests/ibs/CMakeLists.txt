tally_tests(FILES test_decoder.c)
tally_test_program(print_fields SOURCES print_fields.c LIBRARIES tally-report tally)

tally_tests(FILES test_recording.c LIBRARIES scripted_kernel)
target_sources(ibs_test_recording PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/record/memory.c)
