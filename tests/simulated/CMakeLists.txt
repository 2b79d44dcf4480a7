if(NOT TARGET tally-soft)
    return()
endif()

tally_test_program(known SOURCES known.S start.S LIBRARIES -nostdlib -static)
tally_test_program(threads SOURCES threads.c known.S)
tally_test_program(papi_counts SOURCES papi_counts.c known.S LIBRARIES tally-papi -Wl,-z,now)
set_target_properties(simulated_known simulated_threads PROPERTIES TALLY_UNSANITIZED ON)

add_library(simulated_kernel OBJECT EXCLUDE_FROM_ALL known.S)
# Lazy binding would add the dynamic linker's work to whichever run comes first.
target_link_options(simulated_kernel INTERFACE LINKER:-z,now)
tally_tests(FILES test_sets.c test_simulators.c LIBRARIES simulated_kernel)
