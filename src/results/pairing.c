/* The rows of a comparison: the measures of two results, matched by region and name. */
#include "results/comparison.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "results/accumulate.h"

#include <string.h>

static const struct scope empty;

struct pairing {
    struct comparison *comparison;
    const struct event_list *only; /* NULL for all */
    const char *objection;         /* to the machines: for most rows, and for soft counts */
    const char *soft_objection;
};

const struct measure *difference_measure(const struct difference *row)
{
    return row->sides[row->sides[SIDE_A] ? SIDE_A : SIDE_B];
}

static bool is_wanted(const struct pairing *pairing, const char *name)
{
    for (size_t i = 0; pairing->only && i < pairing->only->events.count; i++)
        if (text_equal(pairing->only->events.items[i].label, name))
            return true;
    return !pairing->only;
}

static void add_row(const struct pairing *pairing, const char *region, const struct measure *a,
                    const struct measure *b)
{
    const struct measure *measure = a ? a : b;
    bool is_soft = measure->reading.source >= TALLY_SOURCE_SOFT;
    struct difference row = { region,
                              { a, b },
                              .objection = is_soft ? pairing->soft_objection : pairing->objection };
    struct comparison *comparison = pairing->comparison;
    if (measure->kind != MEASURE_CALLS && is_wanted(pairing, measure->reading.name))
        comparison->arena.exhausted |= !array_push(&comparison->rows, row);
}

static void add_scopes(const struct pairing *pairing, const struct scope *a, const struct scope *b)
{
    const char *region = a->name ? a->name : b->name;
    for (size_t i = 0; i < a->measures.count; i++)
        add_row(pairing, region, &a->measures.items[i], scope_find(b, &a->measures.items[i], i));
    for (size_t i = 0; i < b->measures.count; i++)
        if (!scope_find(a, &b->measures.items[i], i))
            add_row(pairing, region, NULL, &b->measures.items[i]);
}

/* One binary can run thirty times more instructions on one processor than on another, because
 * libraries choose their routines by its features. */
static void check_machines(struct pairing *pairing, const struct result *a, const struct result *b)
{
    const struct machine_identity *of_a = &a->processor;
    const struct machine_identity *of_b = &b->processor;
    const char *difference = machines_differ(of_a, of_b);
    if (difference)
        pairing->objection = pairing->soft_objection = arena_printf(
            &pairing->comparison->arena,
            "A (%s) and B (%s) ran on unlike machines: %s. Libraries choose their routines by "
            "processor, so count both on one machine, or with --repeatable",
            of_a->id, of_b->id, difference);
    if ((!of_a->id || !of_b->id) && *a->rank.host && *b->rank.host &&
        strcmp(a->rank.host, b->rank.host) != 0)
        pairing->soft_objection = "A and B ran on different hosts, and do not both record their "
                                  "processor; count both on one machine";
}

/* On a virtual machine, the host does not matter. */
static void check_virtual_machines(struct pairing *pairing, const char *a, const char *b)
{
    if (a && b && strcmp(a, b) == 0 && strcmp(a, "mixed") != 0)
        pairing->soft_objection = NULL;
    else if (a || b)
        pairing->soft_objection = arena_printf(
            &pairing->comparison->arena,
            "A (%s) and B (%s) ran on unlike machines; count both with --repeatable and one "
            "release of tally, or both without",
            a ? a : "real", b ? b : "real");
}

static bool has_row(const struct comparison *comparison, const char *name)
{
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (text_equal(difference_measure(&comparison->rows.items[i])->reading.name, name))
            return true;
    return false;
}

int comparison_pair(struct comparison *comparison, const char *only, struct tally_error *why)
{
    const struct result *a = &comparison->results[SIDE_A];
    const struct result *b = &comparison->results[SIDE_B];
    struct event_list list = { 0 };
    struct pairing pairing = { .comparison = comparison, .only = only ? &list : NULL };
    int status = only ? event_list_parse(&list, only, why) : 0;
    check_machines(&pairing, a, b);
    check_virtual_machines(&pairing, a->conditions.machine, b->conditions.machine);
    add_scopes(&pairing, &a->whole, &b->whole);
    for (size_t i = 0; i < a->regions.count; i++) {
        const struct scope *other = result_find_region(b, a->regions.items[i].name);
        add_scopes(&pairing, &a->regions.items[i], other ? other : &empty);
    }
    for (size_t i = 0; i < b->regions.count; i++)
        if (!result_find_region(a, b->regions.items[i].name))
            add_scopes(&pairing, &empty, &b->regions.items[i]);
    if (status == 0 && comparison->arena.exhausted)
        status = fail_memory(why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++)
        if (!has_row(comparison, list.events.items[i].label))
            status =
                fail(why, TALLY_E_NOT_FOUND, "neither result holds %s", list.events.items[i].label);
    event_list_free(&list);
    return status;
}
