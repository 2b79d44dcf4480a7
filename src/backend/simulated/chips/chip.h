/*
 * What the simulated chips have in common. A chip has registers and nothing else: it knows nothing
 * of event names or plans, or of who supplies the events.
 */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_CHIP_H
#define TALLY_BACKEND_SIMULATED_CHIPS_CHIP_H

#include "base/bits.h"

#include <stddef.h>

struct chip_signal {
    uint32_t unit; /* the part of the processor that raises it */
    uint32_t code;
    uint32_t mask;
    bool mask_is_number; /* and not a set of bits, whose events add up */
};

/* What a counter listens to, according to its registers. All zero counts nothing. */
struct chip_input {
    struct chip_signal signals[2]; /* their sum */
    size_t signal_count;
    bool is_marked; /* they reach the counter as tags on micro-operations */

    /* It counts the cycles with more events than the threshold or, if it inverts, the others. */
    bool compares;
    bool inverts;
    uint32_t threshold;
    bool counts_edges; /* only the cycles in which its input rises from zero */
};

static inline uint32_t bit_field(uint64_t word, unsigned low, unsigned width)
{
    return (uint32_t)(word >> low & bits_below(width));
}

/* Shows one access to a register on standard error, unless `chip` is NULL. `address` is 0 if the
 * register has none. */
void chip_trace(const char *chip, const char *verb, const char *name, uint32_t address,
                uint64_t value);

#endif
