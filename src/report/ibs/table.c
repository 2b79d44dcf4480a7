/* Fills a table as its spec says. */
#include "report/ibs/parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TERMS = 4,
    MOST_PAGES = 1 << 16,
    ROWS_IN_OVERVIEW = 10,
    ROWS_IN_PAGE = 1000,
};

/* Amounts that are added together. */
struct amount_terms {
    size_t count;
    size_t amounts[MOST_TERMS];
    uint64_t whole; /* their sum over the rows of one event */
};

size_t ibs_row_limit(const struct ibs_context *context)
{
    const struct report_opts *opts = context->report->opts;
    if (!context->is_overview || opts->limit)
        return SIZE_MAX;
    return opts->format == REPORT_HTML ? ROWS_IN_PAGE : ROWS_IN_OVERVIEW;
}

struct sheet *ibs_add_sheet(const struct ibs_context *context, const char *name, const char *title,
                            size_t shown, size_t all)
{
    struct report *report = context->report;
    if (shown < all && report->opts->format != REPORT_HTML)
        title = arena_printf(&report->arena, "%s (%s of %s)", title, number_count(shown).text,
                             number_count(all).text);
    return report_add_sheet(report, name, title);
}

static int parse_terms(struct amount_terms *terms, const char *text,
                       const struct tally_ibs *decoder, struct tally_error *why)
{
    static const char *const others[] = { "samples", "timed", "cycles" };
    while (text && *text && terms->count < MOST_TERMS) {
        char name[64];
        size_t length = strcspn(text, "+");
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        text += length + (text[length] == '+');
        size_t *amount = &terms->amounts[terms->count++];
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (strcmp(name, others[i]) == 0)
                *amount = AMOUNT_SAMPLES + i;
        int status = *amount ? 0 : tally_ibs_event_find(decoder, name, amount, why);
        if (status < 0)
            return status;
    }
    return 0;
}

static void append_key(struct key_list *keys, const struct report_key *key)
{
    size_t position = keys_position(keys, key->column.name);
    keys->keys[position == SIZE_MAX ? keys->count++ : position] = key;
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
        keys_parse(&own, spec->own_keys, NULL);
    if (context->report->opts->format == REPORT_HTML && keys_position(&own, "address") != SIZE_MAX)
        keys_parse(&own, "dso,symbol,line,address", NULL);
    if (spec->own_key)
        own.keys[own.count++] = spec->own_key;
    for (size_t i = 0; i < own.count; i++)
        append_key(&keys, own.keys[i]);
    return keys;
}

static size_t count_measures(const struct table_spec *spec)
{
    size_t count = 0;
    while (spec->measures[count].name)
        count++;
    return count;
}

int table_open(struct ibs_table *table, const struct table_spec *spec,
               const struct ibs_context *context, struct tally_error *why)
{
    size_t count = count_measures(spec);
    *table = (struct ibs_table){ .spec = spec, .sums.groups.keys = keys_of(spec, context) };
    table->terms = arena_alloc(&context->report->arena, 2 * count, sizeof *table->terms);
    struct amount_terms takes = { 0 };
    int status =
        table->terms ? parse_terms(&takes, spec->takes, context->decoder, why) : fail_memory(why);
    for (size_t i = 0; status == 0 && i < takes.count; i++)
        ibs_event_set_add(&table->takes, takes.amounts[i]);

    for (size_t amount = AMOUNT_SAMPLES; amount < AMOUNT_COUNT; amount++)
        sums_keep(&table->sums, amount);
    for (size_t i = 0; status == 0 && i < 2 * count; i++) {
        const struct ibs_column *measure = &spec->measures[i / 2];
        table->counts_pages |= measure->kind == MEASURE_PAGES;
        table->sums.keeps_latencies |= measure->kind == MEASURE_PERCENTILE;
        struct amount_terms *terms = &table->terms[i];
        if (measure->kind != MEASURE_PERCENTILE)
            status = parse_terms(terms, i % 2 ? measure->per : measure->of, context->decoder, why);
        for (size_t k = 0; status == 0 && k < terms->count; k++)
            sums_keep(&table->sums, terms->amounts[k]);
    }
    bool has_function = keys_position(&table->sums.groups.keys, "symbol") != SIZE_MAX;
    table->sums.ledger = ledger_open(context->report, table->sums.groups.width,
                                     (has_function ? 0U : LEDGER_BY_FUNCTION) |
                                         (table->sums.keeps_latencies ? LEDGER_BY_LATENCY : 0U));
    return status;
}

