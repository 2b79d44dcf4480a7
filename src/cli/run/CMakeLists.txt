tally_sources(tally_cli)
target_link_libraries(tally_cli PUBLIC tally_recordings)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(tally_cli PRIVATE BINDIR_TO_LIBDIR="${to_libraries}")
