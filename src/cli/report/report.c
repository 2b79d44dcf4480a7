#include "base/array.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/report/run.h"

#include <stdlib.h>
#include <string.h>

/* These keys have an option of their own, in place of --where. */
static const char *const filter_keys[] = { "event", "comm", "pid", "tid", "cpu", "dso", "symbol" };

struct arguments {
    struct report_opts opts;
    bool views[VIEW_IBS + 1];
    const char *patterns[COUNT_OF(filter_keys)];
    const char *ibs_events;
    ARRAY(struct report_filter) filters;
};

static void add_filter(struct arguments *arguments, const char *key, const char *patterns)
{
    if (!array_push(&arguments->filters, (struct report_filter){ key, patterns }))
        exit(complain("out of memory"));
}

static void take_where(void *arguments, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        exit(complain("--where takes KEY=VALUES, such as level=DRAM, not '%s'", text));
    add_filter(arguments, option_copy(text, (size_t)(equals - text)), equals + 1);
}

static struct report_opts *opts_of(void *context)
{
    struct arguments *arguments = context;
    return &arguments->opts;
}

/* Steps over a number that is not negative, if there is one. */
static double take_number(const char **text, double otherwise)
{
    *text += strspn(*text, " ");
    if (!strspn(*text, "0123456789."))
        return otherwise;
    char *end;
    double number = text_to_double(*text, &end);
    *text = end + strspn(end, " ");
    return number;
}

static void take_time(void *arguments, const char *text)
{
    struct report_opts *opts = opts_of(arguments);
    const double latest = 1e9;
    const char *at = text;
    double from = take_number(&at, 0);
    bool has_dash = *at == '-';
    at += has_dash;
    double to = take_number(&at, latest);
    if (!has_dash || *at || !(from < to && to <= latest))
        exit(complain("--time takes seconds after the first sample as FROM-TO, FROM- or -TO, "
                      "not '%s'",
                      text));
    opts->from_ns = (uint64_t)(from * 1e9);
    opts->to_ns = (uint64_t)(to * 1e9) + ((uint64_t)(to * 1e9) == 0);
}

static void take_least_share(void *arguments, const char *text)
{
    struct report_opts *opts = opts_of(arguments);
    const char *at = text;
    opts->least_share = take_number(&at, -1);
    opts->has_least = true;
    if (at[*at == '%'] || opts->least_share < 0 || opts->least_share > 100)
        exit(complain("--min-percent takes a number from 0 to 100, not '%s'", text));
}

static void take_weight(void *arguments, const char *text)
{
    opts_of(arguments)->weight =
        option_choice("--weight", text, "samples,period") ? WEIGHT_PERIOD : WEIGHT_SAMPLES;
}

static void take_path(void *arguments, const char *path)
{
    struct report_opts *opts = opts_of(arguments);
    if (opts->path)
        exit(complain("report reads one recording, and was given %s and %s", opts->path, path));
    opts->path = path;
}

/* --ibs shows the chosen events. Any other view shows the samples that count towards them. */
static void take_ibs_events(struct arguments *arguments)
{
    struct tally_error why;
    if (ibs_choose_events(&arguments->opts.ibs_events, arguments->ibs_events, &why) < 0)
        exit(complain("%s", why.message));
    if (arguments->opts.view != VIEW_IBS)
        add_filter(arguments, "derived", "IBS_*");
}

static void parse(struct arguments *arguments, struct command_line *line)
{
    struct report_opts *opts = &arguments->opts;
    bool *views = arguments->views;
    uint64_t limit = 0;
    bool has_limit = false;
    const char *inlining = NULL;
    const struct option_spec specs[] = {
        { "by", 's', .list = &opts->keys },
        { "input", 'i', .take = take_path },
        { "html", .text = &line->output, .given = &line->format_name },
        { "tree", .flag = &views[VIEW_CALLEES] },
        { "callers", .flag = &views[VIEW_CALLERS] },
        { "inclusive", .flag = &views[VIEW_INCLUSIVE] },
        { "branches", .flag = &views[VIEW_BRANCHES] },
        { "mem", .flag = &views[VIEW_MEMORY] },
        { "memory", .flag = &views[VIEW_MEMORY] },
        { "ibs", .flag = &views[VIEW_IBS] },
        { "ibs-view", .list = &opts->ibs_views, .flag = &views[VIEW_IBS] },
        { "ibs-events", .list = &arguments->ibs_events },
        { "event", 'e', .list = &arguments->patterns[0] },
        { "comm", .list = &arguments->patterns[1] },
        { "pid", .list = &arguments->patterns[2] },
        { "tid", .list = &arguments->patterns[3] },
        { "cpu", .list = &arguments->patterns[4] },
        { "dso", .list = &arguments->patterns[5] },
        { "symbol", .list = &arguments->patterns[6] },
        { "where", .take = take_where },
        { "time", .take = take_time },
        { "focus", .list = &opts->focus },
        { "limit", .number = &limit, 0, UINT32_MAX, .flag = &has_limit },
        { "min-percent", .take = take_least_share },
        { "weight", .take = take_weight },
        { "inline", .given = &inlining },
        { "no-inline", .given = &inlining },
        { "no-demangle", .flag = &opts->mangled },
        { "symfs", .text = &opts->root },
        { "debug-dir", .text = &opts->debug_folder },
        { "kallsyms", .text = &opts->kallsyms },
        { 0 },
    };
    options_parse(line, specs, arguments);
    opts->format = (enum report_format)line->format;
    opts->limit = has_limit && !limit ? SIZE_MAX : (size_t)limit;
    if (inlining)
        opts->inlining = strcmp(inlining, "inline") == 0 ? INLINING_ALWAYS : INLINING_NEVER;
    for (char **path = line->operands; *path; path++)
        take_path(arguments, *path);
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
    return chosen == VIEW_FLAT && arguments->opts.focus ? VIEW_CALLEES : chosen;
}

static int run(struct command_line *line)
{
    struct arguments arguments = { 0 };
    struct report_opts *opts = &arguments.opts;
    parse(&arguments, line);
    if (!opts->path)
        opts->path = "perf.data";
    opts->view = choose_view(&arguments);
    for (size_t i = 0; i < COUNT_OF(filter_keys); i++)
        if (arguments.patterns[i])
            add_filter(&arguments, filter_keys[i], arguments.patterns[i]);
    if (arguments.ibs_events)
        take_ibs_events(&arguments);
    opts->filters = arguments.filters.items;
    opts->filter_count = arguments.filters.count;

    int status = run_report(*opts, line->output);
    free(arguments.filters.items);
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
    "      --branches         sources and targets in the branch history, and mispredictions\n"
    "      --mem              memory accesses: what data, from which level, how slow\n"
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
    "      --focus LIST       only the stacks through these functions, starting there\n"
    "Names:\n"
    "      --inline           inlined functions in every view, not only in stacks\n"
    "      --no-inline        in none\n"
    "      --no-demangle      C++ and Rust names as the linker has them\n"
    "      --symfs DIR        look for all files below this folder\n"
    "      --debug-dir DIR    look for debug files here first\n"
    "      --kallsyms FILE    a copy of the recorded kernel's /proc/kallsyms\n"
    "Results:\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv, folded, pprof or html\n"
    "      --html FILE        short for --format html -o FILE\n"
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
    .formats = USUAL_FORMATS ",folded,pprof,html",
    .run = run,
};
