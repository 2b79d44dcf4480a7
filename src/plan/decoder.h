/* Decodes register values into events, fields and settings. */
#ifndef TALLY_PLAN_DECODER_H
#define TALLY_PLAN_DECODER_H

#include "plan/spec.h"

struct register_decoder {
    struct tally_decoding shown;
    const struct tally_pmu *pmu;
    struct arena arena;

    uint64_t values[REGISTERS_MOST]; /* 0 unless given */
    bool given[REGISTERS_MOST];
    uint64_t config; /* Linux's raw config */
    bool has_config;

    /* From the family. */
    struct words settings;
    struct warnings warnings;
    struct taken busy; /* the registers that are counting, even for an unknown event */
    ARRAY(const struct tally_placement *) events;
    ARRAY(const struct tally_field *) fields;
};

/* Fill in values, then run. NULL when memory runs out. */
struct register_decoder *decoder_new(const struct tally_pmu *pmu);
int decoder_run(struct register_decoder *decoder, struct tally_error *why);
/* Accepts NULL. */
void decoder_free(struct register_decoder *decoder);

/* For families. Running out of memory shows in the arena. `counter` may be negative, and
 * `selector` NULL. */
void decoder_add_event(struct register_decoder *decoder, const struct event_spec *spec, int counter,
                       const struct reg *selector);

#endif
