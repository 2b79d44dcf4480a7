#include "cli/record/options.h"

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
    "      --exact            do not sample: count every event at every address, on the soft PMU;\n"
    "                         with -g, also the calls and inclusive counts. Default: instructions\n"
    "      --off-cpu          also where threads are blocked, and for how long; implies -g\n"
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
    STACK_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE,
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE,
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
static void take_call_graph(void *context, const char *value)
{
    struct record_options *options = context;
    static const uint64_t fields[] = { STACK_FIELDS, STACK_FIELDS, TALLY_SAMPLE_CALL_CHAIN, 0 };
    char name[64];
    text_copy(name, sizeof name, value);
    char *size = name;
    size_t form = option_choice("--call-graph", strsep(&size, ","), "dwarf,stack,fp,none");
    struct tally_sampling_opts *sampling = &options->sampling;
    sampling->fields = (sampling->fields & ~(uint64_t)STACK_FIELDS) | fields[form];
    option_require(!size || fields[form] == STACK_FIELDS, "only dwarf and stack take a size");
    if (size)
        sampling->stack_size = option_size("--call-graph", text_trim(size), LARGEST_STACK_COPY);
    options->unwinds = form == 0;
}

static void take_frequency(void *context, const char *value)
{
    struct record_options *options = context;
    options->sampling.frequency =
        text_equal(value, "max") ? HIGHEST_FREQUENCY : option_number("-F", value, 1, INT_MAX);
}

static const char *expand_path(const char *pattern)
{
    struct tally_error why;
    char *path;
    option_require(*pattern, "the name of a file cannot be empty");
    option_require(rank_expand(&path, pattern, &why) == 0, why.message);
    const char *copy = option_copy(path, strlen(path));
    free(path);
    return copy;
}

void record_options_parse(struct record_options *options, struct command_line *line)
{
    *options = (struct record_options){ .sampling.size = sizeof options->sampling,
                                        .output = "perf.data",
                                        .arguments = line->argv };
    struct tally_sampling_opts *sampling = &options->sampling;
    const char *buffer = NULL;
    bool wants_stacks = false, chose_stacks = false, data = false, branches = false, exact = false;
    const struct option_spec specs[] = {
        { "freq", 'F', .take = take_frequency },
        { "count", 'c', .number = &sampling->period, 1, INT64_MAX },
        { "exact", .flag = &exact },
        { "off-cpu", .flag = &options->off_cpu },
        { "mem", .flag = &options->memory },
        { NULL, 'g', .flag = &wants_stacks },
        { "call-graph", .take = take_call_graph, .flag = &chose_stacks },
        { "data", 'd', .flag = &data },
        { "branches", 'b', .flag = &branches },
        { "output", 'o', .text = &options->output },
        { "html", .text = &options->html, .flag = &wants_stacks },
        { "buffer", .text = &buffer },
        { "quiet", 'q', .flag = &options->quiet },
        { 0 },
    };
    subject_parse(&options->subject, line, specs, options);
    option_require(!sampling->period || !sampling->frequency, "give -c or -F, not both");
    if ((wants_stacks || options->off_cpu) && !chose_stacks)
        take_call_graph(options, "dwarf");
    /* These samples are of use only with their data. */
    const char *events = options->subject.set.events;
    options->memory |= !exact && events && strstr(events, "coherence-misses");
    sampling->fields |= (options->memory ? MEMORY_FIELDS : 0U) |
                        (data ? TALLY_SAMPLE_DATA_ADDRESS : 0U) |
                        (branches ? TALLY_SAMPLE_BRANCHES : 0U);
    sampling->flags = exact ? TALLY_SAMPLING_EXACT : 0;
    if (options->off_cpu) {
        option_require(!exact, "--off-cpu measures time and --exact counts events; record twice");
        option_require(sampling->fields & STACK_FIELDS, "--off-cpu needs call stacks");
        option_require(!options->subject.set.cpus,
                       "--off-cpu does not go with -C: a thread may wake up on another CPU");
    }
    sampling->buffer_size = buffer ? option_size("--buffer", buffer, 1 << 30) : 0;
    options->output = expand_path(options->output);
    options->html = options->html ? expand_path(options->html) : NULL;
    option_check_output(options->html);
}
