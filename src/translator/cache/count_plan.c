#include "translator/cache/count_plan.h"

struct planner {
    const struct cache *cache;
    struct path *path;
    uint8_t counted;
    bool has_failed;
};

static bool takes_samples(const struct cache *cache)
{
    return cache->config.countdowns.count && !cache->config.is_exact;
}

/* The counter for the steps up to `done` that are not counted, less those counted ahead. */
static uint16_t uncounted(struct planner *planner, size_t done, const struct vector *extra)
{
    const struct path *path = planner->path;
    struct vector rest;
    if (done == planner->counted && !extra)
        return EMPTY_VECTOR;
    vector_subtract(&rest, &path->sums[done], &path->sums[planner->counted]);
    if (extra)
        vector_add(&rest, &rest, extra);
    uint32_t vector = vectors_intern(process.vectors, &rest, path->count <= 1 && !path->origin);
    planner->has_failed |= vector == NO_VECTOR;
    return (uint16_t)vector;
}

/*
 * The instruction before which the stretch from `first` to `last` is best counted, or `none`.
 * Where the flags are about to be overwritten, an increment is one instruction. Elsewhere it needs
 * a register, which is free after a return and before an indirect branch.
 */
static size_t choose_site(const struct planner *planner, size_t first, size_t last, size_t none)
{
    const struct path *path = planner->path;
    for (size_t i = first; i < last && takes_samples(planner->cache); i++)
        if (is_conditional(path->instructions[i].flow))
            first = i + 1;
    for (size_t i = last + 1; i-- > first;)
        if (frees_flags(planner->cache, &path->instructions[i]))
            return i;
    if (!path->points[last].counts_first && path->is_hot)
        return none;
    bool follows_return = first && is_call(path->instructions[first - 1].flow);
    return follows_return && path->instructions[last].flow < FLOW_INDIRECT_JUMP ? first : last;
}

static void plan_stretch(struct planner *planner, size_t first, size_t last)
{
    struct path *path = planner->path;
    size_t site = choose_site(planner, first, last, path->count);
    bool takes_all = !path->points[last].counts_first && !takes_samples(planner->cache);
    size_t end = takes_all ? path->step_count : path->points[last].step + 1U;
    for (size_t i = first; i <= last; i++) {
        struct path_point *point = &path->points[i];
        point->increment = i == site ? uncounted(planner, end, NULL) : EMPTY_VECTOR;
        if (i == site)
            planner->counted = (uint8_t)end;
        point->counted = planner->counted;
    }
}

bool count_plan_make(const struct cache *cache, struct path *path)
{
    struct planner planner = { .cache = cache, .path = path };
    /* A logged block counts nothing itself: replaying its record does. */
    if (cache->is_logged || (path->count && path->instructions->flow == FLOW_SYSCALL)) {
        path->vector = uncounted(&planner, path->step_count,
                                 path->variant & VARIANT_FELL ? &not_taken_vector : NULL);
        return !planner.has_failed;
    }
    for (size_t first = 0, last = 0; last < path->count; last++) {
        if (path->points[last].counts_first || last + 1 == path->count) {
            plan_stretch(&planner, first, last);
            first = last + 1;
        }
    }
    /* Without instructions, a path must count what it inherits, or it would lead to itself. */
    if (!path->count)
        *path->points = (struct path_point){ .counted = 1, .increment = path->inherited };
    return !planner.has_failed;
}

static const struct vector *step_vector(const struct vector *items, struct step step)
{
    return step.vector == CLASS_NOT_TAKEN ? &not_taken_vector : &items[step.vector];
}

uint32_t count_plan_rest(const struct cache *cache, const struct exit *exit)
{
    const struct step *steps = fragment_steps(cache, &cache->fragments[exit->fragment]);
    const struct vector *items = process.vectors->items;
    struct vector rest = exit->adds_not_taken ? not_taken_vector : (struct vector){ 0 };
    for (size_t i = exit->counted; i < exit->done; i++)
        vector_add(&rest, &rest, step_vector(items, steps[i]));
    for (size_t i = exit->done; i < exit->counted; i++)
        vector_subtract(&rest, &rest, step_vector(items, steps[i]));
    return vectors_intern(process.vectors, &rest, true);
}
