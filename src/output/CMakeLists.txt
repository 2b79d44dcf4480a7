add_library(tally_output STATIC)
tally_sources(tally_output)
target_link_libraries(tally_output PUBLIC tally_core PkgConfig::jansson m)
