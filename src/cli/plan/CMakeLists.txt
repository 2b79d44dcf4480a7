tally_sources(tally_cli)
target_link_libraries(tally_cli PUBLIC tally_report)
