#include "translator/cache/count_plan.h"

struct planner {
    struct path *path;
    uint8_t counted;
    bool has_failed;
};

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
static size_t choose_site(const struct path *path, size_t first, size_t last, size_t none)
{
    for (size_t i = last + 1; i-- > first;)
        if (path->instructions[i].kills_flags)
            return i;
    if (!path->points[last].counts_first)
        return none;
    bool follows_return = first && is_call(path->instructions[first - 1].flow);
    return follows_return && path->instructions[last].flow < FLOW_INDIRECT_JUMP ? first : last;
}

static void plan_stretch(struct planner *planner, const struct cache *cache, size_t first,
                         size_t last)
{
    struct path *path = planner->path;
    size_t site = choose_site(path, first, last, path->count);
    bool ends_path = !path->points[last].counts_first;
    size_t end = ends_path ? path->step_count : path->points[last].step + 1U;
    for (size_t i = first; i <= last; i++) {
        struct path_point *point = &path->points[i];
        const struct instruction *instruction = &path->instructions[i];
        point->guard_uncounted =
            point->is_guarded ? uncounted(planner, point->step, NULL) : EMPTY_VECTOR;
        point->increment = i == site ? uncounted(planner, end, NULL) : EMPTY_VECTOR;
        if (i == site)
            planner->counted = (uint8_t)end;
        point->counted = planner->counted;
        point->exit_uncounted = EMPTY_VECTOR;
        if (!is_conditional(instruction->flow))
            continue;
        bool exit_falls = point->is_followed && instruction->classes.of[CLASS_CONDITIONAL] &&
                          cache->wanted.of[CLASS_NOT_TAKEN];
        point->exit_uncounted =
            uncounted(planner, point->step + 1U, exit_falls ? &not_taken_vector : NULL);
    }
}

/* A logged block counts nothing itself: replaying its record does. */
static void plan_nothing(struct path *path)
{
    for (struct path_point *point = path->points; point <= path->points + path->count; point++)
        point->increment = point->exit_uncounted = point->guard_uncounted = EMPTY_VECTOR;
}

bool count_plan_make(const struct cache *cache, struct path *path)
{
    struct planner planner = { .path = path };
    if (cache->is_traced || (path->count && path->instructions->flow == FLOW_SYSCALL)) {
        plan_nothing(path);
        path->vector = uncounted(&planner, path->step_count,
                                 path->variant & VARIANT_FELL ? &not_taken_vector : NULL);
        return !planner.has_failed;
    }
    for (size_t first = 0, last = 0; last < path->count; last++) {
        if (path->points[last].counts_first || last + 1 == path->count) {
            plan_stretch(&planner, cache, first, last);
            first = last + 1;
        }
    }
    /* Without instructions, a path must count what it inherits, or it would lead to itself. */
    struct path_point *end = &path->points[path->count];
    uint16_t rest = path->count ? uncounted(&planner, path->step_count, NULL) : path->steps->vector;
    end->increment = path->count ? EMPTY_VECTOR : rest;
    end->exit_uncounted = path->count ? rest : EMPTY_VECTOR;
    end->counted = path->count ? planner.counted : (uint8_t)path->step_count;
    return !planner.has_failed;
}
