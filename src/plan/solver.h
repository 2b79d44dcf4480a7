/*
 * Assigns events to counters. This is a constraint solver that knows no processor.
 *
 * Each request needs one counter, and lists its candidates: the ways in which it could be placed.
 * A candidate allows some counters, and claims a value for some shared resources (an ESCR, the
 * replay metric, the L1D set). The solver picks one candidate for each request so that
 *
 * - every request gets a counter of its own,
 * - all claims on one resource have the same value, and
 * - if a candidate follows a resource, another one leads it.
 *
 * Families must keep their constraints monotonic: every subset of a set that fits must fit too.
 */
#ifndef TALLY_PLAN_SOLVER_H
#define TALLY_PLAN_SOLVER_H

#include "plan/spec.h"

enum {
    CLAIMS_MOST = 8,
    CANDIDATES_MOST = 16,
    ANY_CANDIDATE = 0xffff
};

struct candidate {
    uint32_t counters;  /* any one of these; 0 rules the candidate out */
    int selector;       /* the resource that is its ESCR, or NO_RESOURCE */
    uint64_t resources; /* those that it claims, as bits */
    uint64_t leads;
    uint64_t follows;
    uint32_t values[CLAIMS_MOST];
    uint8_t claimed[CLAIMS_MOST]; /* the resource of each value, the selector first */
    uint8_t claim_count;
    uint8_t variant; /* tells the family how to encode it */
    bool aliased;    /* it counts another, nearly equal event, and is used only if need be */
};

/* A request for one counter. Events with the same spec and context share a request. */
struct counter_request {
    struct event_spec spec;
    uint64_t context; /* how it depends on other events, in the family's own encoding */
    uint32_t unique;  /* claim this value to have a resource alone: no other claim equals it */
    struct candidate *candidates;
    size_t candidate_count;
    /* The union over its candidates. */
    uint32_t counters;
    uint64_t resources;
    bool aliasable;
};

struct request_ref {
    uint16_t request;    /* its index in solver.requests */
    uint16_t candidates; /* those that it may use, as bits */
};

/* Requests that are to run together. All zero is empty. */
struct request_set {
    size_t count;
    bool too_many; /* more were added than any model has counters */
    struct request_ref members[COUNTERS_MOST];
};

/* The solution for one request. */
struct assignment {
    const struct counter_request *request;
    const struct candidate *candidate;
    int counter;
};

/* All that some requests could use. Requests with disjoint footprints cannot conflict. */
struct footprint {
    uint32_t counters;
    uint64_t resources;
};

/* To explain a conflict, the solver is run again with some constraints ignored. */
struct solver {
    const struct counter_request *requests;
    uint32_t banned; /* counters */
    uint64_t ignored_resources;
    bool ignore_counters;
};

/* `most` is how many candidates the request will have in all. NULL when memory runs out. */
struct candidate *request_add_candidate(struct counter_request *request, struct arena *arena,
                                        size_t most, uint32_t counters);
void candidate_claim(struct candidate *candidate, int resource, uint32_t value);
/* Computes the union over the candidates, after they have changed. */
void request_summarize(struct counter_request *request);

void request_set_add(struct request_set *set, struct request_ref member);
void request_set_merge(struct request_set *set, const struct request_set *more);
/* Whether it has all of those requests, each with the same candidates. */
bool request_set_holds(const struct request_set *set, const struct request_set *part);
struct footprint footprint_of(const struct solver *solver, const struct request_set *set);

/* Finds the connected components of overlapping footprints. group[i] becomes the lowest index in
 * i's component, and the footprint at that index becomes the whole component's. */
void footprints_group(struct footprint *footprints, size_t count, size_t *group);

bool solver_fits(const struct solver *solver, const struct request_set *set);
/* Also gives each member its assignment. A counter in `last_resort` is used only if need be. */
bool solver_place(const struct solver *solver, const struct request_set *set, uint32_t last_resort,
                  struct assignment *assignments);

#endif
