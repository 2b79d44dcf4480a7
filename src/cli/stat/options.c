#include "cli/stat/options.h"

#include <stdlib.h>

enum {
    MOST_RUNS = 1000000,
    LONGEST_INTERVAL_MS = 24 * 60 * 60 * 1000,
};

const char stat_help[] =
    "usage: tally stat [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
    "       tally stat [OPTIONS] -p PID | -t TID | -a | -C CPUS | -G CGROUP [[--] COMMAND...]\n\n"
    "Counts events in a command, with its threads and children, or in what already runs: while\n"
    "the command lasts, or else until Ctrl-C. Results go to standard error, or with -o - to\n"
    "standard output.\n\n"
    "What to count ('tally list' shows the names):\n"
    "  -e, --events LIST      such as cycles:u,PAPI_L1_DCM,sched:sched_switch\n"
    "  -M, --metrics LIST     ipc, branch, cache, tlb, flops, topdown, or single "
    "metrics\n" SUBJECT_HELP "How:\n"
    "  -r, --repeat N         run N times, and show the mean and the standard deviation\n"
    "  -I, --interval MS      show the counts of every MS milliseconds\n"
    "      --per-thread       also show each thread\n"
    "      --passes           rerun the command instead of sharing counters over time\n"
    "      --strict           exit with 1 if an event or metric has no value\n"
    "Results:\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Exits as the command does; with 1 if --strict fails, and 2 for misuse.\n\n"
    "Example:\n"
    "  tally stat -e instructions,page-faults -o before.json -- ./app input\n";

enum {
    OPTION_PER_THREAD = FIRST_OWN_OPTION,
    OPTION_PASSES,
    OPTION_STRICT,
    OPTION_FORMAT,
};

static const struct option long_options[] = {
    SUBJECT_OPTIONS,
    { "metrics", required_argument, NULL, 'M' },
    { "repeat", required_argument, NULL, 'r' },
    { "interval", required_argument, NULL, 'I' },
    { "per-thread", no_argument, NULL, OPTION_PER_THREAD },
    { "passes", no_argument, NULL, OPTION_PASSES },
    { "strict", no_argument, NULL, OPTION_STRICT },
    { "output", required_argument, NULL, 'o' },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { 0 },
};

static void take_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'M':
        option_join(&options->metrics, optarg);
        break;
    case 'r':
        options->runs = option_number("--repeat", optarg, 1, MOST_RUNS);
        break;
    case 'I':
        options->interval_ns =
            option_number("--interval", optarg, 1, LONGEST_INTERVAL_MS) * 1000000;
        break;
    case 'o':
        options->output = optarg;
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
    option_require(options->subject.command || !reruns, "-r and --passes need a command");
    option_require(!reruns || !options->interval_ns, "-I follows one run, so drop -r and --passes");
    option_require(
        !reruns || !options->per_thread,
        "threads differ from run to run, so --per-thread does not go with -r or --passes");
    option_require(
        !options->per_thread || !options->interval_ns ||
            options->subject.set.scope != TALLY_SCOPE_COMMAND,
        "a command's threads give their counts when they end, so --per-thread goes with -I "
        "only for a running process (-p)");
}

void stat_options_parse(struct stat_options *options, int argc, char **argv)
{
    *options = (struct stat_options){ .subject = SUBJECT_START, .runs = 1 };
    const char *format = NULL;
    for (int option; (option = next_option(&stat_verb, argc, argv,
                                           SUBJECT_LETTERS "M:r:I:o:", long_options)) != -1;)
        if (option == OPTION_FORMAT)
            format = optarg;
        else if (!subject_take(&options->subject, option))
            take_option(options, option);
    options->format = option_format(format, options->output);
    subject_finish(&options->subject, argc, argv);
    check_combination(options);
}

void stat_options_free(struct stat_options *options)
{
    subject_free(&options->subject);
    free(options->metrics);
}
