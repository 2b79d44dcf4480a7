/* Sheets as JSON and CSV. */
#include "report/formats/formats.h"

#include <math.h>

static void write_rows(const struct report *report, struct sheet *sheet, struct data_writer *data)
{
    if (report->opts->limit)
        sheet_cut(sheet, report->opts->limit);
    for (size_t row = 0; row < sheet_row_count(sheet); row++) {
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

/* CSV holds the first sheet alone. */
void rows_write(struct report *report)
{
    bool as_csv = report->opts->format == REPORT_CSV;
    struct data_writer data = { .file = report->out->file, .csv = as_csv, .dense = !as_csv };
    if (as_csv && report->sheets.count) {
        struct sheet *sheet = report->sheets.items[0];
        data_begin_object(&data, NULL);
        for (size_t i = 0; i < sheet->columns.count; i++)
            data_text(&data, NULL, sheet->columns.items[i].name);
        data_end_object(&data);
        write_rows(report, sheet, &data);
    } else if (!as_csv) {
        data_begin_document(&data);
        summary_write_json(report, &data);
        for (size_t i = 0; i < report->sheets.count; i++) {
            data_begin_list(&data, report->sheets.items[i]->name);
            write_rows(report, report->sheets.items[i], &data);
            data_end_list(&data);
        }
        data_end_object(&data);
    }
}
