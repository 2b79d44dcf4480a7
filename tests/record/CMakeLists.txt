find_package(Threads REQUIRED)
file(GLOB real CONFIGURE_DEPENDS test_*.c)
list(FILTER real EXCLUDE REGEX test_scripted)
tally_tests(FILES ${real} LIBRARIES tally_recordings Threads::Threads)
tally_tests(FILES test_scripted.c LIBRARIES scripted_kernel)

foreach(variant omit no-omit)
    tally_test_program(workload-${variant} SOURCES workload.c LIBRARIES Threads::Threads)
    target_compile_options(record_workload-${variant} PRIVATE
        -O2 -f${variant}-frame-pointer -fno-optimize-sibling-calls)
    set_target_properties(record_workload-${variant} PROPERTIES TALLY_UNSANITIZED ON)
endforeach()
