/* tally annotate: a function's source and instructions, with their counts. */
#include "cli/report/options.h"
#include "cli/report/run.h"

#include <stdlib.h>
#include <string.h>

static void take_syntax(void *context, const char *text)
{
    struct report_request *request = context;
    request->opts.att_syntax = option_choice("--syntax", text, "intel,att");
}

static int run_annotate(struct command_line *line)
{
    struct report_request request = { .opts.view = VIEW_ANNOTATION };
    struct report_opts *opts = &request.opts;
    const struct option_spec specs[] = {
        { "input", 'i', .take = report_take_path },
        { "source-dir", .take = report_take_source_folder },
        { "all", .flag = &opts->shows_cold },
        { "no-instructions", .flag = &opts->hides_instructions },
        { "syntax", .take = take_syntax },
        { "no-demangle", .flag = &opts->mangled },
        { 0 },
    };
    report_request_parse(&request, line, specs);
    opts->format = (enum report_format)line->format;
    struct stat file;
    for (char **operand = line->operands; *operand; operand++) {
        /* report takes its recording as an operand, and users will try that here too. */
        if (strstr(*operand, ".data") && stat(*operand, &file) == 0)
            report_take_path(&request, *operand);
        else
            option_join(&opts->functions, *operand);
    }
    if (!opts->path)
        opts->path = "perf.data";
    int status = run_report(*opts, line->output);
    free(request.filters.items);
    return status;
}

static const char help[] =
    "usage: tally annotate [OPTIONS] [FUNCTION...]\n\n"
    "Shows a function's source lines, loops and instructions with their counts. Without a\n"
    "FUNCTION it takes the hottest. Names may hold * and ?.\n\n"
    "  -i, --input FILE       the recording; default: perf.data\n"
    "      --limit N          the N hottest functions; 0 for all\n"
    "      --min-percent P    fold what has less than this share of its function\n"
    "      --all              fold nothing, not even code without counts\n"
    "      --no-instructions  source lines and loops alone\n"
    "      --syntax SYNTAX    of x86 instructions: intel (the default) or att\n" FILTERS_HELP
    "Names and sources:\n"
    "      --source-dir DIR   look for source files here first\n"
    "      --no-inline        do not tell inlined functions apart\n"
    "      --no-demangle      C++ and Rust names as the linker has them\n" NAMES_HELP
    "Results:\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Exits with 1 if the recording is damaged, and with 2 if the function has no samples.\n\n"
    "Example:\n"
    "  tally annotate --limit 3 --min-percent 1\n";

const struct verb annotate_verb = {
    .name = "annotate",
    .summary = "a function's source lines and instructions, with their counts",
    .help = help,
    .formats = USUAL_FORMATS,
    .run = run_annotate,
};
