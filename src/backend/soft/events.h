/* The soft PMU's events, as sums of the translator's classes. */
#ifndef TALLY_BACKEND_SOFT_EVENTS_H
#define TALLY_BACKEND_SOFT_EVENTS_H

#include "catalog/listing.h"
#include "translator/interface.h"

/* What the model charges, in cycles, on top of one for each instruction. */
enum {
    L1_LATENCY = 4, /* only for samples: a hit costs nothing extra */
    L1_MISS_CYCLES = 10,
    L2_MISS_CYCLES = 30,
    LLC_MISS_CYCLES = 150,
    COHERENCE_MISS_CYCLES = 60,
    TLB_MISS_CYCLES = 20,
    MISPREDICTION_CYCLES = 15,
};

/* A counter's encoding. */
struct soft_event {
    struct soft_weights weights;
    uint64_t classes; /* those with a weight */
    bool is_modelled;
    /* For simulated PMUs; see struct soft_trigger and struct soft_sampling. */
    struct soft_dither dither;
    uint8_t branch_sorts;
};

/* The name is without modifiers; "soft::" may precede it. */
bool soft_event_find(const char *name, struct soft_event *event);
int soft_events_list(struct listing *listing, struct tally_error *why);
uint64_t soft_event_value(const struct soft_event *event, const struct soft_totals *totals);
/* Whether it is about data accesses alone, and so can honour a data range. */
bool soft_event_has_address(const struct soft_event *event);

#endif
