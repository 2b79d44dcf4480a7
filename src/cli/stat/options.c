#include "base/text.h"
#include "cli/stat/call.h"

#include <string.h>

enum {
    MOST_RUNS = 1000000,
    USUAL_LEVEL = 2,
    DEEPEST_LEVEL = 9,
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
    "  -M, --metrics LIST     ipc, branch, cache, tlb, flops, bandwidth, energy, topdown, mix,\n"
    "                         roofline, or single metrics\n"
    "      --level N          show topdown down to level N, not 2; from 3 on, that takes the\n"
    "                         vendor's metrics ('tally doctor' says how to get them)\n" SUBJECT_HELP
    "How:\n"
    "  -r, --repeat N         run N times, and show the mean and the standard deviation\n"
    "  -I, --interval MS      show the counts of every MS milliseconds\n"
    "      --per-thread       also show each thread\n"
    "      --passes           rerun the command instead of sharing counters over time\n"
    "      --strict           exit with 1 if an event or metric has no value\n"
    "Results:\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Exits as the command does; with 1 if --strict fails, and 2 for misuse.\n\n"
    "Example:\n"
    "  tally stat -e instructions,page-faults -o before.json -- ./app input\n";

static void check_combination(const struct stat_call *call)
{
    bool reruns = call->runs > 1 || call->in_passes;
    option_require(call->subject.command || !reruns, "-r and --passes need a command");
    option_require(!reruns || !call->interval_ns, "-I follows one run, so drop -r and --passes");
    option_require(
        !reruns || !call->per_thread,
        "threads differ from run to run, so --per-thread does not go with -r or --passes");
    option_require(
        !call->per_thread || !call->interval_ns || call->subject.set.scope != TALLY_SCOPE_COMMAND,
        "a command's threads give their counts when they end, so --per-thread goes with -I "
        "only for a running process (-p)");
}

/* A set takes "topdown" for level 1, and "topdown2" for two levels. */
static void choose_level(const char **metrics, uint64_t level)
{
    static const char name[] = "topdown";
    if (!*metrics && !level)
        return;
    const char *list = *metrics ? *metrics : name, *rest = list;
    char *deeper = option_copy("", 2 * strlen(list)), *end = deeper;
    bool has_topdown = false;
    for (const char *found; (found = strcasestr(rest, name));) {
        const char *behind = found + strlen(name);
        end = mempcpy(end, rest, (size_t)(behind - rest));
        rest = behind;
        if (text_is_name_character(*behind) || (found > list && text_is_name_character(found[-1])))
            continue;
        *end++ = (char)('0' + (level ? level : USUAL_LEVEL));
        has_topdown = true;
    }
    memcpy(end, rest, strlen(rest) + 1);
    option_require(has_topdown || !level, "--level goes with -M topdown");
    *metrics = deeper;
}

void stat_parse(struct stat_call *call, struct command_line *line)
{
    *call = (struct stat_call){ .runs = 1 };
    uint64_t level = 0;
    const struct option_spec specs[] = {
        { "metrics", 'M', .list = &call->subject.set.metrics },
        { "level", .number = &level, 1, DEEPEST_LEVEL },
        { "repeat", 'r', .number = &call->runs, 1, MOST_RUNS },
        { "interval", 'I', .number = &call->interval_ns, 1, LONGEST_INTERVAL_MS },
        { "per-thread", .flag = &call->per_thread },
        { "passes", .flag = &call->in_passes },
        { "strict", .flag = &call->strict },
        { 0 },
    };
    subject_parse(&call->subject, line, specs, NULL);
    choose_level(&call->subject.set.metrics, level);
    call->interval_ns *= 1000000; /* it was given in milliseconds */
    call->output = line->output;
    call->format = (enum format)line->format;
    check_combination(call);
}
