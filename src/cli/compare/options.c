#include "base/text.h"
#include "cli/compare/call.h"
#include "cli/repeatable.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char compare_help[] =
    "usage: tally compare [OPTIONS] 'COMMAND A' 'COMMAND B'\n"
    "       tally compare [OPTIONS] A.json B.json\n"
    "       tally compare [OPTIONS] --repeatable A.json 'COMMAND B'\n\n"
    "Says for each event whether B really differs from A. Commands run in turns, after a warm-up.\n"
    "A saved result is the JSON of tally stat, of regions, of tally merge or of PAPI_hl_*, or a\n"
    "folder with the files of one or more runs.\n\n"
    "  -e, --events LIST      what to count; for saved results, which rows to show\n"
    "  -M, --metrics LIST     metrics or groups of them\n"
    "      --fail-above N%    exit 1 if an event has surely grown by more than that;\n"
    "                         EVENT=N% sets one event's limit, and may be repeated\n"
    "  -i, --ignore-failure   also compare a command that fails, or failed\n"
    "      --confidence N%    for all rows together (95%)\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv or markdown\n"
    "For commands:\n"
    "  -r, --repeat N         runs of each command (10; 3 if the counts repeat; up to 80 if\n"
    "                         --fail-above needs them)\n"
    "  -w, --warmup N         runs of each that are not counted (1)\n" BACKEND_HELP FILTER_HELP
    "      --no-functions     do not run them once more to find the functions that differ\n"
    "      --set KEY=VALUE    a setting of the backend\n" REPEATABLE_HELP
    "      --pin CPUS         run them on these CPUs alone\n"
    "      --show-output      pass their output to standard error\n"
    "  -q, --quiet            show no progress\n\n"
    "Exits with 1 if the gate fails, with 2 if it is undecided, and as a command that fails "
    "does.\n\n"
    "Example:\n"
    "  tally compare -e instructions --fail-above 1% 'old/app input' 'new/app input'\n";

enum {
    MOST_RUNS = 1000000
};

static double parse_percent(const char *option, const char *text)
{
    char *end;
    double percent = text_to_double(text, &end);
    bool has_number = end != text && isfinite(percent) && percent >= 0;
    end += strspn(end, " ");
    if (!has_number || (*end && strcmp(end, "%") != 0))
        exit(complain("%s takes a percentage, such as 0.5%%, not '%s'", option, text));
    if (!*end && percent > 0 && percent < 1)
        exit(complain("%s %s could mean %g%% or %g%%; write one of those", option, text, percent,
                      100 * percent));
    return percent;
}

static void add_limit(void *context, const char *text)
{
    struct compare_call *call = context;
    if (strstr(text, "%,"))
        exit(complain("--fail-above takes one limit; give the option once for each"));
    const char *equals = strrchr(text, '=');
    struct gate_limit limit = { .percent =
                                    parse_percent("--fail-above", equals ? equals + 1 : text) };
    if (equals)
        limit.event = option_copy(text, (size_t)(equals - text));
    option_require(array_push(&call->gate.limits, limit), "out of memory");
}

static void take_confidence(void *context, const char *text)
{
    struct round_plan *plan = &((struct compare_call *)context)->comparison.plan;
    plan->confidence = parse_percent("--confidence", text) / 100;
    if (plan->confidence < 0.5 || plan->confidence > 0.99999)
        exit(complain("--confidence takes 50%% to 99.999%%, not '%s'", text));
}

void compare_parse(struct compare_call *call, struct command_line *line)
{
    struct comparison *comparison = &call->comparison;
    *call = (struct compare_call){ .warm_ups = 1, .comparison.plan.confidence = 0.95 };
    comparison->notes.arena = &comparison->arena;
    struct tally_set_opts *set = &call->set;
    *set = (struct tally_set_opts){ .size = sizeof *set, .scope = TALLY_SCOPE_COMMAND };
    const char **live = &call->live_option;
    const struct option_spec specs[] = {
        { "events", 'e', .list = &set->events },
        { "metrics", 'M', .list = &set->metrics },
        { "fail-above", .take = add_limit },
        { "confidence", .take = take_confidence },
        { "ignore-failure", 'i', .flag = &call->ignore_failure },
        { "quiet", 'q', .flag = &call->quiet },
        { "repeat", 'r', .number = &comparison->plan.fixed, 1, MOST_RUNS, .given = live },
        { "runs", 'r', .number = &comparison->plan.fixed }, /* --repeat, as hyperfine spells it */
        { "warmup", 'w', .number = &call->warm_ups, 0, MOST_RUNS, .flag = &call->has_warm_ups,
          .given = live },
        { "backend", .backend = &set->backend, .given = live },
        { "irange", .settings = &set->settings, .given = live },
        { "drange", .settings = &set->settings, .given = live },
        { "opcode", .settings = &set->settings, .given = live },
        { "no-functions", .flag = &call->skips_functions, .given = live },
        { "set", .settings = &set->settings, .given = live },
        REPEATABLE_OPTIONS,
        { "pin", .text = &call->pin, .given = live },
        { "show-output", .flag = &call->show_output, .given = live },
        { 0 },
    };
    options_parse(line, specs, call);
    repeatable_apply(set);
    comparison->plan.has_gate = call->gate.limits.count > 0;
    call->gate.names_events = set->events != NULL;
    option_require(line->argv + line->argc - line->operands == SIDES,
                   "compare takes two commands, each in quotes, or two saved results; see "
                   "tally compare --help");
    for (int side = 0; side < SIDES; side++) {
        const char *operand = call->operands[side] = line->operands[side];
        if (!operand[strspn(operand, " \t\n")])
            exit(complain("command %c is empty", 'A' + side));
    }
}
