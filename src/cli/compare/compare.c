/* tally compare: is the difference between two commands, or two saved results, real? */
#include "cli/compare/compare.h"

#include "base/text.h"
#include "results/combine.h"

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

/* A folder holds one file for each run. */
static int load_runs(struct saved *runs, const char *operand, bool ignore_failure,
                     struct tally_error *why)
{
    struct path_list files = { 0 };
    int status = path_list_add(&files, operand, why);
    path_list_sort(&files);
    uint32_t rank = 0;
    for (size_t i = 0; status == 0 && i < files.paths.count; i++) {
        struct saved run;
        status = saved_load(&run, files.paths.items[i], why);
        if (status == 0 && i && (run.results.rank.number != rank || run.results.is_child))
            status = fail(why, TALLY_E_INVALID,
                          "it is another process's, and no further run; tally merge joins ranks, "
                          "and `tally stat -r N -o FILE` adds up a program's processes");
        if (status == 0 && run.exit_status && !ignore_failure)
            status =
                fail(why, TALLY_E_INVALID,
                     "its command exited with %d; -i compares it all the same", run.exit_status);
        rank = run.results.rank.number;
        if (status == 0)
            status = saved_combine(runs, &run, COMBINE_RUNS, why);
        else
            error_prefix(why, "%s: ", files.paths.items[i]);
        saved_free(&run);
    }
    path_list_free(&files);
    return status;
}

static int compare_saved(struct compare_options *options, struct saved saved[SIDES],
                         struct outcome *outcome, struct tally_error *why)
{
    if (options->live_option)
        return fail(why, TALLY_E_INVALID, "--%s is for commands, and these are saved results",
                    options->live_option);
    int status = 0;
    for (int side = 0; status == 0 && side < SIDES; side++)
        status = load_runs(&saved[side], options->operands[side], options->ignore_failure, why);
    if (options->metrics)
        option_join(&options->events, options->metrics);
    if (status == 0)
        status = comparison_add_saved(&outcome->comparison, saved, options->events, why);
    if (status == 0 && !outcome->comparison.rows.count)
        status = fail(why, TALLY_E_INVALID, "the results hold no events");
    return status;
}

static int gather(struct compare_options *options, struct saved saved[SIDES],
                  struct outcome *outcome, struct tally_error *why)
{
    bool a_is_saved = names_a_result(options->operands[SIDE_A]);
    if (a_is_saved != names_a_result(options->operands[SIDE_B]))
        return fail(why, TALLY_E_INVALID,
                    "'%s' is taken for a saved result, but '%s' is a command or does not exist; "
                    "compare takes two of a kind",
                    options->operands[!a_is_saved], options->operands[a_is_saved]);
    return a_is_saved ? compare_saved(options, saved, outcome, why)
                      : compare_commands(options, outcome, why);
}

static int compare_and_print(struct compare_options *options, struct saved saved[SIDES],
                             struct outcome *outcome, struct tally_error *why)
{
    static outcome_printer *const printers[] = { compare_print_table, compare_print_json,
                                                 compare_print_csv, compare_print_markdown };
    struct output out = { 0 };
    int status = saved_protect(options->output, why);
    if (status == 0)
        status = output_open(&out, options->output, stdout, why);
    if (status == 0)
        status = gather(options, saved, outcome, why);
    if (status == 0) {
        comparison_judge(&outcome->comparison);
        apply_gate(options, outcome);
        status = printers[options->format](options, outcome, &out, why);
    }
    if (status == 0)
        return output_close(&out, why);
    output_discard(&out);
    return status;
}

static int explain_gate(const struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->comparison.rows.count; i++) {
        const struct difference *row = &outcome->comparison.rows.items[i];
        if (!row->is_regression)
            continue;
        complain("%s%s%s grew by more than --fail-above allows%s", row->marks.name,
                 row->region ? " in " : "", row->region ? row->region : "",
                 outcome->regressions > 1 ? ", and so did others" : "");
        return EXIT_GATE;
    }
    return outcome->undecided.code ? complain("%s", outcome->undecided.message) : EXIT_OK;
}

static int run_compare(int argc, char **argv)
{
    struct compare_options options;
    compare_options_parse(&options, argc, argv);
    struct outcome outcome = { .comparison.confidence = options.confidence };
    struct saved saved[SIDES] = { 0 };
    struct tally_error why;
    int status = compare_and_print(&options, saved, &outcome, &why);
    int exit_status = status < 0 ? exit_status_of(status, &why) : explain_gate(&outcome);
    for (int side = 0; side < SIDES; side++)
        saved_free(&saved[side]);
    comparison_free(&outcome.comparison);
    compare_options_free(&options);
    return outcome.exit_status ? outcome.exit_status : exit_status;
}

const struct verb compare_verb = {
    .name = "compare",
    .summary = "say whether two commands, or two saved results, really differ",
    .help = compare_help,
    .run = run_compare,
};
