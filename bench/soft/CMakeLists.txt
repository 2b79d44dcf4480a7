if(NOT TARGET tally-soft)
    return()
endif()
tally_bench_program(multiply SOURCES multiply.c)
target_compile_options(bench_multiply PRIVATE -O3 -march=native -ffp-contract=fast)
# Valgrind dies on AVX-512.
tally_bench_program(multiply_avx2 SOURCES multiply.c)
target_compile_options(bench_multiply_avx2 PRIVATE -O3 -mavx2 -mfma -ffp-contract=fast)
tally_bench_program(threads SOURCES threads.c LIBRARIES -pthread)
