tally_sources(tally_cli)
tally_embed(tally_cli merge_page_files src/cli/merge/page/*)
target_link_libraries(tally_cli PUBLIC tally_results)
