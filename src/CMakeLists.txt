# With the sanitizers, -O2 and full debug information more than double the time to compile.
if(TALLY_SANITIZE AND CMAKE_BUILD_TYPE STREQUAL "RelWithDebInfo")
    add_compile_options("$<${sanitized}:-O1;-g1>")
endif()

# All of libtally with its inner names visible, for the command and the tests. Each folder adds
# its own sources.
add_library(tally_core STATIC)
target_compile_options(tally_core PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(tally_core PUBLIC ${CMAKE_DL_LIBS})

# The folders that use others come last, so that they can name those targets.
add_subdirectory(base)
add_subdirectory(output)
tally_add_subdirectories(layers EXCEPT base output cli)
add_subdirectory(cli)

tally_public_library(tally tally_core DESCRIPTION "${PROJECT_DESCRIPTION}")
