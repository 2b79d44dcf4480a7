tally_sources(tally_core)
tally_embed(tally_core ibs_tables data/ibs/*.tsv)
