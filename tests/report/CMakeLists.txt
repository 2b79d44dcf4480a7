tally_tests(LIBRARIES tally_recordings)
# Tests build this themselves, in many ways; here it gets its warnings and its lint.
tally_test_program(faults SOURCES programs/faults.c)
