if(NOT TARGET tally-soft)
    return()
endif()
enable_language(CXX)

tally_test_program(survey SOURCES survey.c)
tally_test_program(scenes SOURCES scenes.c LIBRARIES -fopenmp)
target_compile_options(repeatable_scenes PRIVATE -fopenmp)
tally_test_program(containers SOURCES containers.cc)
add_library(plain_status MODULE EXCLUDE_FROM_ALL plain_status.c)
set_target_properties(plain_status PROPERTIES C_VISIBILITY_PRESET default)
add_dependencies(tests plain_status)
set_target_properties(repeatable_survey repeatable_scenes repeatable_containers plain_status
    PROPERTIES TALLY_UNSANITIZED ON)
