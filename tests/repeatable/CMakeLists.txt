if(NOT TARGET tally-soft)
    return()
endif()
enable_language(CXX)

tally_test_program(survey SOURCES survey.c)
tally_test_program(scenes SOURCES scenes.c LIBRARIES -fopenmp)
target_compile_options(repeatable_scenes PRIVATE -fopenmp)
tally_test_program(containers SOURCES containers.cc)
set_target_properties(repeatable_survey repeatable_scenes repeatable_containers PROPERTIES
    TALLY_UNSANITIZED ON)
