/* Register values on their way back to events. */
#ifndef TALLY_PLAN_DECODER_H
#define TALLY_PLAN_DECODER_H

#include "plan/spec.h"

struct decoder {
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
    struct taken busy; /* what is counting, whether or not its event is known */
    ARRAY(const struct tally_placement *) events;
    ARRAY(const struct tally_field *) fields;
};

/* Fill in values, then run. NULL when memory runs out. */
struct decoder *decoder_new(const struct tally_pmu *pmu);
int decoder_run(struct decoder *decoder, struct tally_error *why);
/* Accepts NULL. */
void decoder_free(struct decoder *decoder);

/* For families. Running out of memory shows in the arena. `counter` and `selector` may be absent:
 * negative and NULL. */
void decoder_add_event(struct decoder *decoder, const struct spec *spec, int counter,
                       const struct reg *selector);
void decoder_add_fields(struct decoder *decoder, const char *name, const struct layout *layout,
                        uint64_t value);
/* As spec_add_masks, with a warning about bits that have no name. */
void decoder_add_masks(struct decoder *decoder, struct spec *spec, enum mask_kind kind,
                       uint64_t value);

#endif
