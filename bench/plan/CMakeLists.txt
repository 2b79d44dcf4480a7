tally_bench_program(time_plans SOURCES time_plans.c LIBRARIES tally)
