tally_tests(LIBRARIES tally_output PkgConfig::jansson)
