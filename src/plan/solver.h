/*
 * The one solver. It knows counters and keys, and nothing of any processor.
 *
 * A need takes one counter by one of its choices. A choice also claims values for keys (an ESCR,
 * the replay metric, the L1D set), and all the choices of a pass must agree on them. A choice that
 * follows a key is valid only beside one that leads it. Families must keep this monotonic: what is
 * left of a set that fits, fits.
 */
#ifndef TALLY_PLAN_SOLVER_H
#define TALLY_PLAN_SOLVER_H

#include "plan/spec.h"

enum {
    CLAIMS_MOST = 8,
    CHOICES_MOST = 16,
    ANY_CHOICE = 0xffff
};

struct choice {
    uint32_t counters; /* any one of these; none rules the choice out */
    int selector;      /* the key of its ESCR, or NO_KEY */
    uint64_t keys;     /* all that it claims, leads or follows */
    uint64_t leads;
    uint64_t follows;
    uint32_t values[CLAIMS_MOST];
    uint8_t claimed[CLAIMS_MOST]; /* the selector first */
    uint8_t claim_count;
    uint8_t variant; /* the family's own note on how to encode it */
    bool aliased;    /* by a stand-in event, which is avoided where possible */
};

/* What one counter is wanted for. Events with the same spec and context share a need. */
struct need {
    struct spec spec;
    uint64_t context; /* the family's own: how it depends on other events */
    uint32_t unique;  /* a value to claim that no other need and no register value equals */
    struct choice *choices;
    size_t choice_count;
    /* Of all its choices together. */
    uint32_t counters;
    uint64_t keys;
    bool aliasable;
};

struct part {
    uint16_t need;
    uint16_t choices; /* the positions that it may use, as bits */
};

/* Needs that are to run together. All zero is empty. */
struct load {
    size_t count;
    bool overfull; /* more were added than any model has counters */
    struct part parts[COUNTERS_MOST];
};

struct seat {
    const struct need *need;
    const struct choice *choice;
    int counter;
};

/* What a load reaches for. Loads whose reaches do not touch cannot disturb each other. */
struct reach {
    uint32_t counters;
    uint64_t keys;
};

/* The needs, and the rules of one run. Explanations relax rules to learn which of them matter. */
struct solver {
    const struct need *needs;
    uint32_t banned; /* counters */
    uint64_t ignored_keys;
    bool ignore_counters;
};

/* Adds a choice to a need that has room for `most` in all. NULL when memory runs out. */
struct choice *need_offer(struct need *need, struct arena *arena, size_t most, uint32_t counters);
void choice_claim(struct choice *choice, int key, uint32_t value);

void load_add_part(struct load *load, struct part part);
void load_add(struct load *load, const struct load *more);
struct reach load_reach(const struct solver *solver, const struct load *load);

/* Gives each reach the lowest index among those that it touches, directly or through others. */
void reaches_group(struct reach *reaches, size_t count, size_t *group);

bool solver_fits(const struct solver *solver, const struct load *load);
/* Also gives each part its seat, and uses a counter in `last_resort` only if it must. */
bool solver_place(const struct solver *solver, const struct load *load, uint32_t last_resort,
                  struct seat *seats);

#endif
