/*
 * The rounds of a comparison. In each, both commands run once for every pass of the set, and the
 * soft PMU has passes of its own, so no time comes from a translated run.
 */
#include "base/clock.h"
#include "cli/compare/call.h"
#include "cli/counts.h"
#include "cli/repeatable.h"
#include "region/defaults.h"
#include "results/accumulate.h"
#include "results/conditions.h"

#include <inttypes.h>
#include <unistd.h>

#define LOG_PERIOD_NS UINT64_C(5000000000)

enum {
    MOST_PASSES = 63
};

static const char soft_hint[] =
    "The processor's counters are not available here. On x86-64, to compare "
    "instructions all the same, name them: -e instructions";

struct experiment {
    struct compare_call *call;
    struct comparison *comparison;
    struct tally_set *sets[SIDES];
    size_t reading_count;          /* events and metrics; each is one row */
    struct paired_sample *samples; /* one a row */
    size_t pass_count;
    uint64_t open_passes; /* a bit for each that needs more rounds */
    bool checked_timing;
    uint64_t started_ns;
    uint64_t logged_ns;
};

static int open_sets(struct experiment *experiment, struct tally_error *why)
{
    struct tally_set_opts opts = experiment->call->set;
    struct words defaults;
    opts.flags = TALLY_SET_KEEP_REFUSED;
    if (!opts.events && !opts.metrics && repeatable_is_wanted)
        opts.events = "instructions";
    if (!opts.events && !opts.metrics && !use_default_events(&opts, &defaults))
        experiment->comparison->results[SIDE_A].hint = soft_hint;
    int status = 0;
    for (int side = 0; status == 0 && side < SIDES; side++)
        status = tally_set_open(&experiment->sets[side], &opts, why);
    return status < 0 ? status : repeatable_check(experiment->sets[SIDE_A], why);
}

static int plan_passes(struct experiment *experiment, struct tally_error *why)
{
    const struct tally_set *set = experiment->sets[SIDE_A];
    experiment->reading_count = tally_set_event_count(set) + tally_set_metric_count(set);
    experiment->pass_count = tally_set_pass_count(set);
    if (experiment->pass_count > MOST_PASSES)
        return fail(why, TALLY_E_LIMIT, "the events take more than %d passes", MOST_PASSES);
    experiment->samples = arena_alloc(&experiment->comparison->arena, experiment->reading_count,
                                      sizeof *experiment->samples);
    if (!experiment->samples)
        return fail_memory(why);
    for (size_t i = 0; i < experiment->reading_count; i++)
        experiment->open_passes |= set_passes_of(set, i);
    if (experiment->open_passes)
        return 0;
    struct tally_reading first = set_reading(set, 0);
    return fail(why, TALLY_E_UNSUPPORTED, "nothing can be counted. %s: %s", first.name,
                first.reason);
}

/* On a terminal it is one line that changes; in a log, a line now and then. */
static void show_progress(struct experiment *experiment, uint64_t step)
{
    const struct compare_call *call = experiment->call;
    uint64_t fixed = call->comparison.plan.fixed;
    bool in_place = isatty(STDERR_FILENO) && !call->show_output;
    uint64_t now = clock_now_ns();
    uint64_t rounds = step < call->warm_ups + USUAL_ROUNDS ? USUAL_ROUNDS : MOST_ROUNDS;
    rounds = repeatable_is_wanted && step <= call->warm_ups ? 1 : rounds;
    rounds = fixed ? fixed : rounds;
    bool is_first = step == 0 || step == call->warm_ups;
    if (call->quiet || (!in_place && !is_first && now - experiment->logged_ns < LOG_PERIOD_NS))
        return;
    experiment->logged_ns = now;
    fputs(in_place ? "\r\033[K" : "tally: ", stderr);
    if (step < call->warm_ups)
        fputs("warming up", stderr);
    else
        fprintf(stderr, "run %" PRIu64 " of %s%" PRIu64, step - call->warm_ups + 1,
                fixed || rounds == 1 ? "" : "up to ", rounds);
    double left_ns = (double)(now - experiment->started_ns) / (double)(step ? step : 1) *
                     (double)(call->warm_ups + rounds - step);
    if (step && left_ns >= 1e9)
        fprintf(stderr, ", about %.0f s left", left_ns / 1e9);
    fputs(in_place ? "" : "\n", stderr);
    fflush(stderr);
}

