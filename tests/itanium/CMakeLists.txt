add_library(itanium_support STATIC EXCLUDE_FROM_ALL support.c)
target_link_libraries(itanium_support PUBLIC tally_core PkgConfig::cmocka)
tally_tests(LIBRARIES itanium_support)
