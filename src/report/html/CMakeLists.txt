tally_sources(tally_report)
