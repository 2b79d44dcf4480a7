tally_sources(tally_core)
set_source_files_properties(arena.c TARGET_DIRECTORY tally_core PROPERTIES
    COMPILE_DEFINITIONS ARENA_APART=$<BOOL:${TALLY_SANITIZE}>)
