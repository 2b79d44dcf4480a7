/* One pass: events that count at the same time, with their counters and register values. */
#ifndef TALLY_PLAN_PASS_H
#define TALLY_PLAN_PASS_H

#include "plan/problem.h"

struct pass {
    struct tally_pass shown; /* first, so that the public pointer can be converted back */
    const struct tally_pmu *pmu;
    struct warnings *warnings;

    /* The arrays run parallel to requests.members. The family may change specs and placements. */
    struct request_set requests;
    struct assignment assignments[COUNTERS_MOST];
    struct event_spec specs[COUNTERS_MOST]; /* what the counter is really set to */
    struct tally_placement placements[COUNTERS_MOST];

    /* The family fills these in, and shown.pmds. */
    struct tally_range_cover irange; /* in use if it has pairs */
    struct tally_range_cover drange;
    uint64_t values[REGISTERS_MOST];
    uint64_t masks[REGISTERS_MOST]; /* the bits that this pass writes */
};

/* Sets the bits of a register that are in `mask`. */
void pass_write_bits(struct pass *pass, const struct reg *reg, uint64_t value, uint64_t mask);
void pass_write(struct pass *pass, const struct reg *reg, uint64_t value);

/* The requests of all items in pass `number`. Those of companions come last. */
struct request_set pass_requests(const struct plan_problem *problem, size_t number);
/* Places and encodes the items of one pass, which must fit. The result is in the arena. */
int pass_make(struct pass **made, struct plan_problem *problem, size_t number,
              struct tally_error *why);
/* The position of a request in the pass's arrays. It must be there. */
size_t pass_index_of(const struct pass *pass, struct request_ref member);

#endif
