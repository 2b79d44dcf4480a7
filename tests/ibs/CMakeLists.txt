tally_tests(FILES test_decoder.c)
tally_test_program(print_fields SOURCES print_fields.c LIBRARIES tally-report tally)
