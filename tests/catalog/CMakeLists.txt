tally_tests()
