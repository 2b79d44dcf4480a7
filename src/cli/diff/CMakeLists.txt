tally_sources(tally_cli)
