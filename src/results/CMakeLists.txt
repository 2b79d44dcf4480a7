# Saved results: reading them, merging ranks and comparing runs. For the command alone.
add_library(tally_results STATIC)
tally_sources(tally_results)
target_link_libraries(tally_results PUBLIC tally_output)
