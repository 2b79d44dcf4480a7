/* A list of events on its way to the solver. */
#ifndef TALLY_PLAN_PROBLEM_H
#define TALLY_PLAN_PROBLEM_H

#include "plan/solver.h"

enum {
    ITEMS_MOST = 1024
};

/* How an item stands to the one before it. */
enum tie {
    TIE_NONE,
    TIE_LOOSE, /* in the same pass if they fit one */
    TIE_FIRM,  /* in the same pass, or not at all */
};

/* An event that must run beside an item. */
struct companion {
    struct spec spec;
    uint64_t context;
    int selector; /* the only one that it may use, or NO_KEY */
    struct companion *next;
};

/* One listed event, or one term of a preset. */
struct item {
    const char *name; /* the user's spelling */
    size_t position;  /* in the user's list */
    enum tie tie;
    uint32_t group; /* the same for the items of one {group}; 0 outside of any */
    bool lingers;   /* it was stopped, but running events depend on its counter */
    struct spec spec;

    /* From the family. */
    uint64_t context;
    struct companion *companions;
    const char *note; /* a constant sentence about its count; it replaces the family's caveat */
    bool flawed;      /* the note says why the count would be wrong */

    struct load load; /* its own need first */
    size_t pass;
};

struct problem {
    const struct tally_pmu *pmu;
    struct taken taken;
    struct arena arena;
    struct warnings warnings;
    ARRAY(struct item) items;
    struct need *needs; /* those of items, then those that only companions have */
    size_t need_count;
    size_t listed_need_count;
    bool entangled;         /* the family gave some item a context that depends on other items */
    struct tables *presets; /* loaded for the first name that is no event */
};

/* A problem must not move in memory. Free it whatever fails. */
void problem_init(struct problem *problem, const struct tally_pmu *pmu);
void problem_free(struct problem *problem);

/* Adds an item as it was before any family linked it. */
int problem_add_copy(struct problem *problem, const struct item *item, struct tally_error *why);
/* Adds `event`, which is no preset, as an item like `model`. */
int problem_add(struct problem *problem, const struct item *model, const char *event,
                uint32_t rings, struct tally_error *why);
/* Adds the events and presets of a list as users write it, at the positions 0, 1 and so on. */
int problem_add_list(struct problem *problem, const char *events, struct tally_error *why);
/* Turns the items into needs and loads. */
int problem_prepare(struct problem *problem, struct tally_error *why);

/* For families. Running out of memory shows in the arena. */
void item_add_companion(struct problem *problem, struct item *item, const struct spec *spec,
                        uint64_t context, int selector);
/* Brings the sums over a need's choices up to date. */
void need_sum_up(struct need *need);

#endif
