/* The simulated caches, TLBs and branch predictor of one thread. All evict the least recent line.
 */
#ifndef TALLY_SOFT_MODEL_H
#define TALLY_SOFT_MODEL_H

#include "sys.h"

enum {
    HINTS = 8192,
    LATEST_LINES = 64,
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
    uint64_t latest[LATEST_LINES]; /* by a line's low bits, the last that was touched */
    struct front cache;
    struct front tlb;
};

struct model {
    uint64_t clock;
    uint32_t history;
    uint32_t path;
    /* By twice a two-bit counter, plus one if the branch fell through. */
    uint8_t next_leaning[8];
    uint8_t is_wrong[8];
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

/* model_touch for a hit that the hints know of. Otherwise model_touch is to follow. */
static inline bool side_hits(struct side *side, uint64_t line, uint64_t page, uint64_t now)
{
    side->latest[line % LATEST_LINES] = line;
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
    uint8_t *leaning = &model->leanings[(pc ^ model->history) % (1 << HISTORY_BITS)];
    unsigned lesson = 2U * *leaning + fell;
    model->history = 2 * model->history + fell;
    *leaning = model->next_leaning[lesson];
    return model->is_wrong[lesson];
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
