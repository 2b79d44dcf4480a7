tally_tests(LIBRARIES tally_results)

tally_test_program(scenes SOURCES scenes.c LIBRARIES tally)
tally_test_program(work SOURCES work.c)
tally_test_program(timed SOURCES timed.c)
set_target_properties(regions_work regions_timed PROPERTIES TALLY_UNSANITIZED ON)
tally_emulated_program(region_scenes SOURCES scenes.c LIBRARIES tally)

pkg_check_modules(mpi QUIET IMPORTED_TARGET mpi-c)
if(mpi_FOUND)
    tally_test_program(ranks SOURCES ranks.c LIBRARIES tally PkgConfig::mpi)
endif()
