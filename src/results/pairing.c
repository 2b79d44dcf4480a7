/* The rows of a comparison between two saved results. */
#include "results/comparison.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "results/combine.h"

#include <math.h>
#include <string.h>

static const struct region_sheet empty;

struct pairing {
    struct comparison *comparison;
    const struct event_list *only; /* NULL for all */
};

static const char *name_of(const struct difference *row)
{
    return row->sides[row->sides[SIDE_A].reading.name ? SIDE_A : SIDE_B].reading.name;
}

static bool is_wanted(const struct pairing *pairing, const char *name)
{
    for (size_t i = 0; pairing->only && i < pairing->only->events.count; i++)
        if (text_equal(pairing->only->events.items[i].name, name))
            return true;
    return !pairing->only;
}

static void add_row(const struct pairing *pairing, const char *region, const struct measure *a,
                    const struct measure *b)
{
    static const struct measure absent = { .reading = { .value = NAN, .unit = "" } };
    struct difference row = { region, { a ? *a : absent, b ? *b : absent }, .level_share = 1 };
    struct comparison *comparison = pairing->comparison;
    if (is_wanted(pairing, name_of(&row)))
        comparison->arena.exhausted |= !array_push(&comparison->rows, row);
}

static void add_sheets(const struct pairing *pairing, const char *region,
                       const struct region_sheet *a, const struct region_sheet *b)
{
    for (size_t i = 0; i < a->count; i++)
        add_row(pairing, region, &a->measures[i], sheet_find(b, &a->measures[i], i));
    for (size_t i = 0; i < b->count; i++)
        if (!sheet_find(a, &b->measures[i], i))
            add_row(pairing, region, NULL, &b->measures[i]);
}

static const struct region_sheet *sheet_of(const struct region_results *results, const char *name)
{
    size_t number = intern_find(&results->names, name, strlen(name));
    return number < results->regions.count ? &results->regions.items[number].total : &empty;
}

static void add_all(const struct pairing *pairing, const struct saved saved[SIDES])
{
    const struct region_results *a = &saved[SIDE_A].results;
    const struct region_results *b = &saved[SIDE_B].results;
    add_sheets(pairing, NULL, &saved[SIDE_A].whole, &saved[SIDE_B].whole);
    for (size_t i = 0; i < a->regions.count; i++) {
        const struct region *region = &a->regions.items[i];
        add_sheets(pairing, region->name, &region->total, sheet_of(b, region->name));
    }
    for (size_t i = 0; i < b->regions.count; i++)
        if (sheet_of(a, b->regions.items[i].name) == &empty)
            add_sheets(pairing, b->regions.items[i].name, &empty, &b->regions.items[i].total);
}

static bool has_row(const struct comparison *comparison, const char *name)
{
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (text_equal(name_of(&comparison->rows.items[i]), name))
            return true;
    return false;
}

int comparison_add_saved(struct comparison *comparison, const struct saved saved[SIDES],
                         const char *only, struct tally_error *why)
{
    struct event_list list = { 0 };
    int status = only ? event_list_parse(&list, only, why) : 0;
    if (status == 0)
        add_all(&(struct pairing){ comparison, only ? &list : NULL }, saved);
    if (status == 0 && comparison->arena.exhausted)
        status = fail_memory(why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++)
        if (!has_row(comparison, list.events.items[i].name))
            status =
                fail(why, TALLY_E_NOT_FOUND, "neither result holds %s", list.events.items[i].name);
    event_list_free(&list);
    return status;
}
