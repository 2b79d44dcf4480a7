/* One thread's simulated caches, TLBs and branch predictor. All evict the least recent line. */
#ifndef TALLY_TRANSLATOR_TOOLS_MODEL_H
#define TALLY_TRANSLATOR_TOOLS_MODEL_H

#include "translator/support/sys.h"

enum {
    LINE_BITS = 6, /* of the usual line, which replayers are made for */
    HINTS = 1 << 16,
    HISTORY_BITS = 14,
    TARGET_ENTRIES = 4096,
    MOST_WAITING = 32,
    /* In what model_touch returns, beside the number of cache levels that missed. */
    LEVELS_MISSED = 3,
    TLB_MISSED = 4,
    /* The classes of misses go by level, then the TLB; each has fetch, load and store. */
    CLASSES_PER_LEVEL = 3,
    TLB_LEVEL = 3,
};

struct way {
    uint64_t line;
    uint64_t last_use;
    uint64_t *page_use; /* in a cache: the last_use of the line's page */
};

/*
 * A first-level cache or a TLB. Nearly all accesses hit, so a hit neither searches nor reorders: a
 * hint names the way, and a time stamp stands for the order.
 */
struct front {
    struct way none; /* holds no line, and is what an empty hint names */
    struct way ways[SOFT_MOST_FIRST_LINES];
    uint16_t hints[HINTS]; /* by a line's low bits: how many words into this struct its way lies */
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
};

/* An access that the last level has yet to see. */
struct waiting {
    uint64_t address;
    uint64_t *misses;
};

/* Replayers reach the fields up to `leanings` with one-byte displacements. */
struct model {
    uint64_t clock;
    uint32_t history;
    uint32_t path;
    const void *bases[3]; /* the data cache, its hints, and the code cache */
    /* By whether the branch fell through, and its two-bit counter. */
    uint8_t next_leaning[2][4];
    uint8_t leanings[1 << HISTORY_BITS];
    uint64_t targets[TARGET_ENTRIES];
    struct back l2;
    struct back llc;
    size_t waiting_count;
    struct waiting waiting[MOST_WAITING];
    struct soft_geometry geometry[STORE_COUNT];
    size_t mapped_size;
    struct side code;
    struct side data;
};

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT]);
void model_free(struct model *model);

/* One access to one line. */
unsigned model_touch(struct model *model, struct side *side, uint64_t address);
/*
 * The same, and counts from the class at `misses` on. Only for lines of LINE_BITS, sets that are a
 * power of two in number, and small pages.
 */
void model_count(struct model *model, struct side *side, uint64_t address, uint64_t *misses);
/* Completes those counts. */
void model_catch_up(struct model *model);

/* For an operand that lies across two lines. */
static inline unsigned worse_outcome(unsigned a, unsigned b)
{
    unsigned deeper = (a & LEVELS_MISSED) > (b & LEVELS_MISSED) ? a : b;
    return (deeper & LEVELS_MISSED) | ((a | b) & TLB_MISSED);
}

static inline struct way *hinted_way(struct front *front, uint64_t line)
{
    return (struct way *)((uint64_t *)front + front->hints[line % HINTS]);
}

/* model_touch for a hit that the hints know of. Otherwise model_touch is to follow. */
static inline bool side_hits(struct model *model, struct side *side, uint64_t address)
{
    uint64_t line = address >> side->cache.shape.line_bits;
    struct way *way = hinted_way(&side->cache, line);
    if (UNLIKELY(way->line != line))
        return false;
    way->last_use = *way->page_use = ++model->clock;
    return true;
}

/* These learn from a branch, and return whether they had it wrong. */
static inline bool model_direction(struct model *model, uint64_t pc, unsigned fell)
{
    uint8_t *leaning = &model->leanings[(pc ^ model->history) % (1 << HISTORY_BITS)];
    bool wrong = *leaning / 2U != fell;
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
