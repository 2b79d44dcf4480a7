#include "base/array.h"
#include "base/text.h"
#include "cli/report/run.h"
#include "cli/verb.h"

#include <stdlib.h>
#include <string.h>

extern const struct verb report_verb;

/* The options that take a list, and may be repeated. The first ones are filters on these keys. */
static const char *const filter_keys[] = { "event", "comm", "pid", "tid", "cpu", "dso", "symbol" };
enum {
    LIST_KEYS = COUNT_OF(filter_keys),
    LIST_FOCUS,
    LIST_IBS_VIEWS,
    LIST_IBS_EVENTS,
    LIST_COUNT
};

enum {
    OPTION_FORMAT = 256,
    OPTION_HTML,
    OPTION_WHERE,
    OPTION_TIME,
    OPTION_LIMIT,
    OPTION_MIN_PERCENT,
    OPTION_WEIGHT,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_NO_DEMANGLE,
    OPTION_SYMFS,
    OPTION_DEBUG_DIR,
    OPTION_KALLSYMS,
    OPTION_VIEW = 512,  /* plus an enum report_view */
    OPTION_LIST = 1024, /* plus the number of a list */
};

static const struct option options[] = {
    { "by", required_argument, NULL, 's' },
    { "input", required_argument, NULL, 'i' },
    { "output", required_argument, NULL, 'o' },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { "html", required_argument, NULL, OPTION_HTML },
    { "tree", no_argument, NULL, OPTION_VIEW + VIEW_CALLEES },
    { "callers", no_argument, NULL, OPTION_VIEW + VIEW_CALLERS },
    { "inclusive", no_argument, NULL, OPTION_VIEW + VIEW_INCLUSIVE },
    { "branches", no_argument, NULL, OPTION_VIEW + VIEW_BRANCHES },
    { "mem", no_argument, NULL, OPTION_VIEW + VIEW_MEMORY },
    { "memory", no_argument, NULL, OPTION_VIEW + VIEW_MEMORY },
    { "ibs", no_argument, NULL, OPTION_VIEW + VIEW_IBS },
    { "ibs-view", required_argument, NULL, OPTION_LIST + LIST_IBS_VIEWS },
    { "ibs-events", required_argument, NULL, OPTION_LIST + LIST_IBS_EVENTS },
    { "event", required_argument, NULL, OPTION_LIST },
    { "comm", required_argument, NULL, OPTION_LIST + 1 },
    { "pid", required_argument, NULL, OPTION_LIST + 2 },
    { "tid", required_argument, NULL, OPTION_LIST + 3 },
    { "cpu", required_argument, NULL, OPTION_LIST + 4 },
    { "dso", required_argument, NULL, OPTION_LIST + 5 },
    { "symbol", required_argument, NULL, OPTION_LIST + 6 },
    { "where", required_argument, NULL, OPTION_WHERE },
    { "time", required_argument, NULL, OPTION_TIME },
    { "focus", required_argument, NULL, OPTION_LIST + LIST_FOCUS },
    { "limit", required_argument, NULL, OPTION_LIMIT },
    { "min-percent", required_argument, NULL, OPTION_MIN_PERCENT },
    { "weight", required_argument, NULL, OPTION_WEIGHT },
    { "inline", no_argument, NULL, OPTION_INLINE },
    { "no-inline", no_argument, NULL, OPTION_NO_INLINE },
    { "no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE },
    { "symfs", required_argument, NULL, OPTION_SYMFS },
    { "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR },
    { "kallsyms", required_argument, NULL, OPTION_KALLSYMS },
    { 0 },
};

struct arguments {
    struct report_opts opts;
    const char *output;
    const char *format;
    char *lists[LIST_COUNT];
    ARRAY(struct report_filter) filters;
};

static void add_filter(struct arguments *arguments, const char *key, const char *patterns)
{
    if (!array_push(&arguments->filters, (struct report_filter){ key, patterns }))
        exit(complain("out of memory"));
}

static void take_where(struct arguments *arguments, char *text)
{
    char *equals = strchr(text, '=');
    if (!equals)
        exit(complain("--where takes KEY=VALUES, such as level=DRAM, not '%s'", text));
    *equals = '\0';
    add_filter(arguments, text, equals + 1);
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

static void take_time(struct report_opts *opts, const char *text)
{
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

static void take_least_share(struct report_opts *opts, const char *text)
{
    const char *at = text;
    opts->least_share = take_number(&at, -1);
    opts->has_least = true;
    if (at[*at == '%'] || opts->least_share < 0 || opts->least_share > 100)
        exit(complain("--min-percent takes a number from 0 to 100, not '%s'", text));
}

static void take_view(struct report_opts *opts, enum report_view view)
{
    /* --callers says which way --tree goes. */
    if (opts->view == VIEW_CALLERS && view == VIEW_CALLEES)
        return;
    if (opts->view != VIEW_FLAT && opts->view != view &&
        !(opts->view == VIEW_CALLEES && view == VIEW_CALLERS))
        exit(complain("a report has one view; see tally report --help"));
    opts->view = view;
}

static void take_path(struct report_opts *opts, const char *path)
{
    if (opts->path)
        exit(complain("report reads one recording, and was given %s and %s", opts->path, path));
    opts->path = path;
}

/* --ibs shows the chosen events. Any other view shows the samples that count towards them. */
static void take_ibs_events(struct arguments *arguments)
{
    struct tally_error why;
    if (ibs_choose_events(&arguments->opts.ibs_events, arguments->lists[LIST_IBS_EVENTS], &why) < 0)
        exit(complain("%s", why.message));
    if (arguments->opts.view != VIEW_IBS)
        add_filter(arguments, "derived", "IBS_*");
}

static void take_option(struct arguments *arguments, int option)
{
    static const char *const weights[] = { "samples", "period" };
    struct report_opts *opts = &arguments->opts;
    switch (option) {
    case 's':
    case 'e':
        option_join(&arguments->lists[option == 's' ? LIST_KEYS : 0], optarg);
        break;
    case 'i':
        take_path(opts, optarg);
        break;
    case OPTION_HTML:
        arguments->format = "html";
        /* fall through */
    case 'o':
        arguments->output = optarg;
        break;
    case OPTION_FORMAT:
        arguments->format = optarg;
        break;
    case OPTION_WHERE:
        take_where(arguments, optarg);
        break;
    case OPTION_TIME:
        take_time(opts, optarg);
        break;
    case OPTION_LIMIT:
        opts->limit = (size_t)option_number("--limit", optarg, 0, UINT32_MAX);
        opts->limit = opts->limit ? opts->limit : SIZE_MAX;
        break;
    case OPTION_MIN_PERCENT:
        take_least_share(opts, optarg);
        break;
    case OPTION_WEIGHT:
        opts->weight = option_choice("--weight", optarg, weights, COUNT_OF(weights))
                           ? WEIGHT_PERIOD
                           : WEIGHT_SAMPLES;
        break;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        opts->inlining = option == OPTION_INLINE ? INLINING_ALWAYS : INLINING_NEVER;
        break;
    case OPTION_NO_DEMANGLE:
        opts->mangled = true;
        break;
    case OPTION_SYMFS:
        opts->root = optarg;
        break;
    case OPTION_DEBUG_DIR:
        opts->debug_folder = optarg;
        break;
    case OPTION_KALLSYMS:
        opts->kallsyms = optarg;
        break;
    default:
        if (option >= OPTION_LIST)
            option_join(&arguments->lists[option - OPTION_LIST], optarg);
        else
            take_view(opts, (enum report_view)(option - OPTION_VIEW));
    }
}

static int run(int argc, char **argv)
{
    static const char *const formats[] = { "table", "json", "csv", "folded", "pprof", "html" };
    struct arguments arguments = { 0 };
    struct report_opts *opts = &arguments.opts;
    for (int option; (option = next_option(&report_verb, argc, argv, "s:e:i:o:", options)) != -1;)
        take_option(&arguments, option);
    opts->format = (enum report_format)option_format_among(arguments.format, arguments.output,
                                                           formats, COUNT_OF(formats));
    for (int i = optind; i < argc; i++)
        take_path(opts, argv[i]);
    if (!opts->path)
        opts->path = "perf.data";
    for (size_t i = 0; i < COUNT_OF(filter_keys); i++)
        if (arguments.lists[i])
            add_filter(&arguments, filter_keys[i], arguments.lists[i]);
    opts->keys = arguments.lists[LIST_KEYS];
    opts->focus = arguments.lists[LIST_FOCUS];
    opts->ibs_views = arguments.lists[LIST_IBS_VIEWS];
    if (opts->ibs_views)
        take_view(opts, VIEW_IBS);
    if (arguments.lists[LIST_IBS_EVENTS])
        take_ibs_events(&arguments);
    opts->filters = arguments.filters.items;
    opts->filter_count = arguments.filters.count;
    if (opts->focus && opts->view == VIEW_FLAT)
        opts->view = VIEW_CALLEES;

    int status = run_report(*opts, arguments.output);
    for (size_t i = 0; i < LIST_COUNT; i++)
        free(arguments.lists[i]);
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
    .run = run,
};
