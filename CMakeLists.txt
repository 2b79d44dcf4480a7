cmake_minimum_required(VERSION 3.22)
project(tally VERSION 1.0.0 LANGUAGES C ASM
        DESCRIPTION "Processor performance counters: count, sample, plan")

option(TALLY_WERROR "Treat warnings as errors" OFF)
option(TALLY_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TALLY_TESTS "Define the `tests` target" OFF)
option(TALLY_BENCH "Define the `benchmarks` target" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries, below the prefix")
set(CMAKE_INSTALL_RPATH "$ORIGIN")

include(GNUInstallDirs)
include(cmake/Helpers.cmake)
find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 TALLY_VERSION="${PROJECT_VERSION}")
include_directories(include src)
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wpedantic;-Wconversion;-Wshadow;-Wformat=2;-Wundef>"
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wvla;-Wwrite-strings>"
    "$<$<COMPILE_LANGUAGE:C>:-Wno-overlength-strings;-fno-semantic-interposition>"
    $<$<BOOL:${TALLY_WERROR}>:-Werror>)
# Messages are cut to their buffers on purpose.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-Wno-format-truncation>)
if(TALLY_SANITIZE)
    # A target that cannot live with the sanitizers sets the property TALLY_UNSANITIZED.
    set(sanitized "$<NOT:$<BOOL:$<TARGET_PROPERTY:TALLY_UNSANITIZED>>>")
    add_compile_options("$<${sanitized}:-fsanitize=address,undefined;-fno-sanitize-recover=all>")
    # Following variables through instrumented code takes gcc long, and no report needs them.
    add_compile_options($<$<COMPILE_LANG_AND_ID:C,GNU>:-fno-var-tracking>)
    add_link_options("$<${sanitized}:-fsanitize=address,undefined>")
endif()

add_subdirectory(src)
add_subdirectory(examples)
if(TALLY_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(TALLY_BENCH)
    add_subdirectory(bench)
endif()

add_subdirectory(man)
include(cmake/Languages.cmake)
include(cmake/Package.cmake)
