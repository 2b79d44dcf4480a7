add_library(itanium_support STATIC EXCLUDE_FROM_ALL support.c)
target_link_libraries(itanium_support PUBLIC tally_core PkgConfig::cmocka)
tally_tests(FILES test_buffer.c test_catalog.c test_placement.c test_ranges.c test_vectors.c
            LIBRARIES itanium_support)

# Objects come before archives, so this takes the place of src/backend/perfmon/system.c.
add_library(scripted_itanium OBJECT EXCLUDE_FROM_ALL scripted_itanium.c)
target_link_libraries(scripted_itanium PUBLIC tally_core PkgConfig::cmocka)
tally_tests(FILES test_counting.c test_overflow.c LIBRARIES scripted_itanium itanium_support)
