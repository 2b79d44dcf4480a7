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
/* The directory is to hear of the line's next access, which might otherwise have hit in L1. */
#define WATCHED ((uint64_t)1 << 61)
#define REMOVED_ABOVE ((uint64_t)1 << 60)
#define FLAGS (DIRTY | DIRTY_ABOVE | WATCHED | REMOVED_ABOVE)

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

static inline uint64_t *set_of(const struct lru_cache *cache, guest_address address)
{
    uint64_t line = address >> cache->shape.line_bits;
    uint32_t sets = cache->shape.sets;
    return cache->lines +
           set_start(cache->shape, UNLIKELY(sets & (sets - 1)) ? line % sets : line & (sets - 1));
}

static inline bool misses_in_set(uint64_t *place, size_t ways, uint64_t line)
{
    uint64_t moving = line + 1;
#pragma GCC unroll 8
    for (const uint64_t *end = place + ways; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if (here == line + 1)
            return false;
        moving = here;
    }
    return true;
}

static inline bool misses_in(const struct lru_cache *cache, guest_address address)
{
    uint64_t *set = set_of(cache, address);
    uint64_t line = address >> cache->shape.line_bits;
    /* The usual sizes get code without a loop. */
    return cache->shape.ways == 8    ? misses_in_set(set, 8, line)
           : cache->shape.ways == 16 ? misses_in_set(set, 16, line)
                                     : misses_in_set(set, cache->shape.ways, line);
}

/* The same where lines have flags, of which it keeps DIRTY. Returns what the way held, or 0. */
static inline uint64_t use_with_flags(const struct lru_cache *cache, guest_address address)
{
    uint64_t wanted = (address >> cache->shape.line_bits) + 1;
    uint64_t *set = set_of(cache, address);
    const uint64_t *end = set + cache->shape.ways;
    uint64_t moving = wanted;
#pragma GCC unroll 4
    for (uint64_t *place = set; place < end; place++) {
        uint64_t here = *place;
        *place = moving;
        if ((here & ~FLAGS) == wanted) {
            *set = wanted | (here & DIRTY);
            return here;
        }
        moving = here;
    }
    return 0;
}

/* The way that has the line, or NULL. This is no use of it. */
static uint64_t *find_line(const struct lru_cache *cache, guest_address address)
{
    uint64_t wanted = (address >> cache->shape.line_bits) + 1;
    uint64_t *place = set_of(cache, address);
    for (const uint64_t *end = place + cache->shape.ways; place < end; place++)
        if ((*place & ~FLAGS) == wanted)
            return place;
    return NULL;
}

/* Level by level, since the last one's sets are seldom in the real caches until they are
 * prefetched. */
void model_catch_up(struct model *model)
{
    const struct lru_cache second = model->caches[CACHE_L2], last = model->caches[CACHE_LLC];
    struct deferred_access *left = model->deferred;
    for (const struct deferred_access *at = left, *end = at + model->deferred_count; at < end;
         at++) {
        at->misses[0]++;
        if (!misses_in(&second, at->address))
            continue;
        __builtin_prefetch(set_of(&last, at->address));
        *left++ = *at;
    }
    for (const struct deferred_access *at = model->deferred; at < left; at++) {
        at->misses[CLASSES_PER_LEVEL]++;
        if (misses_in(&last, at->address))
            at->misses[2 * (size_t)CLASSES_PER_LEVEL]++;
    }
    model->deferred_count = 0;
}

/* `in_second` is set to what the second level's way held, if the access got so far. */
static inline unsigned touch(struct model *model, enum access_stream stream, guest_address address,
                             uint64_t *in_second)
{
    __builtin_prefetch(set_of(&model->caches[CACHE_L2], address));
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
    if (model->deferred_count)
        model_catch_up(model);
    *in_second = use_with_flags(&model->caches[CACHE_L2], address);
    if (*in_second)
        return outcome | 1;
    /* Most such misses are those of a stream, whose next set is not in the real caches either. */
    const struct lru_cache *last = &model->caches[CACHE_LLC];
    guest_address ahead = address + (guest_address)3 * LINE_SIZE;
    __builtin_prefetch(set_of(last, ahead));
    __builtin_prefetch(set_of(last, ahead) + last->shape.ways - 1);
    if (model->is_coherent)
        sharing_prefetch(ahead);
    return outcome | (use_with_flags(last, address) ? 2 : 3);
}

