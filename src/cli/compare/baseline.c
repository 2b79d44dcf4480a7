#include "cli/compare/baseline.h"

#include "cli/compare/self_timing.h"
#include "cli/counts.h"
#include "cli/repeatable.h"
#include "results/accumulate.h"
#include "results/conditions.h"

static void choose_events(struct tally_set_opts *opts, const struct scope *baseline)
{
    for (size_t i = 0; i < baseline->measures.count; i++) {
        const struct measure *measure = &baseline->measures.items[i];
        if (measure->reading.source == TALLY_SOURCE_SOFT)
            option_join(measure->kind == MEASURE_EVENT ? &opts->events : &opts->metrics,
                        measure->reading.name);
    }
}

static int run_once(struct runner *runner, struct tally_set *set, struct result *result,
                    struct tally_error *why)
{
    struct result run = { 0 };
    int status = runner_run(runner, SIDE_B, set, why);
    if (status == 0 && runner->supervisor.interrupted) {
        runner->exit_status = 128 + SIGINT;
        status = fail(why, TALLY_E_STATE, "interrupted");
    }
    if (status < 0 || !result)
        return status;
    result_add_set(&run, &run.whole, set);
    result_add_set_conditions(result, set);
    status = run.exhausted ? fail_memory(why) : result_accumulate(result, &run, ADD_RUN, why);
    result_free(&run);
    return status;
}

int compare_with_baseline(struct compare_options *options, struct comparison *comparison,
                          int *exit_status, struct tally_error *why)
{
    const struct result *baseline = &comparison->results[SIDE_A];
    if (!baseline->conditions.machine)
        return fail(why, TALLY_E_INVALID, "%s was not counted with --repeatable",
                    options->operands[SIDE_A]);
    if (baseline->regions.count)
        return fail(why, TALLY_E_INVALID,
                    "%s has regions, which only stat counts; compare it with a second result of "
                    "tally stat --repeatable",
                    options->operands[SIDE_A]);
    struct tally_set_opts *opts = &options->set;
    if (!opts->events && !opts->metrics)
        choose_events(opts, &baseline->whole);
    struct runner runner;
    struct tally_set *set = NULL;
    int status = runner_open(&runner, options, why);
    if (status == 0)
        status = tally_set_open(&set, opts, why);
    if (status == 0)
        status = repeatable_check(set, why);
    runner.keeps_errors = true;
    uint64_t warm_ups = options->has_warm_ups ? options->warm_ups : 0;
    uint64_t runs = options->plan.fixed ? options->plan.fixed : 1;
    for (uint64_t run = 0; status == 0 && run < warm_ups + runs; run++)
        status = run_once(&runner, set, run < warm_ups ? NULL : &comparison->results[SIDE_B], why);
    *exit_status = status < 0 ? runner.exit_status : 0;

    result_note_variation(&comparison->results[SIDE_B]);
    const char *names = NULL;
    for (size_t i = 0; i < comparison->results[SIDE_B].whole.measures.count; i++)
        option_join(&names, comparison->results[SIDE_B].whole.measures.items[i].reading.name);
    if (status == 0)
        status = comparison_pair(comparison, names, why);
    if (status == 0)
        check_self_timing(&runner, comparison);
    tally_set_close(set);
    runner_close(&runner);
    return status;
}
