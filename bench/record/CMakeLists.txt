tally_bench_program(busy SOURCES busy.c)
target_compile_options(bench_busy PRIVATE -O2 -fno-omit-frame-pointer -fno-optimize-sibling-calls)
