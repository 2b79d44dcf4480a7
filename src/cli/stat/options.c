#include "cli/stat/options.h"

#include <limits.h>
#include <stdlib.h>

enum {
    MOST_RUNS = 1000000,
    LONGEST_INTERVAL_MS = 24 * 60 * 60 * 1000,
};

const char stat_help[] =
    "usage: tally stat [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
    "       tally stat [OPTIONS] -p PID | -t TID | -a | -C CPUS | -G CGROUP [[--] COMMAND...]\n\n"
    "Counts events in a command, with its threads and children, or in what already runs: while\n"
    "the command lasts, or else until Ctrl-C. Results go to standard error.\n\n"
    "What to count ('tally list' shows the names):\n"
    "  -e, --events LIST      such as cycles:u,PAPI_L1_DCM,sched:sched_switch\n"
    "  -M, --metrics LIST     ipc, branch, cache, tlb, flops, topdown, or single metrics\n"
    "      --backend NAME     auto (the default), kernel, soft or registers\n"
    "      --irange RANGE     only in this code: START-END, or a function\n"
    "      --drange RANGE     only accesses to this data: START-END, or a variable\n"
    "      --opcode PATTERN   only these instructions, such as 'vfmadd*'\n"
    "      --set KEY=VALUE    a setting of the backend or processor model\n"
    "Where:\n"
    "  -p, --pid PID          a running process, with all its threads\n"
    "      --tree             ... and with its descendants\n"
    "  -t, --tid TID          one running thread\n"
    "  -a, --all-cpus         the whole system\n"
    "  -C, --cpu CPUS         all that runs on these CPUs, such as 0-3,8\n"
    "  -G, --cgroup PATH      the members of a cgroup\n"
    "How:\n"
    "  -r, --repeat N         run N times, and show the mean and the standard deviation\n"
    "  -I, --interval MS      show the counts of every MS milliseconds\n"
    "      --pin CPUS         keep the command on these CPUs\n"
    "      --per-thread       also show each thread\n"
    "      --passes           rerun the command instead of sharing counters over time\n"
    "      --strict           exit with 1 if an event or metric has no value\n"
    "Results:\n"
    "  -o, --output FILE      write them there; - is standard output\n"
    "      --format FORMAT    table (the default), json or csv\n\n"
    "The exit status is the command's, or 2 for misuse.\n";

enum {
    OPTION_BACKEND = 256,
    OPTION_IRANGE,
    OPTION_DRANGE,
    OPTION_OPCODE,
    OPTION_SET,
    OPTION_TREE,
    OPTION_PIN,
    OPTION_PER_THREAD,
    OPTION_PASSES,
    OPTION_STRICT,
    OPTION_FORMAT,
};

static const struct option long_options[] = {
    { "events", required_argument, NULL, 'e' },
    { "metrics", required_argument, NULL, 'M' },
    { "backend", required_argument, NULL, OPTION_BACKEND },
    { "irange", required_argument, NULL, OPTION_IRANGE },
    { "drange", required_argument, NULL, OPTION_DRANGE },
    { "opcode", required_argument, NULL, OPTION_OPCODE },
    { "set", required_argument, NULL, OPTION_SET },
    { "pid", required_argument, NULL, 'p' },
    { "tree", no_argument, NULL, OPTION_TREE },
    { "tid", required_argument, NULL, 't' },
    { "all-cpus", no_argument, NULL, 'a' },
    { "cpu", required_argument, NULL, 'C' },
    { "cgroup", required_argument, NULL, 'G' },
    { "repeat", required_argument, NULL, 'r' },
    { "interval", required_argument, NULL, 'I' },
    { "pin", required_argument, NULL, OPTION_PIN },
    { "per-thread", no_argument, NULL, OPTION_PER_THREAD },
    { "passes", no_argument, NULL, OPTION_PASSES },
    { "strict", no_argument, NULL, OPTION_STRICT },
    { "output", required_argument, NULL, 'o' },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { 0 },
};

