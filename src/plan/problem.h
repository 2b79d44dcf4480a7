/* The input of the solver: a list of events, and the requests for counters that they lead to. */
#ifndef TALLY_PLAN_PROBLEM_H
#define TALLY_PLAN_PROBLEM_H

#include "plan/solver.h"

enum {
    ITEMS_MOST = 1024
};

/* Whether an item goes in the same pass as the item before it. */
enum same_pass {
    SAME_PASS_OPTIONAL,
    SAME_PASS_PREFERRED, /* if they fit one pass: the terms of a preset */
    SAME_PASS_REQUIRED,  /* or the plan fails: a {group}, or a cascade */
};

/* An event that the user did not list, but without which an item would not count. */
struct companion {
    struct event_spec spec;
    uint64_t context;
    int selector; /* the only one that it may use, or NO_RESOURCE */
    struct companion *next;
};

/* One listed event, or one term of a preset. */
struct plan_item {
    const char *name; /* the user's spelling */
    size_t position;  /* in the user's list; the terms of a preset share one */
    enum same_pass same_pass;
    uint32_t group; /* the same for the items of one {group}; 0 outside of any */
    bool stopped;   /* in a schedule: it stays only because running events need its counter */
    struct event_spec spec;

    /* From the family. */
    uint64_t context;
    struct companion *companions;
    const char *note; /* a constant sentence about its count; it replaces the family's caveat */
    bool miscounts;   /* its count would be wrong, and the note says why */

    /* From the planner. */
    struct request_set requests; /* its own first, then those of its companions */
    size_t pass;
    size_t index_in_pass; /* of its own request */
};

struct plan_problem {
    const struct tally_pmu *pmu;
    struct taken taken;
    struct arena arena;
    struct warnings warnings;
    ARRAY(struct plan_item) items;
    struct counter_request *requests; /* those of items, then those that only companions have */
    size_t request_count;
    size_t listed_request_count;
    struct solver solver;   /* over those requests, with every constraint on */
    bool has_dependencies;  /* the context of some item depends on which others are listed */
    struct tables *presets; /* loaded for the first name that is no event */
};

/* A problem must not move in memory. Free it whatever fails. */
void problem_init(struct plan_problem *problem, const struct tally_pmu *pmu);
void problem_free(struct plan_problem *problem);

/* Adds a copy of an item, without what the family and the planner have added to it. */
int problem_add_copy(struct plan_problem *problem, const struct plan_item *item,
                     struct tally_error *why);
/* Parses `event`, which must not be a preset, and adds it with the other fields of `model`. */
int problem_add(struct plan_problem *problem, const struct plan_item *model, const char *event,
                uint32_t rings, struct tally_error *why);
/* Adds the events and presets of a list as users write it, at the positions 0, 1 and so on. */
int problem_add_list(struct plan_problem *problem, const char *events, struct tally_error *why);
/* Makes the requests, once all items are there. */
int problem_prepare(struct plan_problem *problem, struct tally_error *why);

/* For families. Running out of memory shows in the arena. */
void item_add_companion(struct plan_problem *problem, struct plan_item *item,
                        const struct event_spec *spec, uint64_t context, int selector);

#endif
