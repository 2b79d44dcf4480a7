# A user's project, built against an installed tally.
cmake_minimum_required(VERSION 3.22)
project(client C)
find_package(tally REQUIRED)
add_executable(count ../../../examples/count.c)
target_link_libraries(count PRIVATE tally::tally)
add_executable(dot ../../../examples/papi/dot.c)
target_link_libraries(dot PRIVATE tally::tally-papi)
