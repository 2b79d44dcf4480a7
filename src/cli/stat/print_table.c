/* The table for people. */
#include "cli/stat/call.h"
#include "output/safe_text.h"
#include "results/conditions.h"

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

static void add_place(struct grid *grid, const struct stat_call *call, const struct scope *scope)
{
    if (call->interval_ns)
        grid_format(grid, STYLE_DIM, "%8.3f s", (double)call->time_ns / 1e9);
    else
        grid_skip(grid, 1);
    if (scope->tid)
        grid_format(grid, STYLE_PLAIN, "%s-%d", scope->name ? scope->name : "", (int)scope->tid);
    else
        grid_text(grid, STYLE_PLAIN, scope == &call->mean.whole ? NULL : "the rest");
}

/* For an event or a time, only the measure of `row` is set. */
static void add_row(struct grid *grid, struct stat_call *call, const struct scope *scope,
                    const struct judged_metric *row)
{
    const struct measure *measure = row->measure;
    struct tally_reading reading = measure->reading;
    add_place(grid, call, scope);
    bool counted = reading.quality != TALLY_QUALITY_NONE;
    const char *unit = counted ? reading.unit : NULL;
    /* A fixed width keeps the columns of successive intervals in line. */
    grid_format(grid, counted ? STYLE_BOLD : STYLE_DIM, "%*s", call->interval_ns ? 15 : 0,
                counted ? number_in_unit(reading.value, &unit).text : "not counted");
    grid_text(grid, STYLE_PLAIN, unit);

    double percent = 100 * measure->runs.deviation / fabs(reading.value);
    if (measure->runs.count > 1 && isfinite(percent))
        grid_format(grid, STYLE_DIM, "± %.*f%%", percent < 9.95, percent);
    else
        grid_skip(grid, 1);
    enum style style = counted ? STYLE_PLAIN : STYLE_DIM;
    grid_format(grid, row->is_on_path ? STYLE_BOLD : style, "%*s%s",
                row->row ? 2 * (int)row->row->depth : 0, "", reading.name);

    double elapsed_ns = time_of(&call->mean, TIME_ELAPSED)->reading.value;
    if (measure->kind == MEASURE_EVENT) {
        grid_rate(grid, scope, &reading, call->times_translated ? NAN : elapsed_ns);
    } else {
        grid_skip(grid, 1);
        if (row->is_on_path)
            grid_text(grid, STYLE_BAD, "<- bottleneck");
        else
            grid_text(grid, STYLE_WARNING, row->over_threshold > 0 ? "over threshold" : NULL);
    }
    if (measure->kind == MEASURE_TIME && call->times_translated)
        reading.reason = "soft counts come from translating the program as it runs, and times "
                         "include that translation";
    grid_marks(grid, &reading, &call->footnotes);
}

/* An interval has no gaps between its rows, and no times. */
static void add_scope(struct grid *grid, struct stat_call *call, const struct scope *scope,
                      const struct judged_metric *metrics)
{
    for (size_t i = 0; metrics && i < scope->measures.count; i++) {
        const struct measure *measure = &scope->measures.items[i];
        bool is_time = measure->kind == MEASURE_TIME;
        if (is_time && (call->interval_ns || isnan(measure->reading.value)))
            continue;
        bool starts_group = !i || (measure->kind != measure[-1].kind &&
                                   (is_time || !call->mean.whole.threads.count));
        if (starts_group && !call->interval_ns && grid->cells.count)
            grid_skip(grid, COLUMNS);
        struct judged_metric plain = { .measure = measure };
        add_row(grid, call, scope, measure->kind == MEASURE_METRIC ? metrics++ : &plain);
    }
}

static void print_subject(const struct subject *subject, const struct output *out)
{
    static const char *const of_id[] = { [TALLY_SCOPE_THREAD] = "thread",
                                         [TALLY_SCOPE_PROCESS] = "process",
                                         [TALLY_SCOPE_TREE] = "the tree of process" };
    const struct tally_set_opts *set = &subject->set;
    struct words whom = { 0 };
    if (set->pid)
        whom = words_of("%s %d", of_id[set->scope], (int)set->pid);
    else if (set->cgroup)
        whom = words_of("cgroup %s", set->cgroup);
    else if (set->scope == TALLY_SCOPE_SYSTEM)
        words_add(&whom, set->cpus ? "everything" : "the whole system");
    if (set->cpus)
        words_format(&whom, " on CPU %s", set->cpus);
    if (subject->command && set->scope != TALLY_SCOPE_COMMAND)
        words_add(&whom, ", during ");
    safe_print(out->file, whom.text);
    for (char **word = subject->command; word && *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t;|&") ? "'" : "";
        fprintf(out->file, "%s%s", word == subject->command ? "" : " ", quote);
        styled_print(out, STYLE_BOLD, *word);
        fputs(quote, out->file);
    }
}

static void print_heading(const struct stat_call *call)
{
    FILE *file = call->out.file;
    fputs("\nCounts for ", file);
    print_subject(&call->subject, &call->out);
    struct rank rank = rank_detect();
    if (rank.known)
        fprintf(file, ", rank %u", (unsigned)rank.number);
    size_t runs = (size_t)time_of(&call->mean, TIME_ELAPSED)->runs.count;
    if (runs > 1)
        fprintf(file, ", mean of %zu runs ± standard deviation", runs);
    if (call->passes > 1)
        fprintf(file, ", in %zu passes", call->passes);
    fputs("\n\n", file);
}

/* After an empty line. Accepts NULL. */
static void print_remark(const struct output *out, const char *text)
{
    if (!text)
        return;
    fputc('\n', out->file);
    paragraph_print(out, text);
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
    print_remark(out, words.text);
}

int stat_print_table(struct stat_call *call, const struct judged_metric *metrics,
                     struct tally_error *why)
{
    const struct output *out = &call->out;
    const struct result *result = &call->mean;
    struct grid grid = { .columns = columns, .column_count = COLUMNS, .indent = 2 };
    size_t known_notes = call->footnotes.keys.count;
    if (!call->has_printed)
        print_heading(call);
    for (size_t i = 0; i < result->whole.threads.count; i++) {
        const struct scope *thread = &result->whole.threads.items[i];
        add_scope(&grid, call, thread, judge_metrics(&call->outline, thread, &grid.arena));
    }
    add_scope(&grid, call, &result->whole, metrics);

    int status = grid_print(&grid, out, why);
    for (size_t i = 0; !call->interval_ns && i < call->outline.rows.count; i++)
        print_remark(out, metrics[i].conclusion);
    if (status == 0 && (result->regions.count || result->warnings.count)) {
        fputc('\n', out->file);
        status = result_print_regions(result, out, &call->footnotes, why);
    }
    if (status == 0)
        status = footnotes_print(&call->footnotes, known_notes, out, why);
    if (result->conditions.machine && (!call->interval_ns || command_has_ended(call)))
        print_conditions(&result->conditions, out);
    print_remark(out, call->has_printed ? NULL : result->hint);
    if (!call->interval_ns || call->footnotes.keys.count > known_notes)
        fputc('\n', out->file);
    return status;
}
