# Counting on the kernel that runs the tests.
find_package(Threads REQUIRED)
tally_tests(LIBRARIES Threads::Threads)
tally_test_program(workload SOURCES workload.c LIBRARIES Threads::Threads)
set_target_properties(count_workload PROPERTIES TALLY_UNSANITIZED ON)
