/* Sheets for programs: JSON and CSV. */
#include "output/csv.h"
#include "report/view.h"

#include <math.h>

typedef void row_writer(struct report *report, const struct sheet *sheet, const union cell *cells,
                        void *context);

static void each_row(struct report *report, const struct sheet *sheet, row_writer *write,
                     void *context)
{
    size_t limit = report->opts->limit ? report->opts->limit : SIZE_MAX;
    for (size_t first = 0, end; first < sheet_row_count(sheet); first = end) {
        end = sheet_section_end(sheet, first);
        for (size_t row = first; row < end && row - first < limit; row++)
            write(report, sheet, sheet_row(sheet, row), context);
    }
}

/* An event is written as its name. */
static enum column_type resolve(const struct report *report, const struct column *column,
                                union cell *cell)
{
    if (!(column->roles & COLUMN_SECTION))
        return column->type;
    cell->text = report_event_name(report, cell->count);
    return COLUMN_TEXT;
}

static void dump(struct report *report, json_t *value)
{
    FILE *file = report->out->file;
    if (json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) < 0 && !ferror(file))
        report->arena.exhausted = true;
}

static void write_json_row(struct report *report, const struct sheet *sheet,
                           const union cell *cells, void *context)
{
    const char **separator = context;
    json_t *row = json_object();
    for (size_t i = 0; i < sheet->columns.count; i++) {
        union cell cell = cells[i];
        enum column_type type = resolve(report, &sheet->columns.items[i], &cell);
        json_put(&row, sheet->columns.items[i].name, cell_json(type, cell));
    }
    fputs(*separator, report->out->file);
    *separator = ",\n    ";
    dump(report, row);
    json_decref(row);
}

/* A row at a time, since a tree can have millions, and a whole document takes a kilobyte for each.
 */
int rows_write_json(struct report *report, struct tally_error *why)
{
    FILE *file = report->out->file;
    json_t *summary = summary_json(report), *value;
    if (!summary)
        return fail_memory(why);
    fprintf(file, "{\n  \"version\": %d", JSON_FORMAT_VERSION);
    const char *key;
    json_object_foreach(summary, key, value)
    {
        fprintf(file, ",\n  \"%s\": ", key);
        dump(report, value);
    }
    json_decref(summary);
    for (size_t i = 0; i < report->sheets.count; i++) {
        const char *separator = "\n    ";
        fprintf(file, ",\n  \"%s\": [", report->sheets.items[i]->name);
        each_row(report, report->sheets.items[i], write_json_row, &separator);
        fputs("\n  ]", file);
    }
    fputs("\n}\n", file);
    return 0;
}

static void write_csv_row(struct report *report, const struct sheet *sheet, const union cell *cells,
                          void *context)
{
    struct csv *csv = context;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        struct number room;
        union cell cell = cells[i];
        enum column_type type = resolve(report, &sheet->columns.items[i], &cell);
        if (type >= COLUMN_REAL)
            csv_real(csv, round(cell.real * 1e4) / 1e4);
        else
            csv_text(csv, cell_text(type == COLUMN_COUNT ? COLUMN_ID : type, cell, &room));
    }
    csv_end_row(csv);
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
    each_row(report, sheet, write_csv_row, &csv);
    return 0;
}
