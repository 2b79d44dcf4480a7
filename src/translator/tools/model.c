#include "translator/tools/model.h"

enum {
    /*
     * Each run of this many sets is followed by a gap. Strides that thrash one simulated set after
     * another would otherwise thrash the real caches as well.
     */
    SETS_BETWEEN_GAPS = 64,
    GAP_WORDS = 8,
};

/* In the ways of the second and the last level, above the line. */
#define DIRTY ((uint64_t)1 << 63)
#define DIRTY_ABOVE ((uint64_t)1 << 62) /* in the first level, as far as the second knows */

/* Its users update it without a lock. Two that meet in one set may drop or double a line. */
struct last_level {
    struct soft_geometry shape;
    uint32_t users;
    bool has_dirty_lines;
    struct model *lone_user; /* until there is a second */
    _Alignas(LINE_SIZE) uint64_t lines[];
};

static struct last_level *shared_level;

static const enum soft_cache cache_of[] = { [STREAM_CODE] = CACHE_L1I, [STREAM_DATA] = CACHE_L1D };
static const enum soft_cache tlb_of[] = { [STREAM_CODE] = CACHE_ITLB, [STREAM_DATA] = CACHE_DTLB };

static size_t set_start(struct soft_geometry shape, size_t set)
{
    return set * shape.ways + set / SETS_BETWEEN_GAPS * GAP_WORDS;
}

static size_t lines_size(struct soft_geometry shape)
{
    return page_up(set_start(shape, shape.sets) * sizeof(uint64_t));
}

static struct last_level *use_last_level(struct model *model, bool is_private)
{
    struct soft_geometry shape = model->caches[CACHE_LLC].shape;
    struct last_level *level = is_private ? NULL : shared_level;
    if (level && memcmp(&level->shape, &shape, sizeof shape) == 0) {
        if (level->lone_user)
            level->lone_user->sharer = sharing_join();
        level->lone_user = NULL;
        model->sharer = sharing_join();
    } else if ((level = sys_reserve(sizeof *level + lines_size(shape), PROT_READ | PROT_WRITE))) {
        *level = (struct last_level){ .shape = shape, .lone_user = model };
        if (!is_private && !shared_level)
            shared_level = level;
    } else {
        return NULL;
    }
    level->users++;
    model->caches[CACHE_LLC].lines = level->lines;
    return level;
}

struct model *model_create(const struct soft_geometry geometry[CACHE_COUNT], bool is_private)
{
    size_t starts[CACHE_COUNT + 1] = { page_up(sizeof(struct model)) };
    for (size_t i = 0; i < CACHE_COUNT; i++)
        starts[i + 1] = starts[i] + (i == CACHE_LLC ? 0 : lines_size(geometry[i]));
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
    model->last_level = use_last_level(model, is_private);
    if (model->last_level)
        return model;
    model_free(model);
    return NULL;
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
    if (!model)
        return;
    sharing_leave(model->sharer);
    struct last_level *level = model->last_level;
    if (level && --level->users == 0) {
        shared_level = shared_level == level ? NULL : shared_level;
        SYS(SYS_munmap, level, sizeof *level + lines_size(level->shape));
    }
    SYS(SYS_munmap, model, model->mapped_size);
}

void model_begin(struct model *model, uint64_t classes, int32_t tid)
{
    if (classes & WRITE_BACK_CLASSES && !model->last_level->has_dirty_lines)
        model->last_level->has_dirty_lines = true;
    model->tracks_dirty_lines = model->last_level->has_dirty_lines;
    model->is_coherent = model->sharer && sharing_begin(model->sharer, tid);
    model->is_detailed = model->tracks_dirty_lines || model->is_coherent;
}

void model_end(struct model *model)
{
    if (model->is_coherent)
        sharing_end(model->sharer);
}

