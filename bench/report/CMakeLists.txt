tally_bench_program(call_paths SOURCES call_paths.c)
target_compile_options(bench_call_paths PRIVATE
    -O1 -fno-omit-frame-pointer -fno-optimize-sibling-calls)
