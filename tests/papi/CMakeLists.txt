tally_tests(LIBRARIES tally-papi)
tally_test_program(regions SOURCES regions.c LIBRARIES tally-papi)

# For the emulated machine: programs built on Debian's PAPI, and the drop-in to run them on too.
tally_emulated_program(papi_codes SOURCES codes.c LIBRARIES papi)
tally_emulated_program(papi_counts SOURCES counts.c LIBRARIES papi)
tally_emulated_program(test_papi_multiplexing SOURCES multiplexing.c
                       LIBRARIES tally-papi PkgConfig::cmocka)
add_custom_target(emulated_drop_in DEPENDS papi-7.0 emulated_papi_codes VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:papi-7.0> ${PROJECT_BINARY_DIR}/emulated/drop-in
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/on_pmu.sh
            ${PROJECT_BINARY_DIR}/emulated/test_papi.sh)
add_dependencies(emulated emulated_drop_in)
