# Tests on a real PMU driver. scripts/emulate builds them for arm64 and runs them.
file(GLOB suites CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS suites)
    get_filename_component(name ${source} NAME_WE)
    tally_emulated_program(${name} SOURCES ${source} LIBRARIES tally PkgConfig::cmocka m)
endforeach()
tally_emulated_program(test_table_terms SOURCES ../catalog/test_table_terms.c
                       LIBRARIES tally_core PkgConfig::cmocka)
tally_emulated_program(spin SOURCES spin.c)
tally_emulated_program(read_cost SOURCES read_cost.c LIBRARIES tally)
