pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
include_directories(.)
add_custom_target(tests)

# A program that tests run or load; it lands in build/tests/FOLDER/.
function(tally_test_program name)
    cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    add_executable(${folder}_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
    set_target_properties(${folder}_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${folder}_${name} PRIVATE ${arg_LIBRARIES})
    add_dependencies(tests ${folder}_${name})
endfunction()

# Builds each test_*.c of this folder, or the given FILES. Every case in them is a test of its
# own, in its own process, so that a skip shows as one. Only skip_unless() and skip_if() may skip:
# any other skip is a failure.
function(tally_tests)
    cmake_parse_arguments(arg "" "" "FILES;LIBRARIES" ${ARGN})
    if(NOT arg_FILES)
        file(GLOB arg_FILES CONFIGURE_DEPENDS test_*.c)
    endif()
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    foreach(source IN LISTS arg_FILES)
        get_filename_component(name ${source} NAME_WE)
        tally_test_program(${name} SOURCES ${source}
                           LIBRARIES ${arg_LIBRARIES} tally_core test_machine PkgConfig::cmocka m)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
        file(READ ${source} text)
        string(REGEX MATCHALL "cmocka_unit_test[a-z_]*\\([ \n]*[A-Za-z0-9_]+" cases "${text}")
        list(TRANSFORM cases REPLACE ".*[( \n]" "")
        foreach(case IN LISTS cases)
            add_test(NAME ${folder}/${name}/${case} COMMAND ${folder}_${name} ${case})
            set_tests_properties(${folder}/${name}/${case} PROPERTIES
                SKIP_REGULAR_EXPRESSION "expected skip: " TIMEOUT 120
                FAIL_REGULAR_EXPRESSION " 0 test\\(s\\) run|\\[  SKIPPED \\]")
        endforeach()
    endforeach()
endfunction()

# A program for the emulated Arm machine, where it lands in /tally. tests/pmu/all.sh runs those
# whose names start with test_.
add_custom_target(emulated)
function(tally_emulated_program name)
    cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(emulated_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
    set_target_properties(emulated_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
    target_link_libraries(emulated_${name} PRIVATE ${arg_LIBRARIES})
    add_dependencies(emulated emulated_${name})
endfunction()

add_compile_definitions(TALLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                        TALLY_BUILD_DIR="${PROJECT_BINARY_DIR}")
tally_add_subdirectories(suites)
