/* Choosing the path through the program's code that a new fragment follows. */
#ifndef TALLY_TRANSLATOR_CACHE_PATH_H
#define TALLY_TRANSLATOR_CACHE_PATH_H

#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"

enum {
    /* On a path with countdowns, where each takes much code and many marks. */
    MOST_STRETCHES = 12
};

/* What is done at one instruction besides running it, or past the last one at the path's end. */
struct path_point {
    uint8_t step;            /* how many steps come before it */
    bool is_followed;        /* a branch whose target comes next on the path */
    bool adds_not_taken;     /* ... and whose exit therefore counts as not taken */
    bool is_guarded;         /* the source from here to the next guard is checked first */
    bool counts_first;       /* its exit, or where it goes, expects nothing to be left uncounted */
    bool leaves_function;    /* a direct jump that an exact call graph must be told of */
    bool is_restartable;     /* it accesses memory within a critical section of rseq */
    uint16_t element_vector; /* what each of its elements counts, if that is wanted; or else 0 */

    /* From count_plan.c. */
    uint8_t counted;    /* the steps that are counted once it is reached, `increment` included */
    uint16_t increment; /* the counter to increment before it, or EMPTY_VECTOR */
};

struct path {
    /* The request. */
    guest_address pc;
    uint8_t variant;
    uint32_t origin;    /* the exit that it is to continue, or 0 */
    uint16_t inherited; /* the vector of what that exit leaves uncounted */
    bool is_hot;        /* it has run often enough to be worth trampolines and copies */
    bool guards_bytes;  /* bytes next to the code change, so a guard must leave them out */
    size_t most;        /* instructions */
    bool (*is_native)(guest_address pc); /* whether a jump must not be followed there */

    enum code_kind kind;
    uint16_t registers; /* that it uses */
    uint16_t vector;    /* of a logged block or a system call, as a whole */
    guest_address end;  /* where the program is if it runs through */
    bool ends_function; /* so running through leads into the next one */
    bool ends_request;  /* a client request */
    size_t count;
    size_t step_count;
    struct instruction instructions[MOST_INSTRUCTIONS];
    struct path_point points[MOST_INSTRUCTIONS + 1];
    struct step steps[MOST_STEPS];
    struct vector sums[MOST_STEPS + 1]; /* of the steps before each */
};

/*
 * Fails if the first instruction cannot be translated; with SOFT_UNREADABLE_CODE if it cannot be
 * fetched. A path that has something to count all the same comes out without instructions instead.
 */
enum soft_failure path_find(struct cache *cache, struct path *path);

static inline bool is_conditional(enum flow flow)
{
    return flow == FLOW_CONDITIONAL || flow == FLOW_SHORT_CONDITIONAL;
}

static inline bool is_call(enum flow flow)
{
    return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
}

/* Whether the flags are free for the code that counts. An increment alone keeps the carry. */
static inline bool frees_flags(const struct cache *cache, const struct instruction *instruction)
{
    return instruction->kills_flags &&
           !(instruction->keeps_carry && cache->config.countdowns.count);
}

/* The registers that a logged block may take for itself. */
static inline unsigned spare_registers(unsigned used)
{
    return 0xffffU & ~(used | RESERVED_REGISTERS);
}

#endif
