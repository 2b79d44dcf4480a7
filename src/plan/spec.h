/* One event with its masks and modifiers: read from a name, and written as one. */
#ifndef TALLY_PLAN_SPEC_H
#define TALLY_PLAN_SPEC_H

#include "plan/pmu.h"

enum {
    MODIFIERS_MOST = 12
};

/* Zero is the default of every member after `rings`. */
struct spec {
    const struct event *event;
    uint32_t masks;  /* by position in event->masks */
    uint32_t rings;  /* enum tally_rings, or 0 after :u=0 */
    uint64_t period; /* the counter is loaded to overflow after so many events */
    uint32_t pin;    /* the bit of the only counter that it may use */
    uint8_t values[MODIFIERS_MOST];
};

/* `rings` apply unless the name has its own. An unknown event gives TALLY_E_NOT_FOUND. */
int spec_parse(struct spec *spec, const struct tally_pmu *pmu, const char *name, uint32_t rings,
               struct tally_error *why);
/* The same, without asking whether it can be counted under the PMU's settings. */
int spec_read(struct spec *spec, const struct tally_pmu *pmu, const char *name, uint32_t rings,
              struct tally_error *why);
void spec_write(struct words *words, const struct tally_pmu *pmu, const struct spec *spec);
/* What the user should know about its count, or NULL. */
const char *spec_caveat(const struct tally_pmu *pmu, const struct spec *spec);
bool spec_equal(const struct spec *a, const struct spec *b);

/* The value of a modifier, by any of its names; 0 if the family has none of that name. */
uint8_t spec_value(const struct tally_pmu *pmu, const struct spec *spec, const char *modifier);
/* The values of its masks of one kind, or-ed together. */
uint32_t spec_mask_value(const struct spec *spec, enum mask_kind kind);
/* Adds the masks of one kind that make up `value`, and returns the bits that none stands for. */
uint32_t spec_add_masks(struct spec *spec, enum mask_kind kind, uint32_t value);
/* The same, with a warning about such bits. */
void spec_read_masks(struct spec *spec, enum mask_kind kind, uint64_t value,
                     struct warnings *warnings);

/* The modifiers that are fields of the control register, there and back. */
uint64_t spec_fields(const struct tally_pmu *pmu, const struct spec *spec);
void spec_set_fields(const struct tally_pmu *pmu, struct spec *spec, uint64_t control);

#endif
