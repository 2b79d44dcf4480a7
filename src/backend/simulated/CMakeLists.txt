tally_sources(tally_core)
tally_embed(tally_core simulated_tables data/simulated/*.tsv)
tally_add_subdirectories(parts)
