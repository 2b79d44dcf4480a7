# Regions print from inside the library, so these files need only libc.
set(in_library grid.c data_writer.c markdown.c marks.c number.c output.c safe_text.c)
target_sources(tally_core PRIVATE ${in_library})

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${in_library})
add_library(tally_output STATIC ${sources})
target_link_libraries(tally_output PUBLIC tally_core m)