unsigned model_touch(struct model *model, enum access_stream stream, guest_address address)
{
    uint64_t unused;
    return touch(model, stream, address, &unused);
}

/* Returns whether the first level of data had the line. */
static bool remove_from_first(struct model *model, guest_address address)
{
    if (model->is_fast[STREAM_DATA])
        return first_level_remove(&model->first_levels[STREAM_DATA], address);
    uint64_t *place = find_line(&model->caches[CACHE_L1D], address);
    if (place)
        *place = 0;
    return place;
}

/* The line stays in the second level, so that its next access shows whether it was lost. */
static void watch_line(struct model *model, guest_address address)
{
    const struct lru_cache *second = &model->caches[CACHE_L2];
    bool was_above = remove_from_first(model, address);
    uint64_t *place = find_line(second, address);
    if (was_above && !place) {
        use_with_flags(second, address);
        place = set_of(second, address);
    }
    if (place)
        *place |= WATCHED | (was_above ? REMOVED_ABOVE : 0);
}

static void watch_all_lines(struct model *model)
{
    const struct lru_cache *first = &model->caches[CACHE_L1D], *second = &model->caches[CACHE_L2];
    for (size_t i = 0; i < (size_t)first->shape.sets * first->shape.ways; i++) {
        uint64_t plain =
            first->lines[set_start(first->shape, i / first->shape.ways) + i % first->shape.ways];
        guest_address line = model->is_fast[STREAM_DATA]
                                 ? first_level_line(&model->first_levels[STREAM_DATA], i)
                                 : (plain - (plain > 0)) << first->shape.line_bits;
        if (line)
            watch_line(model, line);
    }
    for (size_t i = 0, end = set_start(second->shape, second->shape.sets); i < end; i++)
        second->lines[i] |= WATCHED;
}

static void forget_writable(struct model *model)
{
    for (size_t i = 0; i < model->writable_count; i++)
        model->first_levels[STREAM_DATA].writable[model->writable[i]].address = 0;
    model->writable_count = 0;
}

void model_begin(struct model *model, uint64_t classes, int32_t tid)
{
    if (classes & WRITE_BACK_CLASSES && !model->last_level->has_dirty_lines)
        model->last_level->has_dirty_lines = true;
    model->tracks_dirty_lines = model->last_level->has_dirty_lines;
    model->is_coherent = model->sharer && sharing_begin(model->sharer, tid);
    model->is_detailed = model->tracks_dirty_lines || model->is_coherent;
    if (model->is_detailed)
        model->first_levels[STREAM_DATA].to_writable = offsetof(struct first_level, writable);
    if (!model->is_coherent)
        return;
    forget_writable(model);
    for (guest_address line; (line = sharing_next_taken(model->sharer));) {
        if (line == ANY_LINES)
            watch_all_lines(model);
        else
            watch_line(model, line);
    }
}

void model_end(struct model *model)
{
    if (model->is_coherent)
        sharing_end(model->sharer);
}

/*
 * A line that becomes dirty will be written back, so that is counted now, against the store that
 * is its cause. For the same reason it is dirty at once in the levels below.
 */
static unsigned make_dirty(struct model *model, guest_address address)
{
    uint64_t *place = find_line(&model->caches[CACHE_L2], address);
    uint64_t had = place ? *place : 0;
    if (place)
        *place |= DIRTY | DIRTY_ABOVE;
    if (had & DIRTY)
        return had & DIRTY_ABOVE ? 0 : WRITTEN_BACK;
    place = find_line(&model->caches[CACHE_LLC], address);
    had = place ? *place : 0;
    if (place)
        *place = had | DIRTY;
    return WRITTEN_BACK | WRITTEN_BACK << 1 | (had & DIRTY ? 0 : WRITTEN_BACK << 2);
}

