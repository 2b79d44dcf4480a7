#include "cli/report/options.h"
#include "cli/report/run.h"

#include <stdlib.h>

struct arguments {
    struct report_request request;
    bool views[VIEW_IBS + 1];
    const char *ibs_events;
};

static void take_weight(void *context, const char *text)
{
    struct report_request *request = context;
    request->opts.weight =
        option_choice("--weight", text, "samples,period") ? WEIGHT_PERIOD : WEIGHT_SAMPLES;
}

/* --ibs shows the chosen events. Any other view shows the samples that count towards them. */
static void take_ibs_events(struct arguments *arguments)
{
    struct tally_error why;
    if (ibs_choose_events(&arguments->request.opts.ibs_events, arguments->ibs_events, &why) < 0)
        exit(complain("%s", why.message));
    if (arguments->request.opts.view != VIEW_IBS)
        report_add_filter(&arguments->request, "derived", "IBS_*");
}

static void parse(struct arguments *arguments, struct command_line *line)
{
    struct report_opts *opts = &arguments->request.opts;
    bool *views = arguments->views;
    const struct option_spec specs[] = {
        { "by", 's', .list = &opts->keys },
        { "input", 'i', .take = report_take_path },
        { "html", .text = &line->output, .given = &line->format_name },
        { "tree", .flag = &views[VIEW_CALLEES] },
        { "callers", .flag = &views[VIEW_CALLERS] },
        { "calls", .flag = &views[VIEW_CALLS] },
        { "inclusive", .flag = &views[VIEW_INCLUSIVE] },
        { "branches", .flag = &views[VIEW_BRANCHES] },
        { "mem", .flag = &views[VIEW_MEMORY] },
        { "memory", .flag = &views[VIEW_MEMORY] },
        { "ibs", .flag = &views[VIEW_IBS] },
        { "ibs-view", .list = &opts->ibs_views, .flag = &views[VIEW_IBS] },
        { "sharing", .given = &opts->ibs_views, .flag = &views[VIEW_IBS] },
        { "ibs-events", .list = &arguments->ibs_events },
        { "focus", .list = &opts->focus },
        { "weight", .take = take_weight },
        { "no-source", .flag = &opts->hides_source },
        { "source-dir", .take = report_take_source_folder },
        { "no-demangle", .flag = &opts->mangled },
        { 0 },
    };
    report_request_parse(&arguments->request, line, specs);
    opts->format = (enum report_format)line->format;
    for (char **path = line->operands; *path; path++)
        report_take_path(&arguments->request, *path);
}

static enum report_view choose_view(const struct arguments *arguments)
{
    enum report_view chosen = VIEW_FLAT;
    for (enum report_view view = VIEW_FLAT; view < COUNT_OF(arguments->views); view++) {
        if (!arguments->views[view])
            continue;
        /* --callers says which way --tree goes. */
        option_require(chosen == VIEW_FLAT || (chosen == VIEW_CALLEES && view == VIEW_CALLERS),
                       "a report has one view; see tally report --help");
        chosen = view;
    }
    return chosen == VIEW_FLAT && arguments->request.opts.focus ? VIEW_CALLEES : chosen;
}

static int run(struct command_line *line)
{
    struct arguments arguments = { 0 };
    struct report_opts *opts = &arguments.request.opts;
    parse(&arguments, line);
    if (!opts->path)
        opts->path = "perf.data";
    opts->view = choose_view(&arguments);
    if (arguments.ibs_events)
        take_ibs_events(&arguments);

    int status = run_report(*opts, line->output);
    free(arguments.request.filters.items);
    return status;
}

static const char help[] =
    "usage: tally report [OPTIONS] [FILE]\n\n"
    "Shows where a recording's samples were taken. FILE is perf.data unless named; - is\n"
    "standard input.\n\n"
    "Views (without one, a row for each command, file and function):\n"
    "      --tree             callees, from the outermost function inwards\n"
    "      --callers          callers, from the sampled function outwards\n"
    "      --inclusive        a row for each function, with all that it calls\n"
    "      --calls            callers and callees, with the number of calls (record --exact -g)\n"
    "      --branches         sources and targets in the branch history, and mispredictions\n"
    "      --mem              memory accesses: what data, from which level, how slow\n"
    "      --sharing          cache lines that threads contend for: false and true sharing\n"
    "      --ibs              AMD IBS: rates, latencies, sources, costly loads and lines\n"
    "      --ibs-view LIST    these parts of it, whole: events ops fetches sources nodes\n"
    "                         latency fetch_latency tlb fetch_tlb loads data lines sharing;\n"
    "                         or samples, a row for each as CSV\n"
    "  -s, --by KEYS          event comm pid tid cpu ring dso symbol file line address offset\n"
    "                         branches: to_dso to_symbol to_line to_address\n"
    "                         memory: data_symbol data_address page page_size cache_line\n"
    "                                 level tlb access latency\n"
    "                         IBS: source derived\n"
    "Filters (lists with commas; names may hold * and ?, numbers may be ranges):\n"
    "  -e, --event, --comm, --pid, --tid, --cpu, --dso, --symbol LIST\n"
    "                         a C++ or Rust symbol may be mangled, or have its parameter list\n"
    "      --where KEY=LIST   the same for any key\n"
    "      --ibs-events LIST  samples of these derived events; with --ibs, their totals\n"
    "      --time FROM-TO     seconds after the first sample\n"
    "      --frames LIST      only these functions of each stack, as in 'py::*', or dso=LIST or\n"
    "                         file=LIST; a sample counts for the innermost of them\n"
    "      --focus LIST       only the stacks through these functions, starting there\n"
    "Names:\n"
    "      --inline           inlined functions in every view, not only in stacks\n"
    "      --no-inline        in none\n"
    "      --no-demangle      C++ and Rust names as the linker has them\n" NAMES_HELP
    "Results:\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv, html, folded, pprof, callgrind\n"
    "                         or script (as perf script prints samples)\n"
    "      --html FILE        short for --format html -o FILE\n"
    "      --no-source        leave source text and instructions out of the page\n"
    "      --source-dir DIR   look for the page's source files here first\n"
    "      --limit N          rows for each event; 0 for all (on a terminal: 40)\n"
    "      --min-percent P    leave smaller rows out (a tree as a table: 0.5)\n"
    "      --weight WHAT      what folded stacks count: period (the default) or samples\n\n"
    "Exits with 1 if the recording is damaged and the report partial.\n\n"
    "Example:\n"
    "  tally report --by symbol,line --limit 10\n";

const struct verb report_verb = {
    .name = "report",
    .summary = "tables, call trees and flame graphs from any perf.data",
    .help = help,
    .formats = USUAL_FORMATS ",folded,pprof,html,callgrind,script",
    .run = run,
};
