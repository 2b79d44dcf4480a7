find_package(Threads REQUIRED)
tally_tests(LIBRARIES tally_recordings Threads::Threads)

foreach(variant omit no-omit)
    tally_test_program(workload-${variant} SOURCES workload.c LIBRARIES Threads::Threads)
    target_compile_options(record_workload-${variant} PRIVATE
        -O2 -f${variant}-frame-pointer -fno-optimize-sibling-calls)
    set_target_properties(record_workload-${variant} PROPERTIES TALLY_UNSANITIZED ON)
endforeach()
