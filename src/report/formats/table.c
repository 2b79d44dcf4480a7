/* Sheets as aligned tables. */
#include "output/safe_text.h"
#include "report/formats/formats.h"

#include <inttypes.h>
#include <string.h>

enum {
    ROWS_ON_TERMINAL = 40,
    WIDEST_INNER_TEXT = 60, /* in bytes; only the last column shows longer names whole */
    DEEPEST_INDENT = 40,
};

/* The columns that are shown, measures before keys. */
struct shown_columns {
    const struct sheet *sheet;
    size_t count;
    size_t *sources;
    struct grid_column *columns;
    bool has_sections;
    bool is_tree;
};

/* An exact profile has no samples to show, and its periods are counts. NULL leaves one out. */
static const char *title_of(const struct report *report, const struct column *column)
{
    if (report_is_exact(report) && strstr(column->name, "samples"))
        return NULL;
    if (report_is_exact(report) && strstr(column->name, "period"))
        return strcmp(column->name, "period") == 0 ? "count" : "self count";
    return column->roles & (COLUMN_DETAIL | COLUMN_SECTION) ? NULL : column->name;
}

static void add_columns(struct shown_columns *layout, struct report *report, unsigned key_role)
{
    for (size_t i = 0; i < layout->sheet->columns.count; i++) {
        const struct column *column = &layout->sheet->columns.items[i];
        layout->has_sections |= column->roles & COLUMN_SECTION;
        layout->is_tree |= column->roles & COLUMN_DEPTH;
        const char *name = title_of(report, column);
        if ((column->roles & COLUMN_KEY) != key_role || column->type == COLUMN_FLAG || !name)
            continue;
        char *title = pool_strdup(report->pool, name);
        for (char *gap = title; (gap = strchr(gap, '_'));)
            *gap = ' ';
        bool is_address = key_role && column->type == COLUMN_HEX;
        layout->sources[layout->count] = i;
        layout->columns[layout->count++] =
            (struct grid_column){ title, column->type != COLUMN_TEXT && !is_address };
    }
}

static const char *flag_of(const struct sheet *sheet, size_t row)
{
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (sheet->columns.items[i].type == COLUMN_FLAG && sheet_row(sheet, row)[i].count == 1)
            return sheet->columns.items[i].name;
    return NULL;
}

static void add_last_cell(struct grid *grid, const struct sheet *sheet, size_t row,
                          enum style style, const char *text)
{
    uint64_t depth = sheet_value_of(sheet, row, COLUMN_DEPTH);
    const char *flag = flag_of(sheet, row);
    char deeper[32] = "";
    if (depth > DEEPEST_INDENT)
        snprintf(deeper, sizeof deeper, "[%" PRIu64 "] ", depth);
    grid_format(grid, style, "%*s%s%s%s%s%s",
                2 * (depth < DEEPEST_INDENT ? (int)depth : DEEPEST_INDENT), "", deeper, text,
                flag ? " (" : "", flag ? flag : "", flag ? ")" : "");
}

static void add_row(struct grid *grid, const struct shown_columns *layout, size_t row)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct column *column = &layout->sheet->columns.items[layout->sources[i]];
        struct number room;
        const char *text =
            cell_text(column->type, sheet_row(layout->sheet, row)[layout->sources[i]], &room);
        enum style style = text ? STYLE_PLAIN : STYLE_DIM;
        if (!text)
            text = column->roles & COLUMN_KEY ? UNKNOWN_NAME : "-";
        if (i + 1 == layout->count)
            add_last_cell(grid, layout->sheet, row, style, text);
        else
            grid_text(grid, style, words_cut(text, WIDEST_INNER_TEXT).text);
    }
}

