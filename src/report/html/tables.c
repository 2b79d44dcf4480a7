#include "report/html/tables.h"

#include "report/html/document.h"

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

/* The lists of a series. Those of its amounts follow. */
enum entry_field {
    FIELD_SLICE,
    FIELD_ROW,
    FIELD_TRACK,
    FIELD_FUNCTION,
    FIELD_LATENCY,
    FIELD_AMOUNTS
};

static uint64_t field_of(const struct series_entry *entry, size_t field)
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
static void write_field(struct data_writer *json, const char *name, const struct series *series,
                        size_t field)
{
    size_t count = series_count(series), zeros = 0;
    while (zeros < count && !field_of(series_at(series, zeros), field))
        zeros++;
    data_begin_list(json, name);
    for (uint64_t i = 0, before = 0; zeros < count && i < count; i++) {
        uint64_t value = field_of(series_at(series, i), field);
        if (field > FIELD_AMOUNTS && !(series->traits & SERIES_ALL_DIGITS))
            value = rounded(value);
        if (value > INT64_MAX)
            data_count(json, NULL, value);
        else
            document_number(json, (int64_t)value - (int64_t)before);
        before = field <= FIELD_ROW ? value : 0;
    }
    data_end_list(json);
}

static bool is_shown(const struct column *column)
{
    return !(column->roles & COLUMN_DETAIL);
}

size_t page_series_numbers(const struct series *series)
{
    uint32_t amounts = ~series->unused & ((1U << series->width) - 1);
    return series_count(series) * (size_t)(FIELD_TRACK + 1 + __builtin_popcount(amounts));
}

void page_series_write(struct data_writer *json, const char *name, const struct series *series)
{
    static const char *const names[FIELD_AMOUNTS] = { "slice_steps", "row_steps", "tracks",
                                                      "functions", "latencies" };
    data_begin_object(json, name);
    data_count(json, "count", series_count(series));
    data_flag(json, "keeps_empty_rows", series->traits & SERIES_KEEPS_EMPTY_ROWS);
    for (size_t field = 0; field < FIELD_AMOUNTS; field++)
        write_field(json, names[field], series, field);
    data_begin_list(json, "amounts");
    for (size_t i = 0; i < series->width; i++)
        if (!(series->unused >> i & 1))
            write_field(json, NULL, series, FIELD_AMOUNTS + i);
        else
            data_texts(json, NULL, NULL, 0);
    data_end_list(json);
    data_end_object(json);
}

/* Whether the script can compute the column's cells again. */
static bool has_rule(const struct sheet *sheet, const struct column *column)
{
    return sheet->series && column->of && (column->per || column->rule < RULE_RATE) &&
           column->rule != RULE_OTHER;
}

void page_table_prepare(struct sheet *sheet, size_t limit)
{
    sheet_cut(sheet, limit ? limit : MOST_ROWS);
    if (!sheet->series)
        return;
    series_renumber(sheet->series, sheet->pool, sheet->row_ids.items, sheet->row_ids.count);
    uint32_t needed = 1;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct column *column = &sheet->columns.items[i];
        if (is_shown(column) && column->rule != RULE_FIXED)
            needed |= column->of | (column->type >= COLUMN_REAL ? column->per : 0);
    }
    sheet->series->unused = ~needed;
}

static void write_column(struct data_writer *json, const struct sheet *sheet,
                         const struct column *column)
{
    static const char *const types[] = { "text", "count", "id", "hex", "flag", "real", "percent" };
    static const char *const kinds[] = { NULL,    "sum",  "most", "fixed",
                                         "share", "rate", "mean", "percentile" };
    data_begin_object(json, NULL);
    data_text(json, "name", column->name);
    data_text(json, "type", types[column->type]);
    data_flag(json, "key", column->roles & COLUMN_KEY);
    if (has_rule(sheet, column)) {
        data_begin_object(json, "rule");
        data_text(json, "kind", kinds[column->rule]);
        data_count(json, "of", column->of);
        data_count(json, "per", column->per);
        data_text(json, "whole", column->whole);
        data_end_object(json);
    }
    data_end_object(json);
}

static void write_table(struct data_writer *json, const struct sheet *sheet)
{
    const struct column *columns = sheet->columns.items;
    data_begin_object(json, NULL);
    data_text(json, "title", sheet->title ? sheet->title : sheet->name);
    data_begin_list(json, "columns");
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (is_shown(&columns[i]))
            write_column(json, sheet, &columns[i]);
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
    if (sheet->series)
        page_series_write(json, "series", sheet->series);
    data_end_object(json);
}

void page_tables_write(struct data_writer *json, const struct report *report)
{
    data_begin_list(json, "tables");
    for (size_t i = 0; i < report->sheets.count; i++)
        if (sheet_row_count(report->sheets.items[i]))
            write_table(json, report->sheets.items[i]);
    data_end_list(json);
}
