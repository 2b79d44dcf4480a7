/* The table for people. */
#include "cli/stat/print.h"

#include "cli/stat/rates.h"
#include "output/safe_text.h"
#include "results/conditions.h"
#include "translator/virtual_machine.h"

#include <math.h>
#include <string.h>

enum stat_column {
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

struct stat_table {
    struct grid grid;
    struct stat_printer *printer;
    const struct result *result;
};

/* An interval's rows stand together, so that each line can be read by itself. */
static void add_gap(struct stat_table *table)
{
    if (!table->printer->options->interval_ns && table->grid.cells.count)
        grid_skip(&table->grid, COLUMNS);
}

static void add_place(struct stat_table *table, const struct scope *scope)
{
    struct grid *grid = &table->grid;
    if (table->printer->options->interval_ns)
        grid_format(grid, STYLE_DIM, "%8.3f s", (double)table->printer->time_ns / 1e9);
    else
        grid_skip(grid, 1);
    if (scope->tid)
        grid_format(grid, STYLE_PLAIN, "%s-%d", scope->name ? scope->name : "", (int)scope->tid);
    else
        grid_text(grid, STYLE_PLAIN, scope == &table->result->whole ? NULL : "the rest");
}

/* `verdict` is a metric's; otherwise NULL. */
static void add_row(struct stat_table *table, const struct scope *scope,
                    const struct measure *measure, const struct verdict *verdict)
{
    struct grid *grid = &table->grid;
    struct stat_printer *printer = table->printer;
    struct tally_reading reading = measure->reading;
    add_place(table, scope);
    bool counted = reading.quality != TALLY_QUALITY_NONE;
    const char *unit = counted ? reading.unit : NULL;
    /* A fixed width keeps the columns of successive intervals in line. */
    grid_format(grid, counted ? STYLE_BOLD : STYLE_DIM, "%*s",
                printer->options->interval_ns ? 15 : 0,
                counted ? number_in_unit(reading.value, &unit).text : "not counted");
    grid_text(grid, STYLE_PLAIN, unit);

    double percent = 100 * measure->runs.deviation / fabs(reading.value);
    if (measure->runs.count > 1 && isfinite(percent))
        grid_format(grid, STYLE_DIM, "± %.*f%%", percent < 9.95, percent);
    else
        grid_skip(grid, 1);
    bool is_on_path = verdict && verdict->is_on_path;
    grid_format(grid,
                is_on_path ? STYLE_BOLD
                : counted  ? STYLE_PLAIN
                           : STYLE_DIM,
                "%*s%s", verdict ? 2 * (int)verdict->row->depth : 0, "", reading.name);

    double elapsed_ns = time_of(table->result, TIME_ELAPSED)->reading.value;
    if (measure->kind == MEASURE_EVENT) {
        grid_rate(grid, scope, &reading, printer->times_translated ? NAN : elapsed_ns);
    } else {
        grid_skip(grid, 1);
        grid_text(grid, is_on_path ? STYLE_BAD : STYLE_WARNING,
                  is_on_path                               ? "<- bottleneck"
                  : verdict && verdict->over_threshold > 0 ? "over threshold"
                                                           : NULL);
    }
    if (measure->kind == MEASURE_TIME && printer->times_translated)
        reading.reason = "soft counts come from translating the program as it runs, and times "
                         "include that translation";
    grid_marks(grid, &reading, &printer->notes);
}

static void add_scope(struct stat_table *table, const struct scope *scope)
{
    bool has_intervals = table->printer->options->interval_ns != 0;
    const struct verdict *next = tree_judge(&table->printer->outline, scope, &table->grid.arena);
    for (size_t i = 0; next && i < scope->measures.count; i++) {
        const struct measure *measure = &scope->measures.items[i];
        bool is_time = measure->kind == MEASURE_TIME;
        if (is_time && (has_intervals || isnan(measure->reading.value)))
            continue;
        if (!i ||
            (measure->kind != measure[-1].kind && (is_time || !table->result->whole.threads.count)))
            add_gap(table);
        const struct verdict *verdict = measure->kind == MEASURE_METRIC ? next++ : NULL;
        add_row(table, scope, verdict ? verdict->measure : measure, verdict);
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

static void print_heading(const struct stat_printer *printer, const struct result *result)
{
    FILE *file = printer->out.file;
    fputs("\nCounts for ", file);
    print_subject(printer->options, &printer->out);
    struct rank rank = rank_detect();
    if (rank.known)
        fprintf(file, ", rank %u", (unsigned)rank.number);
    size_t runs = (size_t)time_of(result, TIME_ELAPSED)->runs.count;
    if (runs > 1)
        fprintf(file, ", mean of %zu runs ± standard deviation", runs);
    if (printer->passes > 1)
        fprintf(file, ", in %zu passes", printer->passes);
    fputs("\n\n", file);
}

static void print_conditions(const struct run_conditions *conditions, const struct output *out)
{
    struct words words =
        words_of("The run was repeatable, on the virtual machine %s", conditions->machine);
    if (!conditions_are_repeatable(conditions))
        words = words_of("The run was not repeatable, as it met %s",
                         disturbances_in_words(conditions).text);
    words_add(&words, conditions->watches_clock
                          ? ". It read the clock as a benchmark harness does; if it times itself, "
                            "its counts do not show the cost of its work."
                          : ".");
    fputc('\n', out->file);
    paragraph_print(out, words.text);
}

int stat_print_table(struct stat_printer *printer, const struct result *result,
                     struct tally_error *why)
{
    const struct output *out = &printer->out;
    struct stat_table table = { { .columns = columns, .column_count = COLUMNS, .indent = 2 },
                                printer,
                                result };
    size_t known_notes = printer->notes.keys.count;
    if (!printer->has_printed)
        print_heading(printer, result);
    for (size_t i = 0; i < result->whole.threads.count; i++)
        add_scope(&table, &result->whole.threads.items[i]);
    add_scope(&table, &result->whole);

    int status = grid_print(&table.grid, out, why);
    if (status == 0 && !printer->options->interval_ns)
        status = tree_print_bottlenecks(&printer->outline, &result->whole, out, why);
    if (status == 0 && (result->regions.count || result->warnings.count)) {
        fputc('\n', out->file);
        status = result_print_regions(result, out, &printer->notes, why);
    }
    if (status == 0)
        status = footnotes_print(&printer->notes, known_notes, out, why);
    if (result->conditions.machine && (!printer->options->interval_ns || printer->has_exit_status))
        print_conditions(&result->conditions, out);
    if (result->hint && !printer->has_printed) {
        fputc('\n', out->file);
        paragraph_print(out, result->hint);
    }
    if (!printer->options->interval_ns || printer->notes.keys.count > known_notes)
        fputc('\n', out->file);
    return status;
}
