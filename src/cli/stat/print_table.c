/* The table for people. */
#include "cli/stat/print.h"

#include "cli/stat/rates.h"
#include "output/safe_text.h"

#include <math.h>
#include <string.h>

enum column {
    COLUMN_TIME,
    COLUMN_THREAD,
    COLUMN_VALUE,
    COLUMN_UNIT,
    COLUMN_SPREAD,
    COLUMN_NAME,
    COLUMN_RATE,
    COLUMN_RATE_UNIT,
    COLUMN_MARKS,
    COLUMNS
};

static const struct grid_column columns[COLUMNS] = {
    [COLUMN_TIME] = { .right = true },
    [COLUMN_VALUE] = { .right = true },
    [COLUMN_SPREAD] = { .right = true },
    [COLUMN_RATE] = { .right = true },
};

struct table {
    struct grid grid;
    struct printer *printer;
    const struct result *result;
};

static void add_empty(struct table *table, size_t cells)
{
    while (cells--)
        grid_text(&table->grid, STYLE_PLAIN, NULL);
}

/* An interval's rows stand together, so that each line can be read by itself. */
static void add_gap(struct table *table)
{
    if (!table->printer->options->interval_ns && table->grid.cells.count)
        add_empty(table, COLUMNS);
}

static void add_place(struct table *table, const struct tally_thread *thread)
{
    struct grid *grid = &table->grid;
    if (table->printer->options->interval_ns)
        grid_format(grid, STYLE_DIM, "%8.3f s", (double)table->printer->time_ns / 1e9);
    else
        add_empty(table, 1);
    if (thread && thread->tid)
        grid_format(grid, STYLE_PLAIN, "%s-%d", thread->comm, (int)thread->tid);
    else
        grid_text(grid, STYLE_PLAIN, thread ? "the rest" : NULL);
}

/* Adds the cells up to the name. */
static void add_value(struct table *table, const struct tally_thread *thread,
                      const struct summary *summary)
{
    struct grid *grid = &table->grid;
    const struct tally_reading *reading = &summary->reading;
    add_place(table, thread);
    bool counted = reading->quality != TALLY_QUALITY_NONE;
    const char *unit = counted ? reading->unit : NULL;
    /* A fixed width keeps the columns of successive intervals in line. */
    grid_format(grid, counted ? STYLE_BOLD : STYLE_DIM, "%*s",
                table->printer->options->interval_ns ? 15 : 0,
                counted ? number_in_unit(reading->value, &unit).text : "not counted");
    grid_text(grid, STYLE_PLAIN, unit);

    double spread = 100 * summary_deviation(summary, table->result->runs) / fabs(reading->value);
    if (isfinite(spread))
        grid_format(grid, STYLE_DIM, "± %.*f%%", spread < 9.95, spread);
    else
        add_empty(table, 1);
    grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, reading->name);
}

static void add_sheet(struct table *table, const struct sheet *sheet)
{
    const struct result *result = table->result;
    struct footnotes *notes = &table->printer->notes;
    double elapsed_ns =
        table->printer->times_inflated ? NAN : result->times[TIME_ELAPSED].reading.value;
    add_gap(table);
    for (size_t i = 0; i < result->event_count; i++) {
        add_value(table, sheet->thread, &sheet->events[i]);
        grid_rate(&table->grid, sheet->events, result->event_count, i, elapsed_ns);
        grid_marks(&table->grid, &sheet->events[i].reading, notes);
    }
    if (result->metric_count && !result->thread_count)
        add_gap(table);
    for (size_t i = 0; i < result->metric_count; i++) {
        add_value(table, sheet->thread, &sheet->metrics[i]);
        add_empty(table, COLUMN_MARKS - COLUMN_RATE);
        grid_marks(&table->grid, &sheet->metrics[i].reading, notes);
    }
}

static void add_times(struct table *table)
{
    add_gap(table);
    for (size_t i = 0; i < TIME_KINDS; i++) {
        struct summary time = table->result->times[i];
        if (isnan(time.reading.value))
            continue;
        if (table->printer->times_inflated)
            time.reading.reason = "soft counts come from translating the program as it runs, and "
                                  "times include that translation";
        add_value(table, NULL, &time);
        add_empty(table, COLUMN_MARKS - COLUMN_RATE);
        grid_marks(&table->grid, &time.reading, &table->printer->notes);
    }
}

static void print_subject(const struct stat_options *options, const struct output *out)
{
    static const char *const of_id[] = { [TALLY_SCOPE_THREAD] = "thread",
                                         [TALLY_SCOPE_PROCESS] = "process",
                                         [TALLY_SCOPE_TREE] = "the tree of process" };
    if (options->subject.set.pid)
        fprintf(out->file, "%s %d", of_id[options->subject.set.scope],
                (int)options->subject.set.pid);
    if (options->subject.set.cgroup) {
        fputs("cgroup ", out->file);
        safe_print(out->file, options->subject.set.cgroup);
    }
    if (options->subject.set.scope == TALLY_SCOPE_SYSTEM)
        fputs(options->subject.set.cpus ? "everything" : "the whole system", out->file);
    if (options->subject.set.cpus) {
        fputs(" on CPU ", out->file);
        safe_print(out->file, options->subject.set.cpus);
    }
    if (options->subject.command && options->subject.set.scope != TALLY_SCOPE_COMMAND)
        fputs(", during ", out->file);
    for (char **word = options->subject.command; word && *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t;|&") ? "'" : "";
        fprintf(out->file, "%s%s", word == options->subject.command ? "" : " ", quote);
        styled_print(out, STYLE_BOLD, *word);
        fputs(quote, out->file);
    }
}

static void print_heading(const struct printer *printer, const struct result *result)
{
    FILE *file = printer->out.file;
    fputs("\nCounts for ", file);
    print_subject(printer->options, &printer->out);
    struct rank rank = rank_detect();
    if (rank.known)
        fprintf(file, ", rank %u", (unsigned)rank.number);
    if (result->runs > 1)
        fprintf(file, ", mean of %zu runs ± standard deviation", result->runs);
    if (printer->passes > 1)
        fprintf(file, ", in %zu passes", printer->passes);
    fputs("\n\n", file);
}

int print_table(struct printer *printer, const struct result *result, struct tally_error *why)
{
    const struct output *out = &printer->out;
    struct table table = { { .columns = columns, .column_count = COLUMNS, .indent = 2 },
                           printer,
                           result };
    size_t known_notes = printer->notes.texts.count;
    if (!printer->has_printed)
        print_heading(printer, result);
    for (size_t i = 0; i < result->thread_count; i++)
        add_sheet(&table, &result->threads[i]);
    add_sheet(&table, &result->total);
    if (!printer->options->interval_ns)
        add_times(&table);

    int status = grid_print(&table.grid, out, why);
    const struct region_results *regions = &printer->regions.results;
    if (status == 0 && (regions->regions.count || regions->warnings.count)) {
        fputc('\n', out->file);
        status = region_results_print_table(regions, out, &printer->notes, why);
    }
    if (status == 0)
        status = footnotes_print(&printer->notes, known_notes, out, why);
    if (printer->hint && !printer->has_printed) {
        fputs("\n  ", out->file);
        safe_print_wrapped(out->file, printer->hint, 2, out->width);
        fputc('\n', out->file);
    }
    if (!printer->options->interval_ns || printer->notes.texts.count > known_notes)
        fputc('\n', out->file);
    return status;
}
