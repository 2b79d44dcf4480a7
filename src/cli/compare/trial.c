/*
 * The rounds of a comparison. In each, both commands run once for every pass of the set, and the
 * soft PMU has passes of its own, so no time comes from a translated run.
 */
#include "base/clock.h"
#include "cli/compare/runner.h"
#include "region/selection.h"
#include "results/series.h"
#include "set/meter.h"

#include <inttypes.h>
#include <unistd.h>

#define LOG_PERIOD_NS UINT64_C(5000000000)

enum {
    MOST_PASSES = 63
};

static const char soft_hint[] =
    "The processor's counters are not available here. On x86-64, to compare "
    "instructions all the same, name them: -e instructions";

struct trial {
    const struct compare_options *options;
    struct comparison *comparison;
    struct runner runner;
    struct tally_set *sets[SIDES];
    struct series *series; /* one a row */
    size_t pass_count;
    uint64_t open_passes; /* a bit for each that needs more rounds */
    uint64_t rounds;      /* at most */
    uint64_t started_ns;
    uint64_t logged_ns;
};

static int open_sets(struct trial *trial, struct outcome *outcome, struct tally_error *why)
{
    const struct compare_options *options = trial->options;
    struct selection selection = { .opts = { .size = sizeof selection.opts,
                                             .events = options->events,
                                             .metrics = options->metrics,
                                             .settings = options->settings,
                                             .scope = TALLY_SCOPE_COMMAND,
                                             .backend = options->backend,
                                             .flags = TALLY_SET_KEEP_REFUSED } };
    if (!options->events && !options->metrics)
        selection_use_defaults(&selection);
    outcome->hint = selection.lacks_hardware ? soft_hint : NULL;
    int status = 0;
    for (int side = 0; status == 0 && side < SIDES; side++)
        status = tally_set_open(&trial->sets[side], &selection.opts, why);
    selection_free(&selection);
    return status;
}

static int add_rows(struct trial *trial, struct tally_error *why)
{
    const struct tally_set *set = trial->sets[SIDE_A];
    size_t events = tally_set_event_count(set);
    size_t count = events + tally_set_metric_count(set);
    trial->pass_count = tally_set_pass_count(set);
    if (trial->pass_count > MOST_PASSES)
        return fail(why, TALLY_E_LIMIT, "the events take more than %d passes", MOST_PASSES);
    trial->series = arena_alloc(&trial->comparison->arena, count, sizeof *trial->series);
    if (!trial->series || !array_reserve(&trial->comparison->rows, count))
        return fail_memory(why);
    trial->comparison->rows.count = count;
    for (size_t i = 0; i < count; i++) {
        struct measure blank = { .is_metric = i >= events };
        trial->comparison->rows.items[i] = (struct difference){ .sides = { blank, blank } };
        trial->open_passes |= set_passes_of(set, i);
    }
    if (trial->open_passes)
        return 0;
    struct tally_reading first = set_reading(set, 0);
    return fail(why, TALLY_E_UNSUPPORTED, "nothing can be counted. %s: %s", first.name,
                first.reason);
}

/* On a terminal it is one line that changes; in a log, a line now and then. */
static void show_progress(struct trial *trial, uint64_t step)
{
    const struct compare_options *options = trial->options;
    bool in_place = isatty(STDERR_FILENO) && !options->show_output;
    uint64_t now = clock_now_ns();
    bool is_first = step == 0 || step == options->warm_ups;
    if (options->quiet || (!in_place && !is_first && now - trial->logged_ns < LOG_PERIOD_NS))
        return;
    trial->logged_ns = now;
    fputs(in_place ? "\r\033[K" : "tally: ", stderr);
    if (step < options->warm_ups)
        fputs("warming up", stderr);
    else
        fprintf(stderr, "run %" PRIu64 " of %s%" PRIu64, step - options->warm_ups + 1,
                options->rounds ? "" : "up to ", trial->rounds);
    double left_ns = (double)(now - trial->started_ns) / (double)(step ? step : 1) *
                     (double)(options->warm_ups + trial->rounds - step);
    if (step && left_ns >= 1e9)
        fprintf(stderr, ", about %.0f s left", left_ns / 1e9);
    fputs(in_place ? "" : "\n", stderr);
    fflush(stderr);
}

