/* tally compare: is the difference between two commands, or two saved results, real? */
#include "base/text.h"
#include "cli/compare/baseline.h"
#include "cli/compare/commands.h"
#include "cli/compare/print.h"
#include "cli/repeatable.h"
#include "results/read.h"
#include "results/runs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool names_a_result(const char *operand)
{
    struct stat file;
    const char *dot = strrchr(operand, '.');
    bool is_json = dot && text_equal(dot, ".json");
    if (stat(operand, &file) < 0)
        return is_json && !strpbrk(operand, " \t<>");
    return is_json || !S_ISREG(file.st_mode) || !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

/* A run that failed or lacks ranks has lower counts, which a gate would take for progress. */
static int check_whole(const struct compare_options *options, const struct result results[SIDES],
                       struct tally_error *why)
{
    if (results[SIDE_A].is_exclusive != results[SIDE_B].is_exclusive)
        return fail(why, TALLY_E_INVALID, "only one of the results was merged with --exclusive");
    bool are_single_ranks = results[SIDE_A].rank.count == 1 && results[SIDE_B].rank.count == 1;
    for (int side = 0; side < SIDES && !options->ignore_failure; side++) {
        if (results[side].exit_status)
            return fail(why, TALLY_E_INVALID,
                        "%s: its command exited with %d; -i compares it all the same",
                        options->operands[side], results[side].exit_status);
        if (results[side].is_partial && !are_single_ranks)
            return fail(why, TALLY_E_INVALID,
                        "%s: some of its ranks are missing; -i compares it all the same",
                        options->operands[side]);
    }
    return 0;
}

static int compare_saved(struct compare_options *options, struct comparison *comparison,
                         struct tally_error *why)
{
    if (options->live_option)
        return fail(why, TALLY_E_INVALID, "--%s is for commands, and these are saved results",
                    options->live_option);
    int status = 0;
    for (int side = 0; status == 0 && side < SIDES; side++)
        status = result_load_runs(&comparison->results[side], options->operands[side], why);
    if (status == 0)
        status = check_whole(options, comparison->results, why);
    if (options->set.metrics)
        option_join(&options->set.events, options->set.metrics);
    if (status == 0)
        status = comparison_pair(comparison, options->set.events, why);
    if (status == 0 && !comparison->rows.count)
        status = fail(why, TALLY_E_INVALID, "the results hold no events");
    return status;
}

static int gather(struct compare_options *options, struct comparison *comparison,
                  struct changed_functions *functions, int *exit_status, struct tally_error *why)
{
    bool a_is_saved = names_a_result(options->operands[SIDE_A]);
    bool b_is_saved = names_a_result(options->operands[SIDE_B]);
    if (a_is_saved && !b_is_saved && repeatable_is_wanted) {
        int status = result_load_runs(&comparison->results[SIDE_A], options->operands[SIDE_A], why);
        if (status == 0)
            status = check_whole(options, comparison->results, why);
        return status < 0 ? status : compare_with_baseline(options, comparison, exit_status, why);
    }
    if (a_is_saved != b_is_saved)
        return fail(why, TALLY_E_INVALID,
                    "'%s' is taken for a saved result, but '%s' is a command or does not exist; "
                    "compare takes two of a kind, or with --repeatable a result and then a command",
                    options->operands[!a_is_saved], options->operands[a_is_saved]);
    return a_is_saved ? compare_saved(options, comparison, why)
                      : compare_commands(options, comparison, functions, exit_status, why);
}

static int print_and_publish(const struct compare_options *options,
                             const struct comparison *comparison,
                             const struct changed_functions *functions, size_t format,
                             struct output *out, struct tally_error *why)
{
    int status = 0;
    if (format == FORMAT_JSON)
        compare_print_json(options, comparison, functions, out->file);
    else if (format == FORMAT_CSV)
        compare_print_csv(comparison, functions, out->file);
    else if (format != FORMAT_TABLE)
        status = compare_print_markdown(options, comparison, functions, out, why);
    else
        status = compare_print_table(options, comparison, functions, out, why);
    if (status == 0)
        status = output_publish(out, why);
    /* The runs may have taken hours, so a full disk must not be the end of their counts. */
    struct output errors;
    if (status < 0 && why->system_errno != EPIPE && output_open(&errors, NULL, stderr, NULL) == 0)
        compare_print_table(options, comparison, functions, &errors, NULL);
    return status;
}

static int explain_gate(const struct gate *gate, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct difference *row = &comparison->rows.items[i];
        if (!row->is_regression)
            continue;
        complain("%s%s%s grew by more than --fail-above allows%s", row->marks.name,
                 row->region ? " in " : "", row->region ? row->region : "",
                 gate->regressions > 1 ? ", and so did others" : "");
        return EXIT_GATE;
    }
    return gate->undecided.code ? complain("%s", gate->undecided.message) : EXIT_OK;
}

static int run_compare(struct command_line *line)
{
    struct compare_options options;
    compare_options_parse(&options, line);
    struct comparison comparison = { .plan = options.plan };
    struct changed_functions functions = { 0 };
    struct output out = { 0 };
    struct tally_error why;
    int command_status = 0;
    int status = result_protect(line->output, &why);
    if (status == 0)
        status = output_open(&out, line->output, stdout, &why);
    if (status == 0)
        status = gather(&options, &comparison, &functions, &command_status, &why);
    if (status == 0) {
        comparison_judge(&comparison);
        gate_apply(&options.gate, &comparison);
        status = print_and_publish(&options, &comparison, &functions, line->format, &out, &why);
    }
    output_discard(&out);
    int exit_status =
        status < 0 ? exit_status_of(status, &why) : explain_gate(&options.gate, &comparison);
    changed_functions_free(&functions);
    comparison_free(&comparison);
    free(options.gate.limits.items);
    return command_status ? command_status : exit_status;
}

const struct verb compare_verb = {
    .name = "compare",
    .summary = "say whether two commands, or two saved results, really differ",
    .help = compare_help,
    .formats = USUAL_FORMATS ",markdown",
    .run = run_compare,
};
