# Regions fill and print a result from inside the library, so these files need only libc.
set(in_library print_json.c print_table.c result.c)
target_sources(tally_core PRIVATE ${in_library})

# Reading, accumulating, merging and comparing are for the command alone.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${in_library})
add_library(tally_results STATIC ${sources})
# Static, since loading one more library would show in the time of `tally stat true`.
target_include_directories(tally_results PUBLIC ${jansson_INCLUDE_DIRS})
target_link_libraries(tally_results PUBLIC tally_output -l:libjansson.a)
