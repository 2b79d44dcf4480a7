include(${CMAKE_CURRENT_LIST_DIR}/tally-targets.cmake)
