#include "report/model/totals.h"

#include <stdlib.h>

void totals_keep_series(struct group_totals *totals, struct report *report, unsigned traits)
{
    traits |= keys_have(&totals->groups.keys, "symbol") ? 0U : SERIES_BY_FUNCTION;
    if ((totals->series = series_open(report, totals->width, traits)))
        totals->series->maxima = totals->maxima;
}

size_t totals_add(struct group_totals *totals, struct report *report,
                  const struct sample_point *point, const uint64_t *amounts)
{
    size_t group = key_groups_find(&totals->groups, report, point);
    if (totals->amounts.count == group * totals->width)
        pool_item(report->pool, &totals->amounts, (group + 1) * totals->width - 1);
    amounts_add(totals_of(totals, group), amounts, totals->width, totals->maxima);
    series_add(totals->series, report, point, group, amounts);
    return group;
}

struct group_ranking {
    const struct group_totals *totals;
    struct row_choice choice;
};

static int by_rank(const void *left, const void *right, void *context)
{
    const struct group_ranking *ranking = context;
    const struct group_totals *totals = ranking->totals;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order =
        compare_counts(key_groups_event(&totals->groups, a), key_groups_event(&totals->groups, b));
    const size_t amounts[] = { ranking->choice.rank, 0 };
    for (size_t i = 0; !order && !ranking->choice.by_keys && i < COUNT_OF(amounts); i++)
        order = compare_counts(totals_of(totals, b)[amounts[i]], totals_of(totals, a)[amounts[i]]);
    return order ? order : key_groups_compare(&totals->groups, a, b);
}

size_t *totals_order(const struct group_totals *totals, struct report *report,
                     struct row_choice choice)
{
    size_t count = key_groups_count(&totals->groups);
    size_t *order = pool_alloc(report->pool, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_rank, &(struct group_ranking){ totals, choice });
    return order;
}

struct sheet *totals_add_sheet(const struct group_totals *totals, struct report *report,
                               const char *name, const char *title)
{
    struct sheet *sheet = report_add_sheet(report, name, title);
    sheet->series = totals->series;
    key_groups_add_columns(&totals->groups, sheet);
    return sheet;
}

void totals_add_rows(const struct group_totals *totals, struct report *report, struct sheet *sheet,
                     struct row_choice choice)
{
    const struct key_groups *groups = &totals->groups;
    const size_t *order = totals_order(totals, report, choice);
    for (size_t first = 0, end = 0, count = key_groups_count(groups); first < count; first = end) {
        uint64_t event = key_groups_event(groups, order[first]);
        uint64_t *wholes = pool_alloc(report->pool, totals->width, sizeof *wholes);
        for (; end < count && key_groups_event(groups, order[end]) == event; end++)
            amounts_add(wholes, totals_of(totals, order[end]), totals->width, 0);
        if (choice.is_part_of_event)
            wholes[choice.rank] = report_total(report, event).period;
        size_t rank = wholes[choice.rank] ? choice.rank : 0;
        for (size_t i = first; i < end && (!choice.limit || i - first < choice.limit); i++) {
            const uint64_t *amounts = totals_of(totals, order[i]);
            if (100 * (double)amounts[rank] < report->opts->least_share * (double)wholes[rank])
                continue;
            sheet_name_row(sheet, order[i]);
            key_groups_add_cells(groups, order[i], sheet);
            sheet_apply_rules(sheet, amounts, wholes);
        }
    }
}
