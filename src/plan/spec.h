/* One event with its masks and modifiers: read from a name, and written as one. */
#ifndef TALLY_PLAN_SPEC_H
#define TALLY_PLAN_SPEC_H

#include "plan/pmu.h"

enum {
    MODIFIERS_MOST = 12
};

/* Zero is the default of every member after `rings`. */
struct event_spec {
    const struct pmu_event *event;
    uint32_t masks;  /* by position in event->masks */
    uint32_t rings;  /* enum tally_rings, or 0 after :u=0 */
    uint64_t period; /* the counter is loaded to overflow after so many events */
    uint32_t pin;    /* the bit of the only counter that it may use */
    uint8_t values[MODIFIERS_MOST];
};

/* `rings` apply unless the name has its own. An unknown event gives TALLY_E_NOT_FOUND. */
int spec_parse(struct event_spec *spec, const struct tally_pmu *pmu, const char *name,
               uint32_t rings, struct tally_error *why);
/* The same, without asking whether it can be counted under the PMU's settings. */
int spec_read(struct event_spec *spec, const struct tally_pmu *pmu, const char *name,
              uint32_t rings, struct tally_error *why);
void spec_write(struct words *words, const struct tally_pmu *pmu, const struct event_spec *spec);
/* The same, into an arena. NULL when memory runs out. */
const char *spec_name(struct arena *arena, const struct tally_pmu *pmu,
                      const struct event_spec *spec);
/* What the user should know about its count, or NULL. */
const char *spec_caveat(const struct tally_pmu *pmu, const struct event_spec *spec);
bool spec_equal(const struct event_spec *a, const struct event_spec *b);

/* The value of a modifier, by any of its names; 0 if the family has none of that name. */
uint8_t spec_value(const struct tally_pmu *pmu, const struct event_spec *spec,
                   const char *modifier);
/* The values of its masks of one kind, or-ed together. */
uint32_t spec_mask_value(const struct event_spec *spec, enum mask_kind kind);
/* Adds the masks of one kind that make up `value`, and returns the bits that none stands for. */
uint32_t spec_add_masks(struct event_spec *spec, enum mask_kind kind, uint32_t value);
/* The same, with a warning about such bits. */
void spec_read_masks(struct event_spec *spec, enum mask_kind kind, uint64_t value,
                     struct warnings *warnings);

/* Convert between modifiers and the fields of the control register. */
uint64_t spec_fields(const struct tally_pmu *pmu, const struct event_spec *spec);
void spec_set_fields(const struct tally_pmu *pmu, struct event_spec *spec, uint64_t control);

#endif
