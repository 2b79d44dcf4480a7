file(GLOB tests CONFIGURE_DEPENDS test_*.c)
list(FILTER tests EXCLUDE REGEX "test_scripted")
tally_tests(FILES ${tests} LIBRARIES tally_results)
tally_tests(FILES test_scripted.c LIBRARIES scripted_kernel tally_results)
target_link_options(regions_test_forks PRIVATE
    LINKER:--wrap=reallocarray,--wrap=free,--wrap=dl_iterate_phdr)

tally_test_program(scenes SOURCES scenes.c LIBRARIES tally)
tally_test_program(work SOURCES work.c)
tally_test_program(timed SOURCES timed.c)
set_target_properties(regions_work regions_timed PROPERTIES TALLY_UNSANITIZED ON)
tally_emulated_program(region_scenes SOURCES scenes.c LIBRARIES tally)

pkg_check_modules(mpi QUIET IMPORTED_TARGET mpi-c)
if(mpi_FOUND)
    tally_test_program(ranks SOURCES ranks.c LIBRARIES tally PkgConfig::mpi)
endif()
