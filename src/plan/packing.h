/* The search for a way to put units into a given number of passes. */
#ifndef TALLY_PLAN_PACKING_H
#define TALLY_PLAN_PACKING_H

#include "base/map.h"
#include "plan/solver.h"

struct packed_unit {
    size_t unit;
    size_t size;        /* how many requests it has */
    size_t conflicts;   /* how many other units it cannot share a pass with */
    unsigned counters;  /* how many it could use */
    uint64_t resources; /* those that it could claim */
    size_t fresh;       /* how many of its requests no earlier member has */
    uint64_t failures;  /* how often the search found no pass for it */
    uint64_t blame;
    size_t pass;
};

/* Units whose footprints overlap, the most constrained first. Groups are packed separately. */
struct unit_group {
    struct packed_unit *members;
    size_t count;
    size_t passes;
};

struct packing {
    struct solver solver;
    const struct request_set *units;
    size_t unit_count;
    uint64_t effort_left;

    struct request_set *passes;
    uint64_t *shapes; /* of those passes */
    size_t *trial;
    struct map shape_of_request;
    struct map fitting;   /* by a pass's shape: 1 if it does not fit, 2 if it does */
    struct map dead_ends; /* by the shapes of all passes: the most passes that were too few */
};

/* Sets up a packing whose solver and units are set. False without memory. */
bool packing_init(struct packing *packing, struct arena *arena);
void packing_free(struct packing *packing);
/* Bans more counters from now on. */
void packing_ban(struct packing *packing, uint32_t counters);
/* Gives the search the time that this many calls of the solver take. */
void packing_allow(struct packing *packing, uint64_t trials);

/* Sets each member's pass, if it finds a way. If it does not and has effort left, there is none. */
bool packing_try(struct packing *packing, struct unit_group *group, size_t most);

#endif
