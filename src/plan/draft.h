/* One pass on its way from seats to register values. */
#ifndef TALLY_PLAN_DRAFT_H
#define TALLY_PLAN_DRAFT_H

#include "plan/problem.h"

struct draft {
    const struct tally_pmu *pmu;
    const struct taken *taken;
    struct warnings *warnings;
    const struct seat *seats;
    size_t count;

    /* For the family to fill in, or to change. */
    struct spec specs[COUNTERS_MOST]; /* by seat: what the counter is really set to */
    struct tally_placement placements[COUNTERS_MOST];
    struct tally_range_cover irange; /* in use if it has pairs */
    struct tally_range_cover drange;
    uint64_t pmds;
    uint64_t values[REGISTERS_MOST];
    uint64_t masks[REGISTERS_MOST];
};

/* Sets the bits of a register that are in `mask`. */
void draft_write_bits(struct draft *draft, const struct reg *reg, uint64_t value, uint64_t mask);
void draft_write(struct draft *draft, const struct reg *reg, uint64_t value);

/* A pass as users see it, with what the library's own clients need besides. */
struct pass {
    struct tally_pass shown;
    const struct reg **registers; /* beside shown.registers */
    struct load load;
    struct seat seats[COUNTERS_MOST]; /* beside load.parts */
};

/* The sum of the loads of the items in one pass, their own needs first. */
struct load pass_load(const struct problem *problem, size_t number);
/* Places and encodes the items of one pass, which must fit. The result is in the arena. */
int pass_make(struct pass **pass, struct problem *problem, size_t number, struct tally_error *why);
const struct seat *pass_seat_of(const struct pass *pass, struct part part);

#endif
