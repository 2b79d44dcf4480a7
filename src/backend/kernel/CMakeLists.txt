tally_sources(tally_core)
tally_add_subdirectories(jobs)
