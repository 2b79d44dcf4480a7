/* Fills a table as its spec says. */
#include "report/ibs/parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PAGES = 1 << 16,
    ROWS_IN_OVERVIEW = 10,
    ROWS_IN_PAGE = 1000,
    /* The hardware's latencies have 16 bits, so counting each value gives exact percentiles in
     * bounded memory. */
    LATENCY_BITS = 16,
};

size_t sums_keep(struct ibs_totals *sums, size_t amount)
{
    if (!sums->places[amount]) {
        sums->amounts[sums->totals.width++] = (uint8_t)amount;
        sums->places[amount] = (uint8_t)sums->totals.width;
    }
    return sums->places[amount] - 1U;
}

size_t sums_add(struct ibs_totals *sums, struct report *report,
                const struct sample_amounts *counted)
{
    uint64_t amounts[AMOUNT_COUNT];
    for (size_t i = 0; i < sums->totals.width; i++)
        amounts[i] = counted->amounts[sums->amounts[i]];
    return totals_add(&sums->totals, report, counted->point, amounts);
}

uint64_t sums_total(const struct ibs_totals *sums, size_t group, size_t amount)
{
    return totals_of(&sums->totals, group)[sums->places[amount] - 1];
}

size_t ibs_row_limit(const struct ibs_context *context)
{
    const struct report_opts *opts = context->report->opts;
    if (!context->is_overview || opts->limit)
        return SIZE_MAX;
    return opts->format == REPORT_HTML ? ROWS_IN_PAGE : ROWS_IN_OVERVIEW;
}

bool ibs_has_event(const struct ibs_context *context, const char *name)
{
    size_t index;
    return tally_ibs_event_find(context->decoder, name, &index, NULL) == 0 &&
           !tally_ibs_event(context->decoder, index)->absent;
}

/* Takes the first of a spec's names with + between them. */
static size_t take_amount(const char **terms, const struct tally_ibs *decoder)
{
    struct words name = words_of("%.*s", (int)strcspn(*terms, "+"), *terms);
    *terms += name.length + ((*terms)[name.length] == '+');
    size_t amount = AMOUNT_SAMPLES + (size_t)list_find("samples,timed,cycles", name.text);
    if (amount < AMOUNT_SAMPLES)
        tally_ibs_event_find(decoder, name.text, &amount, NULL);
    return amount;
}

/* Keeps the amounts of such names. Returns bits for the places of those that the processor has. */
static uint32_t keep_terms(struct ibs_totals *sums, const char *terms,
                           const struct tally_ibs *decoder)
{
    uint32_t bits = 0;
    while (terms && *terms) {
        size_t amount = take_amount(&terms, decoder), place = sums_keep(sums, amount);
        if (amount >= AMOUNT_SAMPLES || !tally_ibs_event(decoder, amount)->absent)
            bits |= 1U << place;
    }
    return bits;
}

/* In the overview, --by would make the small tables too long to read. */
static struct key_list keys_of(const struct table_spec *spec, const struct ibs_context *context)
{
    struct key_list keys = { 0 }, own = { 0 };
    if (spec->default_keys)
        keys = keys_or(context->report, spec->default_keys);
    else if (!context->is_overview)
        keys = context->report->keys;
    if (spec->own_keys)
        own = keys_named(spec->own_keys);
    if (context->report->opts->format == REPORT_HTML && keys_have(&own, "address"))
        own = keys_named("dso,symbol,line,address");
    if (spec->own_key)
        own.keys[own.count++] = spec->own_key;
    for (size_t i = 0; i < own.count; i++) {
        size_t position = keys_position(&keys, own.keys[i]->column.name);
        keys.keys[position == SIZE_MAX ? keys.count++ : position] = own.keys[i];
    }
    return keys;
}

void table_open(struct ibs_table *table, const struct table_spec *spec,
                const struct ibs_context *context)
{
    *table = (struct ibs_table){ .spec = spec, .sums.totals.groups.keys = keys_of(spec, context) };
    for (const char *terms = spec->takes; *terms;)
        ibs_event_set_add(&table->takes, take_amount(&terms, context->decoder));
    keep_terms(&table->sums, "samples+timed+cycles", context->decoder);
    for (const struct ibs_column *measure = spec->measures; measure->name; measure++) {
        table->counts_pages |= measure->kind == MEASURE_PAGES;
        table->keeps_latencies |= measure->kind == MEASURE_PERCENTILE;
        if (measure->kind != MEASURE_PERCENTILE)
            keep_terms(&table->sums, measure->of, context->decoder);
        keep_terms(&table->sums, measure->per, context->decoder);
    }
    totals_keep_series(&table->sums.totals, context->report,
                       table->keeps_latencies ? SERIES_BY_LATENCY : 0);
}

static void count_page(struct ibs_table *table, struct pool *pool, size_t group,
                       const struct tally_sample *sample)
{
    const struct tally_ibs_sample *ibs = sample->ibs;
    uint64_t address = ibs->kind == TALLY_IBS_OP ? ibs->data_address : ibs->address;
    uint64_t owner = address >> 63 ? 0 : (uint32_t)sample->pid;
    uint64_t page = (address & -(uint64_t)ibs->page_size) ^ hash_word(owner << 32 | group);
    if (map_get(&table->seen_pages, page))
        return;
    table->has_too_many_pages = table->seen_pages.count == MOST_PAGES;
    pool_put(pool, &table->seen_pages, page, 1);
    pool_add(pool, &table->pages, group, 1);
    pool_add(pool, &table->bytes, group, ibs->page_size);
}

