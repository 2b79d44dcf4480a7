tally_sources(tally_core)
tally_embed(tally_core pmu_tables data/pmu/*.tsv data/pmu/*/*.tsv)
tally_add_subdirectories(families)