static void clear_progress(const struct trial *trial)
{
    if (!trial->options->quiet && isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
}

/* The commands take turns at going first, since the second finds the machine warmer. */
static int run_round(struct trial *trial, uint64_t step, struct tally_error *why)
{
    int status = 0;
    trial->runner.keeps_errors = step == 0;
    for (size_t pass = 0; pass < trial->pass_count; pass++) {
        for (uint64_t turn = 0; turn < SIDES && trial->open_passes >> pass & 1; turn++) {
            enum side side = (enum side)((step + turn) % SIDES);
            if (status < 0 || trial->runner.supervisor.interrupted)
                return status;
            if (trial->pass_count > 1)
                status = tally_set_select_pass(trial->sets[side], pass, why);
            if (status == 0)
                status = runner_run(&trial->runner, side, trial->sets[side], why);
        }
    }
    return status;
}

/* A side keeps the marks of its worst run. */
static void take_marks(struct trial *trial, struct measure *kept, struct tally_reading reading)
{
    if (kept->reading.name && reading.quality <= kept->reading.quality)
        return;
    struct arena *arena = &trial->comparison->arena;
    reading.name = arena_strdup(arena, reading.name);
    reading.unit = arena_strdup(arena, reading.unit);
    reading.reason = arena_strdup(arena, reading.reason);
    kept->reading = reading;
}

static void take_readings(struct trial *trial, bool is_warm_up)
{
    for (size_t i = 0; i < trial->comparison->rows.count; i++) {
        uint64_t passes = set_passes_of(trial->sets[SIDE_A], i);
        if (passes && !(passes & trial->open_passes))
            continue;
        double values[SIDES];
        for (int side = 0; side < SIDES; side++) {
            struct tally_reading reading = set_reading(trial->sets[side], i);
            values[side] = reading.value;
            if (!is_warm_up)
                take_marks(trial, &trial->comparison->rows.items[i].sides[side], reading);
        }
        (is_warm_up ? series_warm_up : series_add)(&trial->series[i], values);
    }
}

/* A metric over several passes goes on with those that are left. */
static void close_agreeing_passes(struct trial *trial)
{
    size_t count = trial->comparison->rows.count;
    uint64_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t passes = set_passes_of(trial->sets[SIDE_A], i);
        bool has_one_pass = !(passes & (passes - 1));
        if (has_one_pass && !series_may_end(&trial->series[i], trial->options->confidence))
            wanted |= passes;
    }
    trial->open_passes &= wanted;
    for (size_t i = 0; i < count; i++)
        trial->series[i].ended_early =
            !(set_passes_of(trial->sets[SIDE_A], i) & trial->open_passes);
}

static int run_rounds(struct trial *trial, struct tally_error *why)
{
    const struct compare_options *options = trial->options;
    trial->rounds = options->rounds ? options->rounds : USUAL_ROUNDS;
    trial->started_ns = clock_now_ns();
    for (uint64_t step = 0; trial->open_passes && step < options->warm_ups + trial->rounds;
         step++) {
        show_progress(trial, step);
        int status = run_round(trial, step, why);
        if (status < 0)
            return status;
        if (trial->runner.supervisor.interrupted) {
            int of_child = trial->runner.supervisor.exit_status;
            trial->runner.exit_status = of_child > 128 ? of_child : 128 + SIGINT;
            return step > options->warm_ups ? 0 : fail(why, TALLY_E_STATE, "interrupted");
        }
        take_readings(trial, step < options->warm_ups);
        if (!options->rounds && step >= options->warm_ups)
            close_agreeing_passes(trial);
    }
    return 0;
}

int compare_commands(const struct compare_options *options, struct outcome *outcome,
                     struct tally_error *why)
{
    struct trial trial = { .options = options, .comparison = &outcome->comparison };
    int status = runner_open(&trial.runner, options, why);
    if (status == 0)
        status = open_sets(&trial, outcome, why);
    if (status == 0)
        status = add_rows(&trial, why);
    if (status == 0)
        status = run_rounds(&trial, why);
    clear_progress(&trial);
    for (size_t i = 0; status == 0 && i < trial.comparison->rows.count; i++)
        series_conclude(&trial.series[i], !options->rounds, &trial.comparison->rows.items[i]);
    outcome->exit_status = trial.runner.exit_status;
    for (int side = 0; side < SIDES; side++)
        tally_set_close(trial.sets[side]);
    runner_close(&trial.runner);
    return status == 0 && trial.comparison->arena.exhausted ? fail_memory(why) : status;
}
