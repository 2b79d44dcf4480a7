/*
 * One thread's simulated caches, TLBs and branch predictor. All evict the least recently used. The
 * threads of a process share the last level.
 *
 * A model is *detailed* while it has to know stores from loads: to keep the caches of several
 * threads coherent, or to count write-backs. Otherwise neither costs anything.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_MODEL_H
#define TALLY_TRANSLATOR_TOOLS_MODEL_H

#include "translator/tools/first_level.h"
#include "translator/tools/sharing.h"

enum {
    HISTORY_BITS = 14,
    TARGET_ENTRIES = 4096,
    MOST_DEFERRED = 128,
    /* In what model_touch returns, beside the number of cache levels that missed. */
    LEVELS_MISSED = 3,
    TLB_MISSED = 4,
    COHERENCE_MISSED = 8,
    WRITTEN_BACK = 16, /* from the first level; the next two bits are for the other levels */
    DIRTY_HINTS = 4096,
    MOST_WRITABLE = 1024,
    /* The classes of misses go by level, then the TLB; each has fetch, load and store. */
    CLASSES_PER_LEVEL = 3,
    TLB_LEVEL = 3,
};

enum access_stream {
    STREAM_CODE,
    STREAM_DATA,
};

/* A cache or a TLB of any shape. Each set holds its lines, plus one, the most recent first. */
struct lru_cache {
    uint64_t *lines;
    struct soft_geometry shape;
};

/* A miss of the first level that the others have yet to see. */
struct deferred_access {
    guest_address address;
    uint64_t *misses;
};

/* Replayers reach the fields up to `counters` with one-byte displacements. */
struct model {
    uint64_t clock;
    uint32_t history; /* of conditional branches */
    uint32_t path;    /* likewise of indirect branches' targets */
    /* By whether the branch fell through, and its two-bit counter. */
    uint8_t next_counter[2][4];
    uint8_t counters[1 << HISTORY_BITS];
    guest_address targets[TARGET_ENTRIES];

    struct lru_cache caches[CACHE_COUNT];
    /* For each stream. Where it suits the geometry, this stands in for two of the above. */
    bool is_fast[2];
    size_t deferred_count;
    struct deferred_access deferred[MOST_DEFERRED];
    size_t mapped_size;
    struct first_level first_levels[2];

    bool is_detailed;
    bool is_coherent;
    bool tracks_dirty_lines;
    uint16_t weight; /* while a sample of the log is replayed, what each access stands for */
    uint64_t lost_lines;
    /* The entries that have become writable of late. A coherent model clears them for each log. */
    size_t writable_count;
    uint16_t writable[MOST_WRITABLE];
    struct last_level *last_level;
    struct sharer *_Atomic sharer;     /* NULL until the last level has had a second user */
    uint64_t dirty_hints[DIRTY_HINTS]; /* lines that are dirty in the first level, plus one */
};

/* This one and model_free need the process's lock. A model `is_private` if it shares nothing. */
struct model *model_create(const struct soft_geometry geometry[CACHE_COUNT], bool is_private);
bool model_has_geometry(const struct model *model,
                        const struct soft_geometry geometry[CACHE_COUNT]);
void model_free(struct model *model);

/* Around each replay of a log. `classes` are those that are wanted. */
void model_begin(struct model *model, uint64_t classes, int32_t tid);
void model_end(struct model *model);

/* Where a store finds its hits. */
static inline struct line_entry *model_store_lines(struct model *model)
{
    struct first_level *level = &model->first_levels[STREAM_DATA];
    return model->is_detailed ? level->writable : level->lines;
}

/* What a detailed model has in the place of model_touch and model_count, for data in one line. */
unsigned model_access(struct model *model, struct line_access access, guest_address pc);
/* One access to one line. */
unsigned model_touch(struct model *model, enum access_stream stream, guest_address address);
/*
 * The same for the first level of a fast stream, but it counts the misses itself, from the class at
 * `misses` on. They are complete only after model_catch_up.
 */
void model_count(struct model *model, struct first_level *level, guest_address address,
                 uint64_t *misses);
void model_catch_up(struct model *model);

/* model_touch for most hits in the first level. If this fails, model_touch is to follow. */
static inline bool model_hits(struct model *model, enum access_stream stream, guest_address address)
{
    return first_level_hits(&model->first_levels[stream], address, model->clock += CLOCK_STEP);
}

/* The same for data in any model. If this fails, a detailed one needs model_access. */
static inline bool model_data_hits(struct model *model, guest_address address, unsigned kind)
{
    const struct line_entry *lines =
        kind & ACCESS_STORE ? model_store_lines(model) : model->first_levels[STREAM_DATA].lines;
    return !model->weight && address - lines[entry_number(address)].address < LINE_SIZE &&
           model_hits(model, STREAM_DATA, address);
}

/* For an operand that lies across two lines. */
static inline unsigned worse_outcome(unsigned a, unsigned b)
{
    unsigned deeper = (a & LEVELS_MISSED) > (b & LEVELS_MISSED) ? a : b;
    return (deeper & LEVELS_MISSED) | ((a | b) & ~(unsigned)LEVELS_MISSED);
}

/* These learn from a branch that ends at `pc`, and return whether they had it wrong. */
static inline bool model_direction(struct model *model, guest_address pc, unsigned fell)
{
    uint8_t *counter = &model->counters[(pc ^ model->history) % (1 << HISTORY_BITS)];
    bool wrong = *counter / 2U != fell;
    model->history = 2 * model->history + fell;
    *counter = model->next_counter[fell][*counter];
    return wrong;
}

static inline bool model_target(struct model *model, guest_address pc, guest_address target)
{
    guest_address *known = &model->targets[(pc ^ model->path) % TARGET_ENTRIES];
    bool wrong = *known != target;
    *known = target;
    model->path = model->path << 4 ^ (uint32_t)(target >> 2 & 0xff);
    return wrong;
}

#endif
