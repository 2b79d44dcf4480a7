/* Sheets as JSON and CSV. */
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

static void write_rows(const struct report *report, const struct sheet *sheet,
                       struct data_writer *data)
{
    for (size_t row = 0, first = 0;
         (row = next_row(report, sheet, row, &first)) < sheet_row_count(sheet); row++) {
        data_begin_object(data, NULL);
        for (size_t i = 0; i < sheet->columns.count; i++) {
            const struct column *column = &sheet->columns.items[i];
            union cell cell = sheet_row(sheet, row)[i];
            if (data->csv && column->type >= COLUMN_REAL)
                cell.real = round(cell.real * 1e4) / 1e4;
            if (column->roles & COLUMN_SECTION)
                data_text(data, column->name, report_event_name(report, cell.count));
            else
                cell_write(data, column->name, column->type, cell);
        }
        data_end_object(data);
    }
}

int rows_write_json(struct report *report, struct tally_error *why __attribute__((unused)))
{
    struct data_writer json = { .file = report->out->file, .dense = true };
    data_begin_document(&json);
    summary_write_json(report, &json);
    for (size_t i = 0; i < report->sheets.count; i++) {
        data_begin_list(&json, report->sheets.items[i]->name);
        write_rows(report, report->sheets.items[i], &json);
        data_end_list(&json);
    }
    data_end_object(&json);
    return 0;
}

int rows_write_csv(struct report *report, struct tally_error *why __attribute__((unused)))
{
    if (!report->sheets.count)
        return 0;
    const struct sheet *sheet = report->sheets.items[0];
    struct data_writer csv = { .file = report->out->file, .csv = true };
    data_begin_object(&csv, NULL);
    for (size_t i = 0; i < sheet->columns.count; i++)
        data_text(&csv, NULL, sheet->columns.items[i].name);
    data_end_object(&csv);
    write_rows(report, sheet, &csv);
    return 0;
}