/* The commands take turns at going first, since the second finds the machine warmer. */
static int run_round(struct experiment *experiment, uint64_t step, struct tally_error *why)
{
    int status = 0;
    experiment->call->keeps_errors = step == 0;
    for (size_t pass = 0; pass < experiment->pass_count; pass++) {
        for (uint64_t turn = 0; turn < SIDES && experiment->open_passes >> pass & 1; turn++) {
            enum side side = (enum side)((step + turn) % SIDES);
            if (status < 0 || experiment->call->supervisor.interrupted)
                return status;
            if (experiment->pass_count > 1)
                status = tally_set_select_pass(experiment->sets[side], pass, why);
            if (status == 0)
                status = runner_run(experiment->call, side, experiment->sets[side],
                                    (struct polling){ 0 }, NULL, why);
            if (status == 0 && step >= experiment->call->warm_ups)
                result_add_set_conditions(&experiment->comparison->results[side],
                                          experiment->sets[side]);
        }
    }
    return status;
}

/* The first round that counts gives each side its measures, and the comparison its rows. */
static int add_rows(struct experiment *experiment, struct tally_error *why)
{
    struct comparison *comparison = experiment->comparison;
    struct result *results = comparison->results;
    for (int side = 0; side < SIDES; side++)
        result_add_set(&results[side], &results[side].whole, experiment->sets[side]);
    if (results[SIDE_A].exhausted || results[SIDE_B].exhausted)
        return fail_memory(why);
    int status = comparison_pair(comparison, NULL, why);
    for (size_t i = 0; i < comparison->rows.count; i++)
        comparison->rows.items[i].rounds = &experiment->samples[i];
    return status;
}

static void take_readings(struct experiment *experiment, bool is_warm_up)
{
    for (size_t i = 0; i < experiment->reading_count; i++) {
        uint64_t passes = set_passes_of(experiment->sets[SIDE_A], i);
        if (passes && !(passes & experiment->open_passes))
            continue;
        double values[SIDES];
        for (int side = 0; side < SIDES; side++) {
            struct result *result = &experiment->comparison->results[side];
            struct measure run =
                measure_of_run(MEASURE_EVENT, set_reading(experiment->sets[side], i));
            values[side] = run.reading.value;
            if (result->whole.measures.count)
                measure_accumulate(result, &result->whole.measures.items[i], &run, ADD_RUN);
        }
        paired_sample_add(&experiment->samples[i], values, is_warm_up);
    }
}

/* The passes that need another round. A metric over several passes cannot end early by itself, and
 * goes on with those that are left. */
static uint64_t wanted_passes(struct experiment *experiment)
{
    struct comparison *comparison = experiment->comparison;
    for (int side = 0; side < SIDES; side++)
        result_note_variation(&comparison->results[side]);
    comparison_judge(comparison);
    gate_apply(&experiment->call->gate, comparison);
    uint64_t wanted = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct difference *row = &comparison->rows.items[i];
        uint64_t passes = set_passes_of(experiment->sets[SIDE_A], i);
        bool has_say = !(passes & (passes - 1)) || row->is_unsettled ||
                       row->rounds->differences.count > USUAL_ROUNDS;
        bool is_final = row->is_repeatable && !comparison->plan.fixed;
        if (has_say && !is_final &&
            rounds_continue(&comparison->plan, row->rounds, row->is_unsettled))
            wanted |= passes;
    }
    return wanted & experiment->open_passes;
}

/* Self-timing is tested once: at the end, or before a gate spends more rounds than usual. */
static void close_passes(struct experiment *experiment, uint64_t rounds)
{
    uint64_t wanted = wanted_passes(experiment);
    if (!experiment->checked_timing && (!wanted || rounds == USUAL_ROUNDS)) {
        experiment->checked_timing = true;
        check_self_timing(experiment->call);
        wanted = wanted_passes(experiment);
    }
    experiment->open_passes = wanted;
}

