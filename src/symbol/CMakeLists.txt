pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)

tally_sources(tally_recordings)
target_link_libraries(tally_recordings PUBLIC PkgConfig::libdw PkgConfig::zlib iberty)
