find_package(Threads REQUIRED)
tally_tests(LIBRARIES tally_recordings Threads::Threads)
