# The command's reports. They print, so they are no part of a public library.
add_library(tally_report STATIC)
tally_sources(tally_report)
tally_embed(tally_report report_page_files src/report/page/*.css src/report/page/*.html src/report/page/*.js)
target_link_libraries(tally_report PUBLIC tally_recordings tally_output)
tally_add_subdirectories(parts)
