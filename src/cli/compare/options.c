#include "cli/compare/options.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char compare_help[] =
    "usage: tally compare [OPTIONS] 'COMMAND A' 'COMMAND B'\n"
    "       tally compare [OPTIONS] A.json B.json\n\n"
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
    "  -w, --warmup N         runs of each that are not counted (1)\n"
    "      --backend NAME     auto (the default), kernel, soft or registers\n"
    "      --set KEY=VALUE    a setting of the backend\n"
    "      --pin CPUS         run them on these CPUs alone\n"
    "      --show-output      pass their output to standard error\n"
    "  -q, --quiet            show no progress\n\n"
    "Exits with 1 if the gate fails, with 2 if it is undecided, and as a command that fails "
    "does.\n\n"
    "Example:\n"
    "  tally compare -e instructions --fail-above 1% 'old/app input' 'new/app input'\n";

enum {
    MOST_RUNS = 1000000,
    OPTION_FAIL_ABOVE = 256,
    OPTION_CONFIDENCE,
    OPTION_FORMAT,
    OPTION_BACKEND,
    OPTION_SET,
    OPTION_PIN,
    OPTION_SHOW_OUTPUT,
};

static const struct option known[] = {
    { "events", required_argument, NULL, 'e' },
    { "metrics", required_argument, NULL, 'M' },
    { "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
    { "confidence", required_argument, NULL, OPTION_CONFIDENCE },
    { "format", required_argument, NULL, OPTION_FORMAT },
    { "output", required_argument, NULL, 'o' },
    { "quiet", no_argument, NULL, 'q' },
    { "repeat", required_argument, NULL, 'r' },
    { "runs", required_argument, NULL, 'r' }, /* as hyperfine has it */
    { "warmup", required_argument, NULL, 'w' },
    { "backend", required_argument, NULL, OPTION_BACKEND },
    { "set", required_argument, NULL, OPTION_SET },
    { "pin", required_argument, NULL, OPTION_PIN },
    { "ignore-failure", no_argument, NULL, 'i' },
    { "show-output", no_argument, NULL, OPTION_SHOW_OUTPUT },
    { 0 },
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

static void add_limit(struct compare_options *options, const char *text)
{
    if (strstr(text, "%,"))
        exit(complain("--fail-above takes one limit; give the option once for each"));
    const char *equals = strrchr(text, '=');
    struct gate_limit limit = { .percent =
                                    parse_percent("--fail-above", equals ? equals + 1 : text) };
    if (equals)
        limit.event = strndup(text, (size_t)(equals - text));
    if ((equals && !limit.event) || !array_push(&options->gate.limits, limit))
        exit(complain("out of memory"));
}

static void take_live_option(struct compare_options *options, int option)
{
    if (option == 'r')
        options->plan.fixed = option_number("--repeat", optarg, 1, MOST_RUNS);
    else if (option == 'w')
        options->warm_ups = option_number("--warmup", optarg, 0, MOST_RUNS);
    else if (option == OPTION_BACKEND)
        options->backend = option_backend(optarg);
    else if (option == OPTION_SET)
        option_setting(&options->settings, NULL, optarg);
    else if (option == OPTION_PIN)
        options->pin = optarg;
    options->show_output |= option == OPTION_SHOW_OUTPUT;
    for (const struct option *entry = known; entry->name; entry++) {
        if (entry->val == option) {
            options->live_option = entry->name;
            break;
        }
    }
}

static void take_option(struct compare_options *options, int option)
{
    switch (option) {
    case 'e':
        option_join(&options->events, optarg);
        break;
    case 'M':
        option_join(&options->metrics, optarg);
        break;
    case 'o':
        options->output = optarg;
        break;
    case 'i':
        options->ignore_failure = true;
        break;
    case 'q':
        options->quiet = true;
        break;
    case OPTION_FAIL_ABOVE:
        add_limit(options, optarg);
        break;
    case OPTION_CONFIDENCE:
        options->plan.confidence = parse_percent("--confidence", optarg) / 100;
        if (options->plan.confidence < 0.5 || options->plan.confidence > 0.99999)
            exit(complain("--confidence takes 50%% to 99.999%%, not '%s'", optarg));
        break;
    default:
        take_live_option(options, option);
    }
}

void compare_options_parse(struct compare_options *options, int argc, char **argv)
{
    static const char *const formats[] = { "table", "json", "csv", "markdown" };
    *options = (struct compare_options){ .warm_ups = 1, .plan.confidence = 0.95 };
    const char *format = NULL;
    for (int option;
         (option = next_option(&compare_verb, argc, argv, "e:M:o:qr:w:i", known)) != -1;)
        if (option == OPTION_FORMAT)
            format = optarg;
        else
            take_option(options, option);
    options->format = (enum compare_format)option_format_among(format, options->output, formats,
                                                               COUNT_OF(formats));
    options->plan.has_gate = options->gate.limits.count > 0;
    options->gate.names_events = options->events != NULL;
    if (argc - optind != SIDES)
        exit(complain("compare takes two commands, each in quotes, or two saved results; see "
                      "tally compare --help"));
    for (int side = 0; side < SIDES; side++) {
        options->operands[side] = argv[optind + side];
        if (!argv[optind + side][strspn(argv[optind + side], " \t\n")])
            exit(complain("command %c is empty", 'A' + side));
    }
}

void compare_options_free(struct compare_options *options)
{
    for (size_t i = 0; i < options->gate.limits.count; i++)
        free(options->gate.limits.items[i].event);
    free(options->gate.limits.items);
    free(options->events);
    free(options->metrics);
    free(options->settings);
}
