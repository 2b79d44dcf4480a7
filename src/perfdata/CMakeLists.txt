# All of libtally-report with its inner names visible: the readers here, and src/symbol.
option(TALLY_STATIC_READERS "Link elfutils, zstd and zlib into the command, which starts sooner" ON)
pkg_check_modules(readers REQUIRED libdw libelf libzstd zlib)

add_library(tally_recordings STATIC)
tally_sources(tally_recordings)
target_compile_options(tally_recordings PRIVATE -ffunction-sections -fdata-sections)
target_include_directories(tally_recordings SYSTEM PUBLIC ${readers_INCLUDE_DIRS})
target_link_directories(tally_recordings PUBLIC ${readers_LIBRARY_DIRS})
target_link_libraries(tally_recordings PUBLIC tally_core iberty)

# Loading these would add a quarter to a short `tally stat`.
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
foreach(library dw elf zstd z lzma bz2)
    target_link_libraries(tally_recordings PUBLIC
        "-l$<IF:$<AND:$<BOOL:${TALLY_STATIC_READERS}>,${is_program}>,:lib${library}.a,${library}>")
endforeach()

tally_public_library(tally-report tally_recordings
    DESCRIPTION "Reads recordings of samples, and names their addresses" REQUIRES tally
    STATIC_LIBS "-ldw -lelf -lzstd -lz -llzma -lbz2 -liberty")
