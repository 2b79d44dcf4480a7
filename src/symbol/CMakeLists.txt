tally_sources(tally_recordings)
target_sources(tally_recordings PRIVATE ../demangle/demangle.c)