struct line_entry *model_data_lines(struct model *model)
{
    static struct line_entry no_lines[LINE_ENTRIES];
    return model->is_detailed ? no_lines : model->first_levels[STREAM_DATA].lines;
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

/* The same where lines have flags, which it keeps but for those in `cleared`. */
static inline bool misses_with_flags(const struct lru_cache *cache, guest_address address,
                                     uint64_t cleared)
{
    uint64_t wanted = (address >> cache->shape.line_bits) + 1;
    uint64_t *set = set_of(cache, address);
    const uint64_t *end = set + cache->shape.ways;
    uint64_t moving = wanted;
#pragma GCC unroll 4
    for (uint64_t *place = set; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if ((here & ~(DIRTY | DIRTY_ABOVE)) == wanted) {
            *set = here & ~cleared;
            return false;
        }
        moving = here;
    }
    return true;
}

/* Returns the flags that the line had. It is no use of the line, which need not be there. */
static uint64_t change_flags(const struct lru_cache *cache, guest_address address, uint64_t flags)
{
    uint64_t wanted = (address >> cache->shape.line_bits) + 1;
    uint64_t *place = set_of(cache, address);
    for (const uint64_t *end = place + cache->shape.ways; place < end; place++) {
        uint64_t here = *place;
        if ((here & ~(DIRTY | DIRTY_ABOVE)) == wanted) {
            *place = wanted | flags;
            return here;
        }
    }
    return 0;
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
    if (!misses_with_flags(&model->caches[CACHE_L2], address, DIRTY_ABOVE))
        return outcome | 1;
    model_catch_up(model);
    /* Most such misses are those of a stream, whose next set is not in the real caches either. */
    const struct lru_cache *last = &model->caches[CACHE_LLC];
    const uint64_t *ahead = set_of(last, address + (guest_address)2 * LINE_SIZE);
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + last->shape.ways - 1);
    return outcome | (misses_with_flags(last, address, 0) ? 3 : 2);
}

/*
 * A line that becomes dirty will be written back, so that is counted now, against the store that
 * is its cause. For the same reason it is dirty at once in the levels below.
 */
static __attribute__((noinline)) unsigned make_dirty(struct model *model, guest_address address)
{
    uint64_t had = change_flags(&model->caches[CACHE_L2], address, DIRTY | DIRTY_ABOVE);
    if (had & DIRTY)
        return had & DIRTY_ABOVE ? 0 : WRITTEN_BACK;
    bool was_dirty = change_flags(&model->caches[CACHE_LLC], address, DIRTY) & DIRTY;
    return WRITTEN_BACK | WRITTEN_BACK << 1 | (was_dirty ? 0 : WRITTEN_BACK << 2);
}

static inline unsigned track_dirty_line(struct model *model, struct line_access access,
                                        unsigned outcome)
{
    uint64_t line = (access.address >> model->caches[CACHE_L1D].shape.line_bits) + 1;
    uint64_t *hint = &model->dirty_hints[line % DIRTY_HINTS];
    if (outcome & LEVELS_MISSED && *hint == line)
        *hint = 0;
    if (UNLIKELY(outcome & COHERENCE_MISSED))
        change_flags(&model->caches[CACHE_L2], access.address, 0);
    if (!(access.kind & ACCESS_STORE) || *hint == line)
        return 0;
    *hint = line;
    return make_dirty(model, access.address);
}

unsigned model_access(struct model *model, struct line_access access, guest_address pc)
{
    unsigned outcome = model_hits(model, STREAM_DATA, access.address)
                           ? 0
                           : model_touch(model, STREAM_DATA, access.address);
    enum line_loss loss =
        model->is_coherent ? sharing_access(model->sharer, access, pc) : LINE_KEPT;
    /* A line that the thread's own caches have dropped was not taken from them. */
    if (UNLIKELY(loss) && (loss == LINE_CONTENDED || (outcome & LEVELS_MISSED) < 2))
        outcome = worse_outcome(outcome, COHERENCE_MISSED | 2);
    return outcome | (model->tracks_dirty_lines ? track_dirty_line(model, access, outcome) : 0);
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
