/* A loop of known length. */
#ifndef TALLY_TESTS_PMU_SPIN_H
#define TALLY_TESTS_PMU_SPIN_H

#include <stdint.h>

/* Runs two instructions a turn. */
static __attribute__((noinline, unused)) void spin(uint64_t turns)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

#endif
