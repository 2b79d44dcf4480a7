# The kernel backend on machines that only a script can give us. rdpmc is x86's.
file(GLOB scripted CONFIGURE_DEPENDS test_*.c)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|i.86")
    list(FILTER scripted EXCLUDE REGEX "test_(control_page|native_names|topdown_intel)")
endif()
tally_tests(FILES ${scripted} LIBRARIES scripted_kernel)
