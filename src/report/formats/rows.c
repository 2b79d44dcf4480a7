/* Sheets as JSON and CSV. */
#include "output/csv.h"
#include "report/formats/formats.h"

#include <math.h>

/* The next row that --limit lets through. *first is the start of its section; begin with both 0. */
static size_t next_row(const struct report *report, const struct sheet *sheet, size_t row,
                       size_t *first)
{
    if (!report->opts->limit || row == sheet_row_count(sheet))
        return row;
    if (sheet_value_of(sheet, row, COLUMN_SECTION) != sheet_value_of(sheet, *first, COLUMN_SECTION))
        *first = row;
    if (row - *first == report->opts->limit)
        *first = row = sheet_section_end(sheet, row);
    return row;
}

/* An event is written as its name. */
static union cell cell_at(const struct report *report, const struct sheet *sheet, size_t row,
                          size_t column, enum column_type *type)
{
    union cell cell = sheet_row(sheet, row)[column];
    bool is_event = sheet->columns.items[column].roles & COLUMN_SECTION;
    *type = is_event ? COLUMN_TEXT : sheet->columns.items[column].type;
    return is_event ? (union cell){ .text = report_event_name(report, cell.count) } : cell;
}

static void write_json_rows(const struct report *report, const struct sheet *sheet,
                            struct json_writer *json)
{
    for (size_t row = 0, first = 0;
         (row = next_row(report, sheet, row, &first)) < sheet_row_count(sheet); row++) {
        json_begin_object(json, NULL);
        for (size_t i = 0; i < sheet->columns.count; i++) {
            enum column_type type;
            union cell cell = cell_at(report, sheet, row, i, &type);
            cell_write_json(json, sheet->columns.items[i].name, type, cell);
        }
        json_end_object(json);
    }
}

int rows_write_json(struct report *report, struct tally_error *why __attribute__((unused)))
{
    struct json_writer json = { .file = report->out->file, .dense = true };
    json_begin_document(&json);
    summary_write_json(report, &json);
    for (size_t i = 0; i < report->sheets.count; i++) {
        json_begin_list(&json, report->sheets.items[i]->name);
        write_json_rows(report, report->sheets.items[i], &json);
        json_end_list(&json);
    }
    json_end_object(&json);
    return 0;
}

int rows_write_csv(struct report *report, struct tally_error *why __attribute__((unused)))
{
    if (!report->sheets.count)
        return 0;
    const struct sheet *sheet = report->sheets.items[0];
    struct csv csv = { .file = report->out->file };
    for (size_t i = 0; i < sheet->columns.count; i++)
        csv_text(&csv, sheet->columns.items[i].name);
    csv_end_row(&csv);
    for (size_t row = 0, first = 0;
         (row = next_row(report, sheet, row, &first)) < sheet_row_count(sheet); row++) {
        for (size_t i = 0; i < sheet->columns.count; i++) {
            struct number room;
            enum column_type type;
            union cell cell = cell_at(report, sheet, row, i, &type);
            if (type >= COLUMN_REAL)
                csv_real(&csv, round(cell.real * 1e4) / 1e4);
            else
                csv_text(&csv, cell_text(type == COLUMN_COUNT ? COLUMN_ID : type, cell, &room));
        }
        csv_end_row(&csv);
    }
    return 0;
}
