tally_sources(tally_core)
add_subdirectory(ibs)
