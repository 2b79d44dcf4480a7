/* The simulated caches, TLBs and branch predictor of one thread. All evict the least recent line.
 */
#ifndef TALLY_SOFT_MODEL_H
#define TALLY_SOFT_MODEL_H

#include "sys.h"

enum {
    HINTS = 8192,
    INDEX_BITS = 16,
    HISTORY_BITS = 14,
    TARGET_ENTRIES = 4096,
    /* In what model_touch returns, beside the number of cache levels that missed. */
    LEVELS_MISSED = 3,
    TLB_MISSED = 4,
};

struct way {
    uint64_t line;
    uint64_t last_use; /* the clock, above the way's own index */
};

/*
 * A first-level cache or a TLB. Nearly all accesses hit, so a hit neither searches nor reorders: a
 * hint names the way, and a time stamp stands for the order.
 */
struct front {
    struct way *ways;
    struct soft_geometry shape;
    uint32_t hints[HINTS];
};

/* A deeper cache. Each set holds its lines, plus one, in the order of their last use. */
struct back {
    uint64_t *lines;
    struct soft_geometry shape;
};

/* Fetches go through one of these, and data through the other. */
struct side {
    struct front cache;
    struct front tlb;
};

struct model {
    uint64_t clock;
    uint32_t history;
    uint32_t path;
    struct back l2;
    struct back llc;
    struct soft_geometry geometry[STORE_COUNT];
    size_t mapped_size;
    struct side code;
    struct side data;
    uint8_t leanings[1 << HISTORY_BITS];
    uint64_t targets[TARGET_ENTRIES];
};

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT]);
void model_free(struct model *model);

/* One access to one line. */
unsigned model_touch(struct model *model, struct side *side, uint64_t address);

/* For an operand that lies across two lines. */
static inline unsigned worse_outcome(unsigned a, unsigned b)
{
    unsigned deeper = (a & LEVELS_MISSED) > (b & LEVELS_MISSED) ? a : b;
    return (deeper & LEVELS_MISSED) | ((a | b) & TLB_MISSED);
}

static inline uint32_t *front_hint(struct front *front, uint64_t line)
{
    return &front->hints[(line ^ line >> 13) % HINTS];
}

/* model_touch for a hit that the hints know of. Otherwise false, with nothing changed. */
static inline bool side_hits(struct side *side, uint64_t line, uint64_t page, uint64_t now)
{
    uint32_t cached = *front_hint(&side->cache, line);
    uint32_t mapped = *front_hint(&side->tlb, page);
    if (UNLIKELY((side->cache.ways[cached].line ^ line) | (side->tlb.ways[mapped].line ^ page)))
        return false;
    side->cache.ways[cached].last_use = now << INDEX_BITS | cached;
    side->tlb.ways[mapped].last_use = now << INDEX_BITS | mapped;
    return true;
}

/* These learn from a branch, and return whether they had it wrong. */
static inline bool model_direction(struct model *model, uint64_t pc, unsigned fell)
{
    /* Two-bit counters: 0 and 1 expect a jump, 2 and 3 expect none. */
    static const uint8_t next[8] = { 0, 1, 0, 2, 1, 3, 2, 3 };
    uint8_t *leaning = &model->leanings[(pc ^ model->history) % (1 << HISTORY_BITS)];
    unsigned state = *leaning;
    model->history = 2 * model->history + fell;
    *leaning = next[2 * state + fell];
    return state / 2 ^ fell;
}

static inline bool model_target(struct model *model, uint64_t pc, uint64_t target)
{
    uint64_t *known = &model->targets[(pc ^ model->path) % TARGET_ENTRIES];
    bool wrong = *known != target;
    *known = target;
    model->path = model->path << 4 ^ (uint32_t)(target >> 2 & 0xff);
    return wrong;
}

#endif
