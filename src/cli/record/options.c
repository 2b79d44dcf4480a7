#include "cli/record/options.h"

#include "base/array.h"
#include "base/rank.h"
#include "base/text.h"
#include "sample/perf_fields.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char record_help[] =
    "usage: tally record [OPTIONS] [--] COMMAND [ARGUMENT...]\n"
    "       tally record [OPTIONS] -p PID | -t TID | -a | -C CPUS | -G CGROUP [[--] COMMAND...]\n\n"
    "Samples a command, with its threads and children, or what already runs: while the command\n"
    "lasts, or else until Ctrl-C. 'tally report' and perf both read the result.\n\n"
    "What to sample ('tally list' shows the names):\n"
    "  -e, --events LIST      default: cycles, or cpu-clock where there is no PMU. An event may\n"
    "                         have its own terms: cycles/period=100000,call-graph=fp/\n"
    "  -F, --freq HZ          samples a second, or max; default: 4000\n"
    "  -c, --count N          instead, one sample every N events\n"
    "      --mem              loads and stores, with their data, source and latency\n" SUBJECT_HELP
    "With each sample:\n"
    "  -g                     its call stack, also in code without frame pointers\n"
    "      --call-graph HOW   dwarf[,BYTES], as -g: unwind a copy of the stack while recording\n"
    "                         stack[,BYTES]: keep that copy, for the report to unwind\n"
    "                         fp: follow frame pointers, which costs least; or none\n"
    "  -d, --data             the address of the data\n"
    "  -b, --branches         the last branches\n"
    "Results:\n"
    "  -o, --output FILE      default: perf.data; - is standard output. An earlier file is\n"
    "                         kept as FILE.old. %r, %h and %p are rank, host and process\n"
    "      --html FILE        also make a page with a flame graph; implies -g\n"
    "      --buffer SIZE      the size of the kernel's buffer for each CPU, such as 16M\n"
    "  -q, --quiet            say nothing unless samples are lost\n\n"
    "Exits as the command does; with 1 if the recording was cut short, and 2 for misuse.\n\n"
    "Example:\n"
    "  tally record --html profile.html -- ./app input\n";

enum {
    OPTION_MEM = FIRST_OWN_OPTION,
    OPTION_CALL_GRAPH,
    OPTION_HTML,
    OPTION_BUFFER,
};

enum {
    STACK_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE,
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE,
};

static const struct option long_options[] = {
    SUBJECT_OPTIONS,
    { "freq", required_argument, NULL, 'F' },
    { "count", required_argument, NULL, 'c' },
    { "mem", no_argument, NULL, OPTION_MEM },
    { "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
    { "data", no_argument, NULL, 'd' },
    { "branches", no_argument, NULL, 'b' },
    { "output", required_argument, NULL, 'o' },
    { "html", required_argument, NULL, OPTION_HTML },
    { "buffer", required_argument, NULL, OPTION_BUFFER },
    { "quiet", no_argument, NULL, 'q' },
    { 0 },
};

/* A number of bytes, which may end in K, M or G. */
static size_t option_size(const char *option, const char *value, uint64_t most)
{
    char digits[32];
    text_copy(digits, sizeof digits, value);
    char *last = digits + strlen(digits) - (*digits != '\0');
    static const char units[] = "kmg";
    const char *unit = *last ? strchr(units, text_lower(*last)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (unit)
        *last = '\0';
    uint64_t number;
    if (!text_to_u64(digits, &number) || !number || number > most >> shift)
        exit(complain("%s takes a size such as 16K, of at most %llu bytes, not '%s'", option,
                      (unsigned long long)most, value));
    return (size_t)number << shift;
}

/* FORM[,BYTES] */
static void take_call_graph(struct record_options *options, const char *value)
{
    static const char *const forms[] = { "dwarf", "stack", "fp", "none" };
    static const uint64_t fields[] = { STACK_FIELDS, STACK_FIELDS, TALLY_SAMPLE_CALL_CHAIN, 0 };
    char name[64];
    text_copy(name, sizeof name, value);
    char *size = name;
    size_t form = option_choice("--call-graph", strsep(&size, ","), forms, COUNT_OF(forms));
    struct tally_sampling_opts *sampling = &options->sampling;
    sampling->fields = (sampling->fields & ~(uint64_t)STACK_FIELDS) | fields[form];
    option_require(!size || fields[form] == STACK_FIELDS, "only dwarf and stack take a size");
    if (size)
        sampling->stack_size = option_size("--call-graph", text_trim(size), LARGEST_STACK_COPY);
    options->unwinds = form == 0;
}

static void take_path(char **path, const char *pattern)
{
    struct tally_error why;
    option_require(*pattern, "the name of a file cannot be empty");
    free(*path);
    option_require(rank_expand(path, pattern, &why) == 0, why.message);
}

static void take_option(struct record_options *options, int option)
{
    struct tally_sampling_opts *sampling = &options->sampling;
    switch (option) {
    case 'F':
        sampling->frequency =
            text_equal(optarg, "max") ? HIGHEST_FREQUENCY : option_number("-F", optarg, 1, INT_MAX);
        break;
    case 'c':
        sampling->period = option_number("-c", optarg, 1, INT64_MAX);
        break;
    case OPTION_MEM:
        options->memory = true;
        sampling->fields |= MEMORY_FIELDS;
        break;
    case OPTION_CALL_GRAPH:
        take_call_graph(options, optarg);
        break;
    case 'd':
    case 'b':
        sampling->fields |= option == 'd' ? TALLY_SAMPLE_DATA_ADDRESS : TALLY_SAMPLE_BRANCHES;
        break;
    case 'o':
        take_path(&options->output, optarg);
        break;
    case OPTION_HTML:
        take_path(&options->html, optarg);
        option_check_output(options->html);
        break;
    case OPTION_BUFFER:
        sampling->buffer_size = option_size("--buffer", optarg, 1 << 30);
        break;
    case 'q':
        options->quiet = true;
        break;
    default:
        subject_take(&options->subject, option);
    }
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
    *options = (struct record_options){ .subject = SUBJECT_START,
                                        .sampling.size = sizeof options->sampling,
                                        .arguments = argv };
    bool wants_stacks = false, chose_stacks = false;
    for (int option; (option = next_option(&record_verb, argc, argv, SUBJECT_LETTERS "F:c:gdbo:q",
                                           long_options)) != -1;) {
        wants_stacks |= option == 'g' || option == OPTION_HTML;
        chose_stacks |= option == OPTION_CALL_GRAPH;
        take_option(options, option);
    }
    subject_finish(&options->subject, argc, argv);
    option_require(!options->sampling.period || !options->sampling.frequency,
                   "give -c or -F, not both");
    if (wants_stacks && !chose_stacks)
        take_call_graph(options, "dwarf");
    if (!options->output)
        take_path(&options->output, "perf.data");
}

void record_options_free(struct record_options *options)
{
    subject_free(&options->subject);
    free(options->output);
    free(options->html);
}
