#include "cli/doctor/known_loops.h"

#include <stddef.h>

#define TWICE(text) text text
#define FOUR_TIMES(text) TWICE(TWICE(text))

/* Each turn ends with a decrement and a conditional branch. All operands are zero, which no
 * processor needs microcode for. */
#if defined(__x86_64__)
#define LOOP(name, body)                                                                           \
    static void name(uint64_t turns)                                                               \
    {                                                                                              \
        uint64_t word = 0;                                                                         \
        __asm__ volatile("xorps %%xmm0, %%xmm0; xorps %%xmm1, %%xmm1; 1:" body                     \
                         "dec %0; jnz 1b; 2:"                                                      \
                         : "+r"(turns)                                                             \
                         : "r"(&word)                                                              \
                         : "cc", "memory", "rax", "xmm0", "xmm1");                                 \
    }
LOOP(integers, TWICE(FOUR_TIMES("add %0, %%rax;")))
LOOP(branches, "test %0, %0;" TWICE("jz 2f;") TWICE("jmp 3f; ud2; 3:") "jmp 3f; ud2; 3:")
LOOP(loads, TWICE(FOUR_TIMES("mov (%1), %%rax;")))
LOOP(stores, FOUR_TIMES("mov %0, (%1);"))
LOOP(doubles, FOUR_TIMES("addsd %%xmm1, %%xmm0;") TWICE("mulsd %%xmm1, %%xmm0;"))
LOOP(vectors, FOUR_TIMES("mulps %%xmm1, %%xmm0;"))
LOOP(fused, FOUR_TIMES("vfmadd231pd %%xmm1, %%xmm1, %%xmm0;"))
#define FUSED_FEATURE "fma"
#elif defined(__aarch64__)
#define LOOP(name, body)                                                                           \
    static void name(uint64_t turns)                                                               \
    {                                                                                              \
        uint64_t word = 0;                                                                         \
        __asm__ volatile("movi v0.2d, 0; movi v1.2d, 0; 1:" body "subs %0, %0, 1; b.ne 1b; 2:"     \
                         : "+r"(turns)                                                             \
                         : "r"(&word)                                                              \
                         : "cc", "memory", "x9", "v0", "v1");                                      \
    }
LOOP(integers, TWICE(FOUR_TIMES("add x9, x9, %0;")))
LOOP(branches, "cmp %0, 0;" TWICE("b.eq 2f;") TWICE("b 3f; brk 0; 3:") "b 3f; brk 0; 3:")
LOOP(loads, TWICE(FOUR_TIMES("ldr x9, [%1];")))
LOOP(stores, FOUR_TIMES("str %0, [%1];"))
LOOP(doubles, FOUR_TIMES("fadd d0, d0, d1;") TWICE("fmul d0, d0, d1;"))
LOOP(vectors, FOUR_TIMES("fmul v0.4s, v0.4s, v1.4s;"))
LOOP(fused, FOUR_TIMES("fmla v0.2d, v1.2d, v1.2d;"))
#define FUSED_FEATURE NULL
#endif

const struct known_loop known_loops[] = {
#ifdef LOOP
    { "integer additions", integers, NULL, { 10, 1, 1, 1, 1 } },
    { "branches", branches, NULL, { 8, 6, 3, 4, 1, 2, 3 } },
    { "loads", loads, NULL, { 10, 1, 1, 1, 1, 0, 0, 8 } },
    { "stores", stores, NULL, { 6, 1, 1, 1, 1, 0, 0, 0, 4 } },
    { "scalar doubles", doubles, NULL, { 8, 1, 1, 1, 1, 0, 0, 0, 0, 6, 0, 6, 6 } },
    { "vectors of floats", vectors, NULL, { 6, 1, 1, 1, 1, 0, 0, 0, 0, 16, 16, 0, 4, 4 } },
    { "multiply-adds", fused, FUSED_FEATURE, { 6, 1, 1, 1, 1, 0, 0, 0, 0, 16, 0, 16, 4, 4 } },
#endif
    { 0 },
};

void known_loop_run(const struct known_loop *loop, uint64_t turns)
{
    loop->run(turns);
}