static void count_page(struct ibs_table *table, struct report *report, size_t group,
                       const struct tally_sample *sample)
{
    const struct tally_ibs_sample *ibs = sample->ibs;
    uint64_t address = ibs->kind == TALLY_IBS_OP ? ibs->data_address : ibs->address;
    uint64_t owner = address >> 63 ? 0 : (uint32_t)sample->pid;
    uint64_t page = (address & -(uint64_t)ibs->page_size) ^ hash_word(owner << 32 | group);
    if (map_get(&table->seen_pages, page))
        return;
    table->has_too_many_pages = table->seen_pages.count == MOST_PAGES;
    report->arena.exhausted |= !map_put(&table->seen_pages, page, 1) ||
                               !map_add(&table->pages, group, 1) ||
                               !map_add(&table->bytes, group, ibs->page_size);
}

void table_add(struct ibs_table *table, struct report *report, const struct sample_amounts *counted)
{
    if (!ibs_event_sets_meet(&table->takes, &counted->events))
        return;
    size_t group = sums_add(&table->sums, report, counted);
    if (table->sums.ledger) {
        uint64_t amounts[AMOUNT_COUNT];
        for (size_t i = 0; i < table->sums.groups.width; i++)
            amounts[i] = counted->amounts[table->sums.amounts[i]];
        ledger_add(table->sums.ledger, report, counted->point, group, amounts);
    }
    const struct tally_sample *sample = counted->point->sample;
    if (table->counts_pages && !table->has_too_many_pages && group != INTERN_FAILED &&
        sample->ibs->page_size)
        count_page(table, report, group, sample);
}

static bool is_absent(const struct tally_ibs *decoder, size_t amount)
{
    return amount < AMOUNT_SAMPLES && tally_ibs_event(decoder, amount)->absent;
}

/* ABSENT if the processor has none of the events. */
static uint64_t total_of(const struct ibs_table *table, const struct tally_ibs *decoder,
                         size_t group, const struct amount_terms *terms)
{
    uint64_t total = 0;
    bool known = false;
    for (size_t i = 0; i < terms->count; i++) {
        known |= !is_absent(decoder, terms->amounts[i]);
        total += sums_total(&table->sums, group, terms->amounts[i]);
    }
    return known ? total : ABSENT;
}

/* Before Zen 5, a page walk does not report the page's size, so walks by size are unknown, not 0.
 */
static bool walks_are_known(const struct ibs_table *table, const struct tally_ibs *decoder,
                            size_t group)
{
    const struct key_groups *groups = &table->sums.groups;
    size_t index;
    return key_groups_values(groups, group)[keys_position(&groups->keys, "page_size")] == ABSENT ||
           (tally_ibs_event_find(decoder, "IBS_OP_DTLB_MISS_4K", &index, NULL) == 0 &&
            !is_absent(decoder, index));
}

static void add_cell(const struct ibs_table *table, const struct tally_ibs *decoder, size_t group,
                     size_t index, struct sheet *sheet)
{
    const struct ibs_column *measure = &table->spec->measures[index];
    const struct amount_terms *terms = &table->terms[2 * index];
    uint64_t of = total_of(table, decoder, group, &terms[0]);
    uint64_t per = of == ABSENT ? 0 : total_of(table, decoder, group, &terms[1]);
    uint64_t pages = table->has_too_many_pages ? 0 : map_get(&table->pages, group);
    switch (measure->kind) {
    case MEASURE_SUM:
        sheet_count(sheet, of);
        break;
    case MEASURE_SHARE:
        sheet_percent(sheet, of, terms->whole);
        break;
    case MEASURE_RATE:
        sheet_percent(sheet, of, per == ABSENT ? 0 : per);
        break;
    case MEASURE_MEAN:
        sheet_ratio(sheet, of, per == ABSENT ? 0 : per);
        break;
    case MEASURE_PERCENTILE:
        sheet_count(sheet,
                    sums_percentile(&table->sums, group, (unsigned)strtoul(measure->of, NULL, 10)));
        break;
    case MEASURE_WALKS:
        sheet_count(sheet, walks_are_known(table, decoder, group) ? of : ABSENT);
        break;
    case MEASURE_PAGES:
        sheet_count(sheet, pages ? pages : ABSENT);
        break;
    case MEASURE_MEGABYTES:
        sheet_ratio(sheet, map_get(&table->bytes, group), pages ? 1 << 20 : 0);
        break;
    }
}

static uint32_t bits_of(const struct ibs_totals *sums, const struct amount_terms *terms)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < terms->count; i++)
        bits |= 1U << (sums->places[terms->amounts[i]] - 1);
    return bits;
}

