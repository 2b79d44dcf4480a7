#include "report/html/tables.h"

#include "report/html/document.h"

#include <string.h>

enum {
    MOST_ROWS = 5000
};

void page_keys_write(struct data_writer *json, const struct key_groups *grouping, size_t group)
{
    data_begin_object(json, NULL);
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct report_key *key = grouping->keys.keys[i];
        if (!(key->column.roles & COLUMN_DETAIL))
            cell_write(json, key->column.name, key->column.type,
                       key_cell(key, key_groups_values(grouping, group)[i]));
    }
    data_end_object(json);
}

void page_ledger_renumber(struct ledger *ledger, struct report *report)
{
    uint32_t *places = arena_alloc(&report->arena, ledger->rows.count + 1, sizeof *places);
    if (!places)
        return;
    for (size_t i = 0; i < ledger->row_ids.count; i++)
        places[map_get(&ledger->rows, ledger->row_ids.items[i])] = (uint32_t)i + 1;
    for (size_t i = 0; i < ledger_count(ledger); i++) {
        uint32_t place = places[ledger_at(ledger, i)->row + 1];
        ledger_at(ledger, i)->row = place ? place - 1 : (uint32_t)ledger->row_ids.count;
    }
}

/* The lists of a ledger. Those of its amounts follow. */
enum entry_field {
    FIELD_SLICE,
    FIELD_ROW,
    FIELD_TRACK,
    FIELD_FUNCTION,
    FIELD_LATENCY,
    FIELD_AMOUNTS
};

static uint64_t field_of(const struct ledger_entry *entry, size_t field)
{
    if (field >= FIELD_AMOUNTS)
        return entry->amounts[field - FIELD_AMOUNTS];
    const uint64_t fields[] = { entry->slice, entry->row, entry->track, entry->function,
                                entry->latency };
    return fields[field];
}

static uint64_t rounded(uint64_t value)
{
    uint64_t unit = 1;
    while (value / unit >= 1000)
        unit *= 10;
    return value > INT64_MAX ? value : (value + unit / 2) / unit * unit;
}

/* Slices and rows mostly rise, and are written as steps, which deflate better. A list of zeros is
 * left empty. */
static void write_field(struct data_writer *json, const char *name, const struct ledger *ledger,
                        size_t field)
{
    size_t count = ledger_count(ledger), zeros = 0;
    while (zeros < count && !field_of(ledger_at(ledger, zeros), field))
        zeros++;
    data_begin_list(json, name);
    for (uint64_t i = 0, before = 0; zeros < count && i < count; i++) {
        uint64_t value = field_of(ledger_at(ledger, i), field);
        if (field > FIELD_AMOUNTS && !(ledger->traits & LEDGER_ALL_DIGITS))
            value = rounded(value);
        if (value > INT64_MAX)
            data_count(json, NULL, value);
        else
            document_number(json, (int64_t)value - (int64_t)before);
        before = field <= FIELD_ROW ? value : 0;
    }
    data_end_list(json);
}

static const struct column_rule *rule_of(const struct ledger *ledger, const struct column *column)
{
    for (size_t i = 0; ledger && i < ledger->rules.count; i++)
        if (strcmp(ledger->rules.items[i].column, column->name) == 0)
            return &ledger->rules.items[i];
    return NULL;
}

static bool is_shown(const struct column *column)
{
    return !(column->roles & COLUMN_DETAIL);
}

/* Bits for the amounts that the script has a use for. */
static uint32_t needed_amounts(const struct ledger *ledger)
{
    uint32_t needed = ledger->sheet ? 1 : UINT32_MAX;
    for (size_t i = 0; ledger->sheet && i < ledger->sheet->columns.count; i++) {
        const struct column *column = &ledger->sheet->columns.items[i];
        const struct column_rule *rule = is_shown(column) ? rule_of(ledger, column) : NULL;
        if (rule)
            needed |= rule->of | (rule->kind == RULE_PERCENTILE ? 0 : rule->per);
    }
    return needed;
}

size_t page_ledger_numbers(const struct ledger *ledger)
{
    uint32_t amounts = needed_amounts(ledger) & ((1U << ledger->width) - 1);
    return ledger_count(ledger) * (size_t)(FIELD_TRACK + 1 + __builtin_popcount(amounts));
}

