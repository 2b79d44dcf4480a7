/* The functions of special.S. */
#ifndef TALLY_TESTS_SOFT_SPECIAL_H
#define TALLY_TESTS_SOFT_SPECIAL_H

#include "kernels.h"

#include <sys/rseq.h>

/* With GS on the five words 1, 2, 3, 4 and 0, returns GS_FORMS_RESULT and adds 10 to the fourth. */
kernel gs_forms;
/* Returns the old base. */
kernel gs_swap_base;

enum {
    GS_FORMS_RESULT = 22 + 3 * 256,
    GS_FORMS_INSTRUCTIONS = 21,
    /* Of an rseq_increment that commits. */
    INCREMENT_INSTRUCTIONS = 69,
};

/* These add 1 to the processor's counter and return 1, or abort and return 0. */
int rseq_increment(struct rseq *area, uint64_t *counters);
int rseq_increment_by_own_descriptor(struct rseq *area, uint64_t *counters, struct rseq_cs *room);
/* Stores 7 and returns 7, or aborts and returns 107. */
int rseq_fault(struct rseq *area, int *place);
extern const char rseq_fault_abort[];

static inline struct rseq *rseq_area(void)
{
    return (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

#endif
