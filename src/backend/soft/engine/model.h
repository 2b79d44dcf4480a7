/* One thread's simulated caches, TLBs and branch predictor. All evict the least recent line. */
#ifndef TALLY_SOFT_MODEL_H
#define TALLY_SOFT_MODEL_H

#include "sys.h"

enum {
    HINTS = 1 << 16,
    NO_WAY = 0, /* holds no line, and is what an empty hint names */
    FIRST_WAY = 8,
    /* The extra keeps a way's fields out of one another's sets in the real cache. */
    MOST_WAYS = FIRST_WAY + SOFT_MOST_FIRST_LINES + 136,
    TICK = 1 << 16, /* of the clock; it leaves room for a way's number below */
    HISTORY_BITS = 14,
    TARGET_ENTRIES = 4096,
    /* In what model_touch returns, beside the number of cache levels that missed. */
    LEVELS_MISSED = 3,
    TLB_MISSED = 4,
};

/*
 * A first-level cache or a TLB. Nearly all accesses hit, so a hit neither searches nor reorders: a
 * hint names the way, and a time stamp stands for the order.
 */
struct front {
    _Alignas(64) uint16_t hints[HINTS]; /* by a line's low bits */
    uint64_t lines[MOST_WAYS];
    uint64_t last_uses[MOST_WAYS];
    struct soft_geometry shape;
};

/* A deeper cache. Each set holds its lines, plus one, in the order of their last use. */
struct back {
    uint64_t *lines;
    struct soft_geometry shape;
};

/*
 * Fetches go through one of these, and data through the other. The cache's hints are emptied for a
 * page that leaves the TLB, so a line that its hint finds is a hit in both.
 */
struct side {
    struct front cache;
    struct front tlb;
    uint16_t page_ways[MOST_WAYS]; /* for each way of the cache, its page's in the TLB */
};

struct model {
    uint64_t clock;
    uint32_t history;
    uint32_t path;
    /* By whether the branch fell through, and its two-bit counter. */
    uint8_t next_leaning[2][4];
    uint8_t is_wrong[2][4];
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

/* model_touch for a hit that the hints know of. Otherwise model_touch is to follow. */
static inline bool side_hits(struct model *model, struct side *side, uint64_t address)
{
    uint64_t line = address >> side->cache.shape.line_bits;
    size_t way = side->cache.hints[line % HINTS];
    if (UNLIKELY(side->cache.lines[way] != line))
        return false;
    side->cache.last_uses[way] = side->tlb.last_uses[side->page_ways[way]] = model->clock += TICK;
    return true;
}

/* These learn from a branch, and return whether they had it wrong. */
static inline bool model_direction(struct model *model, uint64_t pc, unsigned fell)
{
    uint8_t *leaning = &model->leanings[(pc ^ model->history) % (1 << HISTORY_BITS)];
    bool wrong = model->is_wrong[fell][*leaning];
    model->history = 2 * model->history + fell;
    *leaning = model->next_leaning[fell][*leaning];
    return wrong;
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
