#include "set/outline.h"

#include "base/text.h"
#include "set/set.h"

#include <stdlib.h>
#include <string.h>

struct outliner {
    struct outline *outline;
    struct tally_set *set;
    struct definition *wholes; /* for each metric; all zero if nothing defines it */
    bool *is_placed;
    struct tally_error *why;
};

/* What follows the metric's own name in the set, as the "/u" of cpu_core/retiring/u. */
static const char *modifiers_of(const struct node *node)
{
    const char *end = strrchr(node->spelling, '/');
    return end ? end : strchrnul(node->spelling, ':');
}

/* The metric of that name that is counted as the one at `like` is, or their number. */
static size_t find_beside(const struct outliner *outliner, size_t like, const char *name)
{
    const struct node *const *nodes = outliner->set->metrics.items;
    size_t i = 0;
    for (; name && i < outliner->set->metrics.count; i++) {
        const struct definition *other = &outliner->wholes[i];
        if (other->name && text_equal(other->name, name) && nodes[i]->core == nodes[like]->core &&
            other->from_vendor == outliner->wholes[like].from_vendor &&
            strcmp(modifiers_of(nodes[i]), modifiers_of(nodes[like])) == 0)
            return i;
    }
    return outliner->set->metrics.count;
}

static int bind_threshold(const struct outliner *outliner, struct outline_row *row)
{
    struct tally_set *set = outliner->set;
    const struct definition *whole = &outliner->wholes[row->metric];
    struct arena *arena = &outliner->outline->arena;
    struct tally_error cause;
    int status =
        resolver_bind(&set->resolver, whole, whole->threshold, &row->threshold, arena, &cause);
    if (status < 0) {
        row->threshold.text = NULL;
        return is_refusal(status) ? 0 : error_copy(outliner->why, &cause);
    }
    row->terms = arena_alloc(arena, row->threshold.term_count, sizeof *row->terms);
    for (size_t i = 0; row->terms && i < row->threshold.term_count; i++) {
        size_t at = find_beside(outliner, row->metric, row->threshold.terms[i]);
        bool is_metric = at < set->metrics.count;
        double scale = is_metric ? outliner->wholes[at].scale : 0;
        row->terms[i] = (struct outline_term){
            is_metric ? set->metrics.items[at]->name : row->threshold.terms[i],
            scale == 0 ? 1 : scale,
        };
    }
    return row->terms ? 0 : fail_memory(outliner->why);
}

static int place(struct outliner *outliner, size_t metric, const struct outline_row *above)
{
    const struct node *node = outliner->set->metrics.items[metric];
    const struct definition *whole = &outliner->wholes[metric];
    struct outline_row row = {
        .metric = metric,
        .name = node->name,
        .parent = above ? above->name : NULL,
        .depth = above ? above->depth + 1 : 0,
        .core = node->core ? node->core->pmu : NULL,
        .is_topdown = above ? above->is_topdown : definition_is_topdown_root(whole),
        .is_useful = !above && whole->name && strstr(whole->name, "retiring"),
        .meaning = whole->meaning ? whole->meaning : whole->description,
    };
    outliner->is_placed[metric] = true;
    int status = whole->threshold && !whole->fault ? bind_threshold(outliner, &row) : 0;
    if (status == 0 && !array_push(&outliner->outline->rows, row))
        status = fail_memory(outliner->why);
    for (size_t i = 0; status == 0 && whole->name && i < outliner->set->metrics.count; i++) {
        const char *parent = outliner->wholes[i].parent;
        if (!outliner->is_placed[i] && parent && text_equal(parent, whole->name) &&
            find_beside(outliner, i, parent) == metric)
            status = place(outliner, i, &row);
    }
    return status;
}

int outline_make(struct outline *outline, struct tally_set *set, struct tally_error *why)
{
    *outline = (struct outline){ 0 };
    size_t count = set->metrics.count;
    if (!count)
        return 0;
    struct outliner outliner = { outline, set,
                                 arena_alloc(&outline->arena, count, sizeof(struct definition)),
                                 arena_alloc(&outline->arena, count, sizeof(bool)), why };
    if (outline->arena.exhausted)
        return fail_memory(why);
    int status = 0;
    for (size_t i = 0; status >= 0 && i < count; i++) {
        const struct node *node = set->metrics.items[i];
        if (!node->definition)
            continue;
        struct definition *whole = &outliner.wholes[i];
        *whole = tables_complete(&set->resolver.cores.tables, node->definition);
        /* A threshold has a line of its own, which may be for another processor. */
        const struct definition *line = NULL;
        for (status = 0; !whole->from_vendor && status == 0 &&
                         (line = tables_find(&set->resolver.cores.tables, whole->name, line));)
            if (line->threshold)
                status = cores_match(&set->resolver.cores, line, node->core, why);
        if (line) {
            whole->threshold = line->threshold;
            whole->meaning = line->meaning;
        }
    }
    status = status < 0 ? status : 0;
    /* The second round takes those whose parents form a circle. */
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; status == 0 && i < count; i++)
            if (!outliner.is_placed[i] &&
                (round || find_beside(&outliner, i, outliner.wholes[i].parent) == count))
                status = place(&outliner, i, NULL);
    return status;
}

void outline_free(struct outline *outline)
{
    free(outline->rows.items);
    arena_free(&outline->arena);
}
