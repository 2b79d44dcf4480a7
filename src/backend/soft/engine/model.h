/* The simulated caches, TLBs and branch predictor of one thread. */
#ifndef TALLY_SOFT_MODEL_H
#define TALLY_SOFT_MODEL_H

#include "sys.h"

/* Each set holds its lines in the order of their last use, as line numbers plus one. */
struct store {
    uint64_t *tags;
    uint32_t sets;
    uint32_t set_mask; /* 0 unless `sets` is a power of two */
    uint32_t ways;
    uint32_t line_bits;
};

enum {
    HISTORY_BITS = 14,
    TARGET_ENTRIES = 4096,
    /* In what model_touch returns, beside the number of cache levels that missed. */
    LEVELS_MISSED = 3,
    TLB_MISSED = 4,
};

struct model {
    struct store stores[STORE_COUNT];
    struct soft_geometry geometry[STORE_COUNT];
    size_t mapped_size;
    uint32_t history;
    uint32_t path;
    uint8_t leanings[1 << HISTORY_BITS];
    uint64_t targets[TARGET_ENTRIES];
};

struct model *model_create(const struct soft_geometry geometry[STORE_COUNT]);
void model_free(struct model *model);

/* For an address in a line that is not its set's latest; `first` is STORE_L1I or STORE_L1D. */
unsigned model_search(struct model *model, enum soft_store first, uint64_t address);
/* Moves a line to the front of its set, and returns whether it was missing. */
bool store_search(const struct store *store, uint64_t address);

static inline uint64_t *store_set(const struct store *store, uint64_t line)
{
    uint64_t index = LIKELY(store->set_mask) ? line & store->set_mask : line % store->sets;
    return store->tags + index * store->ways;
}

static inline bool store_is_latest(const struct store *store, uint64_t address)
{
    uint64_t line = address >> store->line_bits;
    return *store_set(store, line) == line + 1;
}

static inline unsigned model_touch(struct model *model, enum soft_store first, uint64_t address)
{
    const struct store *tlb = &model->stores[first == STORE_L1I ? STORE_ITLB : STORE_DTLB];
    unsigned outcome = 0;
    if (UNLIKELY(!store_is_latest(tlb, address)) && store_search(tlb, address))
        outcome = TLB_MISSED;
    if (UNLIKELY(!store_is_latest(&model->stores[first], address)))
        outcome |= model_search(model, first, address);
    return outcome;
}

/* These learn from a branch, and return whether they had it wrong. */
static inline bool model_direction(struct model *model, uint64_t pc, bool taken)
{
    static const uint8_t next[2][4] = { { 0, 0, 1, 2 }, { 1, 2, 3, 3 } };
    uint8_t *leaning = &model->leanings[(pc ^ model->history) % (1 << HISTORY_BITS)];
    bool wrong = *leaning >> 1 != taken;
    *leaning = next[taken][*leaning];
    model->history = model->history << 1 | taken;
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
