/* tally diff: what changed from one recording to another. */
#include "cli/report/options.h"
#include "cli/report/run.h"
#include "report/diff/print.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int read_and_print(struct diff *diff, const struct command_line *line,
                          struct tally_error *why)
{
    struct output *out;
    int status = report_open_output(&out, line->output, diff->opts, RECORDINGS, why);
    if (status < 0)
        return status;
    out->markdown = line->format == DIFF_MARKDOWN;
    if (line->format == DIFF_HTML && out->width)
        status = fail(why, TALLY_E_INVALID, "this format is not for a terminal; add -o FILE");
    for (int side = 0; status == 0 && side < RECORDINGS; side++)
        status = report_read(diff->reports[side], out, why);
    if (status == 0)
        status = diff_match(diff, why);
    if (status == 0)
        status = diff_print(diff, (enum diff_format)line->format, out, why);
    return output_finish(out, status, why);
}

static int run_diff(struct command_line *line)
{
    struct report_request request = { 0 };
    bool inclusive = false;
    const struct option_spec specs[] = {
        { "by", 's', .list = &request.opts.keys },
        { "inclusive", .flag = &inclusive },
        { "html", .text = &line->output, .given = &line->format_name },
        { 0 },
    };
    report_request_parse(&request, line, specs);
    const char *paths[RECORDINGS] = { "perf.data.old", "perf.data" };
    char **operands = line->operands;
    if (operands[0] && (!operands[1] || operands[2]))
        exit(complain("diff takes two recordings, or none for perf.data.old and perf.data"));
    for (int side = 0; operands[0] && side < RECORDINGS; side++)
        paths[side] = operands[side];
    option_require(strcmp(paths[BEFORE], "-") != 0 || strcmp(paths[AFTER], "-") != 0,
                   "only one of the recordings can be standard input");
    option_require(line->format < DIFF_FOLDED || !request.opts.keys,
                   "a flame graph shows functions, so --by does not apply to folded and html");
    request.opts.view = inclusive || line->format >= DIFF_FOLDED ? VIEW_INCLUSIVE : VIEW_FLAT;

    request.opts.shows_progress = isatty(STDERR_FILENO);

    struct diff diff;
    struct tally_error why;
    int status = diff_open(&diff, &request.opts, paths, &why);
    if (status == 0)
        status = read_and_print(&diff, line, &why);
    int exit_status = exit_status_of(status, &why);
    for (size_t i = 0; status == 0 && i < diff.notes.list.count; i++)
        complain("%s", diff.notes.list.items[i]);
    if (status == 0 && (report_damage(diff.reports[BEFORE]) || report_damage(diff.reports[AFTER])))
        exit_status = EXIT_GATE;
    diff_close(&diff);
    free(request.filters.items);
    return exit_status;
}

static const char help[] =
    "usage: tally diff [OPTIONS] [A B]\n\n"
    "Shows what changed from recording A to B, largest change first. Functions, files and lines\n"
    "are matched across rebuilds. Without names it compares perf.data.old with perf.data.\n\n"
    "  -s, --by KEYS          those of tally report, such as line or dso; default: dso,symbol\n"
    "      --inclusive        each function with all that it calls\n" FILTERS_HELP "Names:\n"
    "      --inline           inlined functions in every view, not only in stacks\n"
    "      --no-inline        in none\n" NAMES_HELP "Results:\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv, markdown, folded or html\n"
    "      --html FILE        a red and blue flame graph; short for --format html -o FILE\n"
    "      --limit N          rows for each event; 0 for all (on a terminal: 40)\n"
    "      --min-percent P    leave out changes below this share of A's total\n\n"
    "Exits with 1 if a recording is damaged and the diff partial.\n\n"
    "Example:\n"
    "  tally diff --by line --limit 10 before.data after.data\n";

const struct verb diff_verb = {
    .name = "diff",
    .summary = "what changed between two recordings, by function or line",
    .help = help,
    .formats = USUAL_FORMATS ",markdown,folded,html",
    .run = run_diff,
};
