tally_bench_program(served_reads SOURCES reads.c)