/* The same as add_cell does, for the page. Distinct pages do not add up, and so have no rule. */
static void add_rule(const struct ibs_table *table, size_t index, struct sheet *sheet)
{
    static const enum rule_kind kinds[] = {
        [MEASURE_SUM] = RULE_SUM,   [MEASURE_SHARE] = RULE_SHARE,
        [MEASURE_RATE] = RULE_RATE, [MEASURE_MEAN] = RULE_MEAN,
        [MEASURE_WALKS] = RULE_SUM, [MEASURE_PERCENTILE] = RULE_PERCENTILE,
    };
    const struct ibs_column *measure = &table->spec->measures[index];
    if (measure->kind >= COUNT_OF(kinds))
        return;
    struct column_rule rule = { measure->name, kinds[measure->kind],
                                bits_of(&table->sums, &table->terms[2 * index]),
                                bits_of(&table->sums, &table->terms[2 * index + 1]),
                                strcmp(measure->of, "cycles") == 0 ? "cycles waited" : "samples" };
    if (measure->kind == MEASURE_PERCENTILE) {
        rule.of = bits_of(&table->sums, &(struct amount_terms){ 1, .amounts = { AMOUNT_TIMED } });
        rule.per = (uint32_t)strtoul(measure->of, NULL, 10);
    }
    ledger_add_rule(table->sums.ledger, sheet, rule);
}

static void add_columns(const struct ibs_table *table, struct sheet *sheet)
{
    key_groups_add_columns(&table->sums.groups, sheet);
    for (const struct ibs_column *measure = table->spec->measures; measure->name; measure++) {
        enum column_type type = COLUMN_COUNT;
        if (measure->kind == MEASURE_SHARE || measure->kind == MEASURE_RATE)
            type = COLUMN_PERCENT;
        else if (measure->kind == MEASURE_MEAN || measure->kind == MEASURE_MEGABYTES)
            type = COLUMN_REAL;
        sheet_column(sheet, measure->name, type, measure->is_minor ? COLUMN_DETAIL : 0);
        add_rule(table, (size_t)(measure - table->spec->measures), sheet);
    }
}

static size_t rank_amount(const struct ibs_table *table)
{
    return table->spec->order == ORDER_BY_CYCLES ? AMOUNT_CYCLES : AMOUNT_SAMPLES;
}

/* The rows of one event, or all if the keys do not tell events apart. */
static void add_section(struct ibs_table *table, const struct ibs_context *context,
                        const size_t *order, size_t count, size_t limit, struct sheet *sheet)
{
    size_t measures = count_measures(table->spec);
    double all = 0;
    for (size_t i = 0; i < 2 * measures; i++)
        table->terms[i].whole = 0;
    for (size_t row = 0; row < count; row++) {
        all += (double)sums_total(&table->sums, order[row], rank_amount(table));
        for (size_t i = 0; i < 2 * measures; i += 2)
            table->terms[i].whole +=
                total_of(table, context->decoder, order[row], &table->terms[i]);
    }
    for (size_t row = 0; row < count && row < limit; row++) {
        double size = (double)sums_total(&table->sums, order[row], rank_amount(table));
        if (100 * size < context->report->opts->least_share * all)
            continue;
        ledger_name_row(table->sums.ledger, sheet, order[row]);
        key_groups_add_cells(&table->sums.groups, order[row], sheet);
        for (size_t i = 0; i < measures; i++)
            add_cell(table, context->decoder, order[row], i, sheet);
    }
}

void table_finish(struct ibs_table *table, const struct ibs_context *context)
{
    const struct table_spec *spec = table->spec;
    struct report *report = context->report;
    const struct key_groups *groups = &table->sums.groups;
    size_t count = key_groups_count(groups);
    bool is_ranking = spec->order == ORDER_BY_CYCLES || spec->default_keys;
    size_t limit = is_ranking ? ibs_row_limit(context) : SIZE_MAX;
    size_t *order =
        sums_order(&table->sums, report, rank_amount(table), spec->order == ORDER_BY_KEYS);
    struct sheet *sheet = ibs_add_sheet(context, spec->name, spec->title, limit, count);
    if (!order || !sheet)
        return;
    add_columns(table, sheet);
    for (size_t first = 0, end; first < count; first = end) {
        end = key_groups_event_end(groups, order, first);
        add_section(table, context, order + first, end - first, limit, sheet);
    }
    if (table->has_too_many_pages)
        warnings_add(&report->notes, "the samples touch more than %s pages, which are not counted",
                     number_count(MOST_PAGES).text);
}

void table_free(struct ibs_table *table)
{
    sums_free(&table->sums);
    map_free(&table->seen_pages);
    map_free(&table->pages);
    map_free(&table->bytes);
}
