tally_sources(tally_core)
