/* tally compare: is the difference between two commands, or two saved results, real? */
#include "base/text.h"
#include "cli/compare/call.h"
#include "cli/repeatable.h"
#include "results/read.h"
#include "results/runs.h"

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
static int load_saved(struct compare_call *call, struct tally_error *why)
{
    struct result *results = call->comparison.results;
    int status = 0;
    for (enum side side = 0; status == 0 && side < call->first_command; side++)
        status = result_load_runs(&results[side], call->operands[side], why);
    if (status < 0)
        return status;
    if (results[SIDE_A].is_exclusive != results[SIDE_B].is_exclusive)
        return fail(why, TALLY_E_INVALID, "only one of the results was merged with --exclusive");
    bool are_single_ranks = results[SIDE_A].rank.count == 1 && results[SIDE_B].rank.count == 1;
    for (int side = 0; side < SIDES && !call->ignore_failure; side++) {
        if (results[side].exit_status)
            return fail(why, TALLY_E_INVALID,
                        "%s: its command exited with %d; -i compares it all the same",
                        call->operands[side], results[side].exit_status);
        if (results[side].is_partial && !are_single_ranks)
            return fail(why, TALLY_E_INVALID,
                        "%s: some of its ranks are missing; -i compares it all the same",
                        call->operands[side]);
    }
    return 0;
}

static int pair_saved(struct compare_call *call, struct tally_error *why)
{
    if (call->set.metrics)
        option_join(&call->set.events, call->set.metrics);
    int status = comparison_pair(&call->comparison, call->set.events, why);
    if (status == 0 && !call->comparison.rows.count)
        return fail(why, TALLY_E_INVALID, "the results hold no events");
    return status;
}

static int fill_and_pair(struct compare_call *call, struct tally_error *why)
{
    bool a_is_saved = names_a_result(call->operands[SIDE_A]);
    bool b_is_saved = names_a_result(call->operands[SIDE_B]);
    if (a_is_saved != b_is_saved && !(a_is_saved && repeatable_is_wanted))
        return fail(why, TALLY_E_INVALID,
                    "'%s' is taken for a saved result, but '%s' is a command or does not exist; "
                    "compare takes two of a kind, or with --repeatable a result and then a command",
                    call->operands[!a_is_saved], call->operands[a_is_saved]);
    if (b_is_saved && call->live_option)
        return fail(why, TALLY_E_INVALID, "--%s is for commands, and these are saved results",
                    call->live_option);
    call->first_command = b_is_saved ? SIDES : a_is_saved ? SIDE_B : SIDE_A;
    int status = load_saved(call, why);
    if (status < 0 || b_is_saved)
        return status < 0 ? status : pair_saved(call, why);
    status = runner_open(call, why);
    if (status == 0)
        status = (a_is_saved ? compare_with_baseline : compare_commands)(call, why);
    runner_close(call);
    return status;
}

static int print(const void *call, size_t format, const struct output *out, struct tally_error *why)
{
    if (format == FORMAT_JSON)
        compare_print_json(call, out->file);
    else if (format == FORMAT_CSV)
        compare_print_csv(call, out->file);
    else
        return compare_print_text(call, out, why);
    return 0;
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
    struct compare_call call;
    compare_parse(&call, line);
    struct comparison *comparison = &call.comparison;
    struct output out = { 0 };
    struct tally_error why;
    int status = result_protect(line->output, &why);
    if (status == 0)
        status = output_open(&out, line->output, stdout, &why);
    out.markdown = line->format == FORMAT_MARKDOWN;
    if (status == 0)
        status = fill_and_pair(&call, &why);
    if (status == 0) {
        comparison_judge(comparison);
        comparison_note_conditions(comparison);
        gate_apply(&call.gate, comparison);
        status = comparison->arena.exhausted
                     ? fail_memory(&why)
                     : publish_results(print, &call, line->format, &out, &why);
    }
    output_discard(&out);
    int exit_status =
        status < 0 ? complain("%s", why.message) : explain_gate(&call.gate, comparison);
    diff_close(&call.functions);
    comparison_free(comparison);
    free(call.gate.limits.items);
    return call.exit_status ? call.exit_status : exit_status;
}

const struct verb compare_verb = {
    .name = "compare",
    .summary = "say whether two commands, or two saved results, really differ",
    .help = compare_help,
    .formats = USUAL_FORMATS ",markdown",
    .run = run_compare,
};
