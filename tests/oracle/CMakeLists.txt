if(TARGET tally-soft)
    tally_test_program(step SOURCES step.c)
    set_target_properties(oracle_step PROPERTIES TALLY_UNSANITIZED ON)
endif()
