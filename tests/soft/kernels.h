/* Code of known make-up; kernels.S says what each one does. */
#ifndef TALLY_TESTS_SOFT_KERNELS_H
#define TALLY_TESTS_SOFT_KERNELS_H

#include <stdint.h>

typedef uint64_t kernel(uint64_t argument);

kernel kernel_empty, kernel_branches, kernel_accesses, kernel_sse, kernel_x87, kernel_avx2,
    kernel_avx512, kernel_calls_kernel, kernel_fault, kernel_far, kernel_sum, kernel_walk,
    kernel_chase, kernel_outer, kernel_coin, kernel_red_zone, kernel_call_below_stack;

extern const char kernel_branches_end[], kernel_branches_flop[], kernel_fault_at[],
    kernel_sum_load[], kernel_sum_add[], kernel_sum_branch[], kernel_outer_return[];
extern double kernel_array[1024];

struct walk {
    const void *start;
    uint64_t stride;
    uint64_t count;
    uint64_t rounds;
};

/* kernel_branches takes this many instructions a turn, and this many once. */
enum {
    BRANCHES_TURN = 26,
    BRANCHES_ONCE = 5,
    BRANCHES_RESULT = 5
};

#endif