void table_add(struct ibs_table *table, struct report *report, const struct sample_amounts *counted)
{
    if (!ibs_event_sets_meet(&table->takes, &counted->events))
        return;
    size_t group = sums_add(&table->sums, report, counted);
    if (table->keeps_latencies && counted->amounts[AMOUNT_TIMED])
        pool_add(report->pool, &table->latencies,
                 (uint64_t)group << LATENCY_BITS | counted->amounts[AMOUNT_CYCLES], 1);
    const struct tally_sample *sample = counted->point->sample;
    if (table->counts_pages && !table->has_too_many_pages && sample->ibs->page_size)
        count_page(table, report->pool, group, sample);
}

static int by_key(const void *left, const void *right)
{
    return compare_counts(((const struct map_slot *)left)->key,
                          ((const struct map_slot *)right)->key);
}

/* Sorts the map of latencies in place. Returns where each group's start, the shortest first. */
static const struct map_slot **sort_latencies(struct ibs_table *table, struct pool *pool)
{
    const struct map_slot **firsts =
        pool_alloc(pool, key_groups_count(&table->sums.totals.groups), sizeof(void *));
    struct map_slot *slots = table->latencies.slots;
    size_t count = 0;
    for (size_t i = 0; i < table->latencies.capacity; i++)
        if (slots[i].value)
            slots[count++] = slots[i];
    if (count)
        qsort(slots, count, sizeof *slots, by_key);
    while (count--)
        firsts[slots[count].key >> LATENCY_BITS] = &slots[count];
    return firsts;
}

static uint64_t percentile_of(const struct map_slot *latencies, uint64_t count, uint32_t percent)
{
    uint64_t rank = (count * percent + 99) / 100;
    if (!rank)
        return ABSENT;
    for (; latencies->value < rank; latencies++)
        rank -= latencies->value;
    return latencies->key % (1 << LATENCY_BITS);
}

static void add_column(struct ibs_table *table, const struct ibs_column *measure,
                       const struct tally_ibs *decoder, struct sheet *sheet)
{
    static const enum column_rule rules[] = {
        [MEASURE_SUM] = RULE_SUM,     [MEASURE_SHARE] = RULE_SHARE,
        [MEASURE_RATE] = RULE_RATE,   [MEASURE_MEAN] = RULE_MEAN,
        [MEASURE_WALKS] = RULE_SUM,   [MEASURE_PERCENTILE] = RULE_PERCENTILE,
        [MEASURE_PAGES] = RULE_OTHER, [MEASURE_MEGABYTES] = RULE_OTHER,
    };
    bool is_percentile = measure->kind == MEASURE_PERCENTILE;
    struct column *column = sheet_rule(
        sheet, measure->name, measure->is_minor ? COLUMN_DETAIL : 0, rules[measure->kind],
        keep_terms(&table->sums, is_percentile ? "timed" : measure->of, decoder),
        is_percentile ? (uint32_t)strtoul(measure->of, NULL, 10)
                      : keep_terms(&table->sums, measure->per, decoder));
    if (measure->kind == MEASURE_SHARE)
        column->whole = strcmp(measure->of, "cycles") == 0 ? "cycles waited" : "samples";
    if (measure->kind == MEASURE_MEGABYTES)
        column->type = COLUMN_REAL;
}

/* The cells that do not follow from sums. */
static void complete_rows(struct ibs_table *table, const struct ibs_context *context,
                          struct sheet *sheet)
{
    const struct key_groups *groups = &table->sums.totals.groups;
    const struct map_slot **latencies = sort_latencies(table, sheet->pool);
    /* Before Zen 5, a page walk does not report the page's size, so walks by size are not known. */
    bool knows_walks = ibs_has_event(context, "IBS_OP_DTLB_MISS_4K");
    for (size_t row = 0; row < sheet->row_ids.count; row++) {
        size_t group = (size_t)sheet->row_ids.items[row], i = groups->keys.count;
        uint64_t pages = table->has_too_many_pages ? 0 : map_get(&table->pages, group);
        for (const struct ibs_column *measure = table->spec->measures; measure->name;
             measure++, i++) {
            union cell *cell = &sheet_row(sheet, row)[i];
            if (measure->kind == MEASURE_PERCENTILE)
                cell->count =
                    percentile_of(latencies[group], sums_total(&table->sums, group, AMOUNT_TIMED),
                                  sheet->columns.items[i].per);
            else if (measure->kind == MEASURE_WALKS && !knows_walks &&
                     key_groups_value(groups, group, "page_size") != ABSENT)
                cell->count = ABSENT;
            else if (measure->kind == MEASURE_PAGES && pages)
                cell->count = pages;
            else if (measure->kind == MEASURE_MEGABYTES && pages)
                cell->real = (double)map_get(&table->bytes, group) / (1 << 20);
        }
    }
}

void table_finish(struct ibs_table *table, const struct ibs_context *context)
{
    const struct table_spec *spec = table->spec;
    struct report *report = context->report;
    struct group_totals *totals = &table->sums.totals;
    bool by_cycles = spec->order == ORDER_BY_CYCLES;
    struct row_choice choice = {
        .rank = sums_keep(&table->sums, by_cycles ? AMOUNT_CYCLES : AMOUNT_SAMPLES),
        .by_keys = spec->order == ORDER_BY_KEYS,
        .limit = by_cycles || spec->default_keys ? ibs_row_limit(context) : SIZE_MAX,
    };
    struct sheet *sheet = totals_add_sheet(
        totals, report, spec->name,
        report_title(report, spec->title, choice.limit, key_groups_count(&totals->groups)));
    for (const struct ibs_column *measure = spec->measures; measure->name; measure++)
        add_column(table, measure, context->decoder, sheet);
    totals_add_rows(totals, report, sheet, choice);
    complete_rows(table, context, sheet);
    if (table->has_too_many_pages)
        report_note(report, "the samples touch more than %s pages, which are not counted",
                    number_count(MOST_PAGES).text);
}
