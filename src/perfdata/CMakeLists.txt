# All of libtally-report with its inner names visible: the readers here, and src/symbol.
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

add_library(tally_recordings STATIC)
tally_sources(tally_recordings)
target_compile_options(tally_recordings PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(tally_recordings PUBLIC tally_core PkgConfig::zstd)

tally_public_library(tally-report tally_recordings
    DESCRIPTION "Reads recordings of samples, and names their addresses" REQUIRES tally
    STATIC_LIBS "-lzstd -ldw -lelf -lz -liberty")
