tally_sources(tally_core)
tally_embed(tally_core builtin_tables data/tables/*.tbl)
tally_embed(tally_core naming_tables data/naming/*.tsv)
tally_embed(tally_core core_tables data/cores/*.tbl)
