tally_bench_program(region_cost SOURCES region_cost.c LIBRARIES tally)