static int run_rounds(struct experiment *experiment, struct tally_error *why)
{
    const struct supervisor *supervisor = &experiment->call->supervisor;
    uint64_t warm_ups = experiment->call->warm_ups;
    experiment->started_ns = clock_now_ns();
    repeatable_warn();
    int status = 0;
    for (uint64_t step = 0; status == 0 && experiment->open_passes; step++) {
        show_progress(experiment, step);
        status = run_round(experiment, step, why);
        if (status < 0 || supervisor->interrupted)
            break;
        take_readings(experiment, step < warm_ups);
        if (step == warm_ups)
            status = add_rows(experiment, why);
        if (status == 0 && step >= warm_ups)
            close_passes(experiment, step - warm_ups + 1);
    }
    if (status < 0 || !supervisor->interrupted)
        return status;
    experiment->call->exit_status =
        supervisor->exit_status > 128 ? supervisor->exit_status : 128 + SIGINT;
    return experiment->comparison->rows.count ? 0 : fail(why, TALLY_E_STATE, "interrupted");
}

int compare_commands(struct compare_call *call, struct tally_error *why)
{
    struct experiment experiment = { .call = call, .comparison = &call->comparison };
    int status = open_sets(&experiment, why);
    if (status == 0)
        status = plan_passes(&experiment, why);
    if (status == 0)
        status = run_rounds(&experiment, why);
    if (!call->quiet && isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    if (status == 0 && !call->exit_status && !call->skips_functions)
        find_changed_functions(call);
    for (int side = 0; side < SIDES; side++)
        tally_set_close(experiment.sets[side]);
    return status;
}

/* Adds one run of B to `mean`; with NULL, it is a warm-up. */
static int run_against_baseline(struct compare_call *call, struct tally_set *set,
                                struct result *mean, struct tally_error *why)
{
    struct result run = { 0 };
    int status = runner_run(call, SIDE_B, set, (struct polling){ 0 }, &run, why);
    if (status == 0 && call->supervisor.interrupted) {
        call->exit_status = 128 + SIGINT;
        status = fail(why, TALLY_E_STATE, "interrupted");
    }
    if (status == 0 && mean) {
        result_add_set(&run, &run.whole, set);
        result_add_set_conditions(mean, set);
        status = result_accumulate(mean, &run, ADD_RUN, why);
    }
    result_free(&run);
    return status;
}

int compare_with_baseline(struct compare_call *call, struct tally_error *why)
{
    const struct result *baseline = &call->comparison.results[SIDE_A];
    struct result *mean = &call->comparison.results[SIDE_B];
    if (!baseline->conditions.machine)
        return fail(why, TALLY_E_INVALID, "%s was not counted with --repeatable",
                    call->operands[SIDE_A]);
    bool has_names = call->set.events || call->set.metrics;
    for (size_t i = 0; !has_names && i < baseline->whole.measures.count; i++) {
        const struct measure *measure = &baseline->whole.measures.items[i];
        if (measure->reading.source == TALLY_SOURCE_SOFT)
            option_join(measure->kind == MEASURE_EVENT ? &call->set.events : &call->set.metrics,
                        measure->reading.name);
    }
    struct tally_set *set;
    int status = tally_set_open(&set, &call->set, why);
    if (status == 0)
        status = repeatable_check(set, why);
    call->keeps_errors = true;
    uint64_t warm_ups = call->has_warm_ups ? call->warm_ups : 0;
    uint64_t runs = call->comparison.plan.fixed ? call->comparison.plan.fixed : 1;
    for (uint64_t run = 0; status == 0 && run < warm_ups + runs; run++)
        status = run_against_baseline(call, set, run < warm_ups ? NULL : mean, why);
    tally_set_close(set);
    if (status < 0)
        return status;

    result_note_variation(mean);
    const char *names = NULL;
    for (size_t i = 0; i < mean->whole.measures.count; i++)
        option_join(&names, mean->whole.measures.items[i].reading.name);
    status = comparison_pair(&call->comparison, names, why);
    if (status == 0)
        check_self_timing(call);
    return status;
}
