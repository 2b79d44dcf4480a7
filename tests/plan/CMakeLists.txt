add_library(plan_helpers OBJECT EXCLUDE_FROM_ALL helpers.c oracle.c)
# It takes the place of src/backend/registers/device.c.
add_library(scripted_x86 OBJECT EXCLUDE_FROM_ALL scripted_x86.c)

tally_tests(FILES test_vectors.c test_tables.c test_properties.c test_netburst.c test_classic.c
                  test_schedule.c test_device.c
            LIBRARIES plan_helpers)
tally_tests(FILES test_registers.c test_pmc.c LIBRARIES plan_helpers scripted_x86)
tally_tests(FILES test_kernel.c LIBRARIES scripted_kernel)
