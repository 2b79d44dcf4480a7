#include "translator/tools/model.h"

enum {
    /*
     * Each run of this many sets is followed by a gap. Strides that thrash one simulated set after
     * another would otherwise thrash the real caches as well.
     */
    SETS_BETWEEN_GAPS = 64,
    GAP_WORDS = 8,
};

static const enum soft_cache cache_of[] = { [STREAM_CODE] = CACHE_L1I, [STREAM_DATA] = CACHE_L1D };
static const enum soft_cache tlb_of[] = { [STREAM_CODE] = CACHE_ITLB, [STREAM_DATA] = CACHE_DTLB };

static size_t set_start(struct soft_geometry shape, size_t set)
{
    return set * shape.ways + set / SETS_BETWEEN_GAPS * GAP_WORDS;
}

struct model *model_create(const struct soft_geometry geometry[CACHE_COUNT])
{
    size_t starts[CACHE_COUNT + 1] = { page_up(sizeof(struct model)) };
    for (size_t i = 0; i < CACHE_COUNT; i++)
        starts[i + 1] =
            starts[i] + page_up(set_start(geometry[i], geometry[i].sets) * sizeof(uint64_t));
    struct model *model = sys_reserve(starts[CACHE_COUNT], PROT_READ | PROT_WRITE);
    if (!model)
        return NULL;
    model->mapped_size = starts[CACHE_COUNT];
    /* Counters of 0 and 1 expect a jump, 2 and 3 none. */
    memcpy(model->next_counter, (const uint8_t[]){ 0, 0, 1, 2, 1, 2, 3, 3 }, 8);
    for (size_t i = 0; i < CACHE_COUNT; i++)
        model->caches[i] =
            (struct lru_cache){ (uint64_t *)((uint8_t *)model + starts[i]), geometry[i] };
    for (size_t i = 0; i < COUNT_OF(model->first_levels); i++) {
        model->is_fast[i] = first_level_suits(geometry[cache_of[i]], geometry[tlb_of[i]]);
        if (model->is_fast[i])
            first_level_set_up(&model->first_levels[i], geometry[cache_of[i]], geometry[tlb_of[i]]);
    }
    return model;
}

bool model_has_geometry(const struct model *model, const struct soft_geometry geometry[CACHE_COUNT])
{
    for (size_t i = 0; i < CACHE_COUNT; i++)
        if (memcmp(&model->caches[i].shape, &geometry[i], sizeof *geometry) != 0)
            return false;
    return true;
}

void model_free(struct model *model)
{
    if (model)
        SYS(SYS_munmap, model, model->mapped_size);
}

static inline uint64_t *set_of(const struct lru_cache *cache, guest_address address)
{
    uint64_t line = address >> cache->shape.line_bits;
    uint32_t sets = cache->shape.sets;
    return cache->lines +
           set_start(cache->shape, UNLIKELY(sets & (sets - 1)) ? line % sets : line & (sets - 1));
}

static inline bool misses_in(const struct lru_cache *cache, guest_address address)
{
    uint64_t line = address >> cache->shape.line_bits;
    uint64_t *place = set_of(cache, address);
    const uint64_t *end = place + cache->shape.ways;
    uint64_t moving = line + 1;
#pragma GCC unroll 4
    for (; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if (here == line + 1)
            return false;
        moving = here;
    }
    return true;
}

void model_catch_up(struct model *model)
{
    for (size_t i = 0; i < model->deferred_count; i++)
        *model->deferred[i].misses +=
            misses_in(&model->caches[CACHE_LLC], model->deferred[i].address);
    model->deferred_count = 0;
}

unsigned model_touch(struct model *model, enum access_stream stream, guest_address address)
{
    unsigned missed;
    if (model->is_fast[stream])
        missed =
            first_level_touch(&model->first_levels[stream], address, model->clock += CLOCK_STEP);
    else
        missed =
            (misses_in(&model->caches[cache_of[stream]], address) ? FIRST_LEVEL_MISSED_LINE : 0U) |
            (misses_in(&model->caches[tlb_of[stream]], address) ? FIRST_LEVEL_MISSED_PAGE : 0U);
    unsigned outcome = missed & FIRST_LEVEL_MISSED_PAGE ? TLB_MISSED : 0;
    if (!(missed & FIRST_LEVEL_MISSED_LINE))
        return outcome;
    if (!misses_in(&model->caches[CACHE_L2], address))
        return outcome | 1;
    model_catch_up(model);
    return outcome | (misses_in(&model->caches[CACHE_LLC], address) ? 3 : 2);
}

/* The last level's sets are seldom in the real caches, so they are prefetched, and read later. */
static __attribute__((noinline)) void defer(struct model *model, struct deferred_access access)
{
    if (model->deferred_count == MOST_DEFERRED)
        model_catch_up(model);
    const uint64_t *set = set_of(&model->caches[CACHE_LLC], access.address);
    __builtin_prefetch(set);
    __builtin_prefetch(set + model->caches[CACHE_LLC].shape.ways - 1);
    model->deferred[model->deferred_count++] = access;
}

void model_count(struct model *model, enum access_stream stream, guest_address address,
                 uint64_t *misses)
{
    address -= address % LINE_SIZE;
    __builtin_prefetch(set_of(&model->caches[CACHE_L2], address));
    unsigned missed =
        first_level_touch(&model->first_levels[stream], address, model->clock += CLOCK_STEP);
    misses[(size_t)TLB_LEVEL * CLASSES_PER_LEVEL] += missed / FIRST_LEVEL_MISSED_PAGE;
    if (!(missed & FIRST_LEVEL_MISSED_LINE))
        return;
    misses[0]++;
    if (misses_in(&model->caches[CACHE_L2], address)) {
        misses[CLASSES_PER_LEVEL]++;
        defer(model, (struct deferred_access){ address, &misses[2 * (size_t)CLASSES_PER_LEVEL] });
    }
}
