/* Checks a conflict by planning its entries as a list of their own. */
#include "plan/conflict.h"
#include "plan/draft.h"

#include <string.h>

static bool holds(const struct conflict *conflict, size_t unit)
{
    for (size_t i = 0; i < conflict->count; i++)
        if (conflict->units[i] == unit)
            return true;
    return false;
}

static bool starts_unit(const struct problem *problem, size_t item)
{
    return item && problem->items.items[item].position != problem->items.items[item - 1].position;
}

/* Entries that are no valid list, as a cascade without its source, are no conflict either. */
static bool clashes(const struct conflict *conflict, const struct problem *whole,
                    struct words *reason)
{
    struct problem part;
    problem_init(&part, whole->pmu);
    part.taken = whole->taken;
    int status = 0;
    for (size_t i = 0, unit = 0; i < whole->items.count && status >= 0; i++) {
        unit += starts_unit(whole, i);
        if (holds(conflict, unit))
            status = problem_add_copy(&part, &whole->items.items[i], NULL);
    }
    bool clash = false;
    if (status >= 0 && problem_prepare(&part, NULL) >= 0) {
        const struct load all = pass_load(&part, 0);
        clash = !solver_fits(&(struct solver){ .needs = part.needs }, &all);
        if (clash) {
            *reason = (struct words){ 0 };
            conflict_explain(reason, &part, &all);
        }
    }
    problem_free(&part);
    return clash;
}

static void insert(struct conflict *conflict, size_t unit)
{
    size_t at = conflict->count++;
    for (; at && conflict->units[at - 1] > unit; at--)
        conflict->units[at] = conflict->units[at - 1];
    conflict->units[at] = unit;
}

/* Adds the entries that may have given the others their contexts, until the conflict is real. */
static bool widen(struct conflict *conflict, const struct problem *problem, struct words *reason)
{
    for (size_t i = 0, unit = 0; !clashes(conflict, problem, reason); i++) {
        for (; i < problem->items.count; i++) {
            unit += starts_unit(problem, i);
            if (problem->items.items[i].context && !holds(conflict, unit))
                break;
        }
        if (i >= problem->items.count || conflict->count == COUNT_OF(conflict->units))
            return false;
        insert(conflict, unit);
    }
    return true;
}

void conflict_confirm(struct conflict *conflict, const struct problem *problem,
                      struct words *reason)
{
    struct conflict real = *conflict;
    if (!widen(&real, problem, reason))
        return;
    for (size_t i = 0; i < real.count;) {
        struct conflict fewer = real;
        memmove(fewer.units + i, fewer.units + i + 1, (--fewer.count - i) * sizeof *fewer.units);
        if (clashes(&fewer, problem, reason)) {
            real = fewer;
            i = 0;
        } else {
            i++;
        }
    }
    *conflict = real;
}