static inline unsigned track_dirty_line(struct model *model, struct line_access access,
                                        unsigned outcome)
{
    uint64_t line = (access.address >> model->caches[CACHE_L1D].shape.line_bits) + 1;
    uint64_t *hint = &model->dirty_hints[line % DIRTY_HINTS];
    if (outcome & LEVELS_MISSED && *hint == line)
        *hint = 0;
    uint64_t *place =
        outcome & COHERENCE_MISSED ? find_line(&model->caches[CACHE_L2], access.address) : NULL;
    if (UNLIKELY(place))
        *place &= ~FLAGS;
    if (!(access.kind & ACCESS_STORE) || *hint == line)
        return 0;
    *hint = line;
    return make_dirty(model, access.address);
}

static inline void make_writable(struct model *model, guest_address address)
{
    size_t number = entry_number(address);
    if (model->writable_count == MOST_WRITABLE)
        forget_writable(model);
    model->writable[model->writable_count++] = (uint16_t)number;
    model->first_levels[STREAM_DATA].writable[number].address = address - address % LINE_SIZE;
}

unsigned model_access(struct model *model, struct line_access access, guest_address pc)
{
    if (model->is_coherent)
        sharing_prefetch(access.address);
    uint64_t in_second = 0;
    unsigned outcome = model_hits(model, STREAM_DATA, access.address)
                           ? 0
                           : touch(model, STREAM_DATA, access.address, &in_second);
    bool stores = access.kind & ACCESS_STORE;
    unsigned verdict = 0;
    access.weight = model->weight;
    access.was_held = (outcome & LEVELS_MISSED) < 2;
    if (model->is_coherent && (stores || access.weight || !access.was_held || in_second & WATCHED))
        verdict = sharing_access(model->sharer, access, pc);
    if (UNLIKELY(verdict & LINE_LOST)) {
        outcome = worse_outcome(outcome, COHERENCE_MISSED | 2);
        model->lost_lines++;
    } else if (UNLIKELY(in_second & REMOVED_ABOVE)) {
        outcome &= TLB_MISSED;
    }
    if (model->tracks_dirty_lines)
        outcome |= track_dirty_line(model, access, outcome);
    if (UNLIKELY(verdict & LINE_WATCHED))
        watch_line(model, access.address);
    else if (UNLIKELY(verdict & LINE_STORES_WATCHED))
        model->first_levels[STREAM_DATA].writable[entry_number(access.address)].address = 0;
    else if (stores && model->is_fast[STREAM_DATA])
        make_writable(model, access.address);
    return outcome;
}

static inline void defer(struct model *model, struct deferred_access access)
{
    model->deferred[model->deferred_count] = access;
    if (++model->deferred_count == MOST_DEFERRED)
        model_catch_up(model);
}

static __attribute__((noinline)) void count_unusual(struct model *model, struct first_level *level,
                                                    guest_address address, uint64_t *misses)
{
    unsigned missed = first_level_touch(level, address, model->clock);
    misses[(size_t)TLB_LEVEL * CLASSES_PER_LEVEL] += missed / FIRST_LEVEL_MISSED_PAGE;
    if (missed & FIRST_LEVEL_MISSED_LINE)
        defer(model, (struct deferred_access){ address, misses });
}

void model_count(struct model *model, struct first_level *level, guest_address address,
                 uint64_t *misses)
{
    address -= address % LINE_SIZE;
    uint64_t time = model->clock += CLOCK_STEP;
    if (level->cache.ways == 8
            ? first_level_replaces(level, address, time, 8)
            : level->cache.ways == 12 && first_level_replaces(level, address, time, 12))
        defer(model, (struct deferred_access){ address, misses });
    else
        count_unusual(model, level, address, misses);
}
