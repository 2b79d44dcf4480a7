# Each verb's folder adds its own sources.
add_library(tally_cli OBJECT)
tally_sources(tally_cli)
target_link_libraries(tally_cli PUBLIC tally_output)
target_include_directories(tally_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

tally_add_subdirectories(verbs)
# The help shows them in the order in which users need them, and then any others.
list(PREPEND verbs stat list doctor record report annotate diff roofline compare merge run plan decode)
list(REMOVE_DUPLICATES verbs)
set_property(GLOBAL PROPERTY TALLY_VERBS ${verbs})
list(TRANSFORM verbs REPLACE "(.+)" "VERB(\\1)\n")
list(JOIN verbs "" verbs)
file(CONFIGURE OUTPUT verbs.inc CONTENT "${verbs}")

add_executable(tally_command)
target_link_libraries(tally_command PRIVATE tally_cli)
target_link_options(tally_command PRIVATE LINKER:--gc-sections)
set_target_properties(tally_command PROPERTIES
    OUTPUT_NAME tally INSTALL_RPATH "" RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tally_install(tally_command)