static void print_event(const struct report *report, uint64_t index)
{
    const struct tally_sampled_event *event = report->samples->events.items[index];
    struct weight weight = report_total(report, index);
    FILE *file = report->out->file;
    styled_print(report->out, STYLE_BOLD, event->name);
    fprintf(file, ": %s", number_count(weight.samples).text);
    if (!event->is_counted)
        fprintf(file, " sample%s", weight.samples == 1 ? "" : "s");
    const char *unit = "events";
    struct number amount = event_counts_time(event) ? number_duration((double)weight.period, &unit)
                                                    : number_count(weight.period);
    if (weight.period && !event->is_counted)
        fprintf(file, " for %s %s", amount.text, unit);
    if (event->source >= TALLY_SOURCE_SOFT || event->quality != TALLY_QUALITY_EXACT)
        fprintf(file, " (%s, %s)", tally_source_name(event->source),
                tally_quality_name(event->quality));
    fputc('\n', file);
}

static int print_section(struct report *report, const struct shown_columns *layout, size_t first,
                         size_t end, struct tally_error *why)
{
    size_t limit = report->opts->limit;
    if (!limit)
        limit = report->out->width && !layout->is_tree ? ROWS_ON_TERMINAL : SIZE_MAX;
    if (first || !layout->sheet->title)
        fputc('\n', report->out->file);
    if (layout->has_sections)
        print_event(report, sheet_value_of(layout->sheet, first, COLUMN_SECTION));
    struct grid grid = { .columns = layout->columns, .column_count = layout->count, .indent = 2 };
    size_t row = first;
    for (; row < end && row - first < limit; row++)
        add_row(&grid, layout, row);
    int status = grid_print(&grid, report->out, why);
    if (row < end)
        fprintf(report->out->file, "  and %s more; --limit 0 shows all\n",
                number_count(end - row).text);
    return status;
}

static int print_sheet(struct report *report, const struct sheet *sheet, struct tally_error *why)
{
    struct shown_columns layout = {
        .sheet = sheet,
        .sources = pool_alloc(report->pool, sheet->columns.count, sizeof *layout.sources),
        .columns = pool_alloc(report->pool, sheet->columns.count, sizeof *layout.columns),
    };
    add_columns(&layout, report, 0);
    add_columns(&layout, report, COLUMN_KEY);
    if (sheet->title && sheet_row_count(sheet)) {
        fputc('\n', report->out->file);
        styled_print(report->out, STYLE_BOLD, sheet->title);
        fputc('\n', report->out->file);
    }
    int status = 0;
    for (size_t first = 0, end; status == 0 && first < sheet_row_count(sheet); first = end) {
        end = sheet_section_end(sheet, first);
        status = print_section(report, &layout, first, end, why);
    }
    return status;
}

static void print_totals(const struct report *report)
{
    const struct tally_sample_totals *totals = &report->samples->totals;
    FILE *file = report->out->file;
    fputs(": ", file);
    if (report->passed.samples != totals->samples)
        fprintf(file, "%s of ", number_count(report->passed.samples).text);
    fprintf(file, "%s sample%s", number_count(totals->samples).text,
            totals->samples == 1 ? "" : "s");
    if (totals->lost)
        fprintf(file, ", %s lost", number_count(totals->lost).text);
    if (totals->throttled)
        fprintf(file, ", throttled %s", summary_times(totals->throttled).text);
    if (report->truncated)
        fprintf(file, ", %s truncated", number_count(report->truncated).text);
}

void table_write_heading(const struct report *report, bool with_events)
{
    FILE *file = report->out->file;
    safe_print(file, report->opts->path);
    if (report_is_exact(report))
        fputs(": exact profile", file);
    else
        print_totals(report);
    if (report->damage.code) {
        fputs(", ", file);
        styled_print(report->out, STYLE_BAD, "partial");
    }
    fputc('\n', file);
    for (size_t i = 0; with_events && i < report->events.count; i++)
        if (report->events.items[i].samples)
            print_event(report, i);
}

int table_write(struct report *report, struct tally_error *why)
{
    /* Rows that do not name their event have it above them all. */
    table_write_heading(report, report->keys.count && !keys_have(&report->keys, "event") &&
                                    !report->stacks && report->opts->view != VIEW_CALLS);
    int status = 0;
    for (size_t i = 0; status == 0 && i < report->sheets.count; i++)
        status = print_sheet(report, report->sheets.items[i], why);
    return status;
}