void page_ledger_write(struct data_writer *json, const char *name, const struct ledger *ledger)
{
    static const char *const names[FIELD_AMOUNTS] = { "slice_steps", "row_steps", "tracks",
                                                      "functions", "latencies" };
    data_begin_object(json, name);
    data_count(json, "count", ledger_count(ledger));
    data_flag(json, "keeps_empty_rows", ledger->traits & LEDGER_KEEPS_EMPTY_ROWS);
    for (size_t field = 0; field < FIELD_AMOUNTS; field++)
        write_field(json, names[field], ledger, field);
    data_begin_list(json, "amounts");
    for (size_t i = 0; i < ledger->width; i++)
        if (needed_amounts(ledger) >> i & 1)
            write_field(json, NULL, ledger, FIELD_AMOUNTS + i);
        else
            data_texts(json, NULL, NULL, 0);
    data_end_list(json);
    data_end_object(json);
}

static struct ledger *ledger_of(const struct report *report, const struct sheet *sheet)
{
    for (size_t i = 0; i < report->timeline->ledgers.count; i++)
        if (report->timeline->ledgers.items[i]->sheet == sheet)
            return report->timeline->ledgers.items[i];
    return NULL;
}

static void cut_sheet(struct sheet *sheet, struct ledger *ledger, size_t limit)
{
    size_t kept = 0, width = sheet->columns.count;
    for (size_t first = 0, end; first < sheet_row_count(sheet); first = end) {
        end = sheet_section_end(sheet, first);
        for (size_t row = first; row < end && row - first < limit; row++, kept++) {
            memmove(sheet->cells.items + kept * width, sheet_row(sheet, row),
                    width * sizeof(union cell));
            if (ledger)
                ledger->row_ids.items[kept] = ledger->row_ids.items[row];
        }
    }
    sheet->cells.count = kept * width;
    if (ledger)
        ledger->row_ids.count = kept;
}

void page_tables_cut(struct report *report)
{
    for (size_t i = 0; i < report->sheets.count; i++)
        cut_sheet(report->sheets.items[i], ledger_of(report, report->sheets.items[i]),
                  report->opts->limit ? report->opts->limit : MOST_ROWS);
}

static void write_column(struct data_writer *json, const struct column *column,
                         const struct column_rule *rule)
{
    static const char *const types[] = { "text", "count", "id", "hex", "flag", "real", "percent" };
    static const char *const kinds[] = { "fixed", "sum",  "most",      "share",
                                         "rate",  "mean", "percentile" };
    data_begin_object(json, NULL);
    data_text(json, "name", column->name);
    data_text(json, "type", types[column->type]);
    data_flag(json, "key", column->roles & COLUMN_KEY);
    if (rule) {
        data_begin_object(json, "rule");
        data_text(json, "kind", kinds[rule->kind]);
        data_count(json, "of", rule->of);
        data_count(json, "per", rule->per);
        data_text(json, "whole", rule->whole);
        data_end_object(json);
    }
    data_end_object(json);
}

static void write_table(struct data_writer *json, const struct sheet *sheet,
                        const struct ledger *ledger)
{
    const struct column *columns = sheet->columns.items;
    data_begin_object(json, NULL);
    data_text(json, "title", sheet->title ? sheet->title : sheet->name);
    data_begin_list(json, "columns");
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (is_shown(&columns[i]))
            write_column(json, &columns[i], rule_of(ledger, &columns[i]));
    data_end_list(json);
    data_begin_list(json, "rows");
    for (size_t row = 0; row < sheet_row_count(sheet); row++) {
        data_begin_list(json, NULL);
        for (size_t i = 0; i < sheet->columns.count; i++)
            if (is_shown(&columns[i]))
                cell_write(json, NULL, columns[i].type, sheet_row(sheet, row)[i]);
        data_end_list(json);
    }
    data_end_list(json);
    if (ledger)
        page_ledger_write(json, "ledger", ledger);
    data_end_object(json);
}

void page_tables_write(struct data_writer *json, const struct report *report)
{
    data_begin_list(json, "tables");
    for (size_t i = 0; i < report->sheets.count; i++)
        if (sheet_row_count(report->sheets.items[i]))
            write_table(json, report->sheets.items[i], ledger_of(report, report->sheets.items[i]));
    data_end_list(json);
}
