/* A loop whose make-up is known. */
#ifndef TALLY_TESTS_SERVE_WORK_H
#define TALLY_TESTS_SERVE_WORK_H

#include <stdint.h>

/* Each turn is four instructions: a load, a multiplication of doubles, a subtraction and a branch.
 */
static inline void turn_loop(uint64_t turns)
{
    static const uint64_t word = 1;
    __asm__ volatile("1: mov %1, %%rdx; mulsd %%xmm7, %%xmm7; sub $1, %0; jnz 1b"
                     : "+r"(turns)
                     : "m"(word)
                     : "rdx", "xmm7", "cc");
}

#endif