static void require(bool holds, const char *complaint)
{
    if (!holds)
        exit(complain("%s", complaint));
}

static void choose_scope(struct stat_options *options, enum tally_scope scope)
{
    require(options->scope == TALLY_SCOPE_COMMAND, "give only one of -p, -t, -a and -G");
    options->scope = scope;
}

static void take_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'e':
        option_join(&options->events, optarg);
        break;
    case 'M':
        option_join(&options->metrics, optarg);
        break;
    case OPTION_BACKEND:
        options->backend = option_backend(optarg);
        break;
    case OPTION_IRANGE:
        option_setting(&options->settings, "irange", optarg);
        break;
    case OPTION_DRANGE:
        option_setting(&options->settings, "drange", optarg);
        break;
    case OPTION_OPCODE:
        option_setting(&options->settings, "opcode", optarg);
        break;
    case OPTION_SET:
        option_setting(&options->settings, NULL, optarg);
        break;
    case 'p':
    case 't':
        choose_scope(options, option == 'p' ? TALLY_SCOPE_PROCESS : TALLY_SCOPE_THREAD);
        options->pid = (pid_t)option_number(option == 'p' ? "-p" : "-t", optarg, 1, INT_MAX);
        break;
    case 'a':
        choose_scope(options, TALLY_SCOPE_SYSTEM);
        break;
    case 'C':
        options->cpus = optarg;
        break;
    case 'G':
        choose_scope(options, TALLY_SCOPE_CGROUP);
        options->cgroup = optarg;
        break;
    case 'r':
        options->runs = option_number("-r", optarg, 1, MOST_RUNS);
        break;
    case 'I':
        options->interval_ns = option_number("-I", optarg, 1, LONGEST_INTERVAL_MS) * 1000000;
        break;
    case OPTION_PIN:
        options->pin = optarg;
        break;
    case 'o':
        options->output = optarg;
        break;
    case OPTION_FORMAT:
        options->format = option_format(optarg);
        break;
    default:
        options->per_thread |= option == OPTION_PER_THREAD;
        options->passes |= option == OPTION_PASSES;
        options->strict |= option == OPTION_STRICT;
    }
}

static void check_combination(const struct stat_options *options)
{
    bool reruns = options->runs > 1 || options->passes;
    require(options->command || options->scope != TALLY_SCOPE_COMMAND,
            "stat needs a command, or -p, -t, -a, -C or -G; see tally stat --help");
    require(options->command || !(reruns || options->pin), "-r, --passes and --pin need a command");
    require(!reruns || !options->interval_ns, "-I follows one run, so drop -r and --passes");
    require(!reruns || !options->per_thread,
            "threads differ from run to run, so --per-thread does not go with -r or --passes");
    require(!options->per_thread || !options->interval_ns || options->scope != TALLY_SCOPE_COMMAND,
            "a command's threads give their counts when they end, so --per-thread goes with -I "
            "only for a running process (-p)");
}

void stat_options_parse(struct stat_options *options, int argc, char **argv)
{
    *options = (struct stat_options){ .scope = TALLY_SCOPE_COMMAND, .runs = 1 };
    bool tree = false;
    for (int option; (option = next_option(&stat_verb, argc, argv,
                                           "+e:M:p:t:aC:G:r:I:o:", long_options)) != -1;) {
        tree |= option == OPTION_TREE;
        take_option(options, option);
    }
    options->command = optind < argc ? argv + optind : NULL;
    if (options->cpus && options->scope == TALLY_SCOPE_COMMAND)
        options->scope = TALLY_SCOPE_SYSTEM;
    require(!tree || options->scope == TALLY_SCOPE_PROCESS,
            "--tree goes with -p; a command's children are always counted");
    if (tree)
        options->scope = TALLY_SCOPE_TREE;
    check_combination(options);
}

void stat_options_free(struct stat_options *options)
{
    free(options->events);
    free(options->metrics);
    free(options->settings);
}
