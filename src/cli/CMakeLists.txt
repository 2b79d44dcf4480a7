# An object library, so that tests can link the whole command over a scripted kernel.
add_library(tally_cli OBJECT)
tally_sources(tally_cli)
target_link_libraries(tally_cli PUBLIC tally_output)
target_include_directories(tally_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

tally_add_subdirectories(verbs)
list(TRANSFORM verbs REPLACE "(.+)" "VERB(\\1)\n")
list(JOIN verbs "" verbs)
file(CONFIGURE OUTPUT verbs.inc CONTENT "${verbs}")

add_executable(tally_command)
target_link_libraries(tally_command PRIVATE tally_cli)
set_target_properties(tally_command PROPERTIES
    OUTPUT_NAME tally RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tally_command)
