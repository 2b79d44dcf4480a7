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
    "  -e, --events LIST      cycles unless named; the CPU clock where there is no PMU\n"
    "  -F, --freq HZ          samples a second, or max; 4000 unless named\n"
    "  -c, --count N          instead, one sample every N events\n"
    "      --mem              loads and stores, with their data, source and latency\n"
    "      --backend NAME     auto (the default), kernel, soft or registers\n"
    "      --irange RANGE     only in this code: START-END, or a function\n"
    "      --drange RANGE     only accesses to this data: START-END, or a variable\n"
    "      --opcode PATTERN   only these instructions, such as 'vfmadd*'\n"
    "      --set KEY=VALUE    a setting of the backend or processor model\n"
    "With each sample:\n"
    "  -g                     its callers, also in code without frame pointers\n"
    "      --call-graph HOW   dwarf[,BYTES], as -g: unwind a copy of the stack while recording\n"
    "                         stack[,BYTES]: keep that copy, for the report to unwind\n"
    "                         fp: the cheap form, which follows frame pointers; or none\n"
    "  -d, --data             the address of the data\n"
    "  -b, --branches         the last branches\n"
    "Where:\n"
    "  -p, --pid PID          a running process, with all its threads\n"
    "      --tree             ... and with its descendants\n"
    "  -t, --tid TID          one running thread\n"
    "  -a, --all-cpus         the whole system\n"
    "  -C, --cpu CPUS         all that runs on these CPUs, such as 0-3,8\n"
    "  -G, --cgroup PATH      the members of a cgroup\n"
    "      --pin CPUS         keep the command on these CPUs\n"
    "Results:\n"
    "  -o, --output FILE      perf.data unless named; - is standard output. An earlier file is\n"
    "                         kept as FILE.old. %r, %h and %p are rank, host and process\n"
    "      --html FILE        also make a page with a flame graph; implies -g\n"
    "      --buffer SIZE      of the kernel's buffer for each CPU, such as 16M\n"
    "  -q, --quiet            say nothing unless samples are lost\n\n"
    "The exit status is the command's; 1 if the recording was cut short; 2 for misuse.\n";

enum {
    OPTION_MEM = 256,
    OPTION_BACKEND,
    OPTION_IRANGE,
    OPTION_DRANGE,
    OPTION_OPCODE,
    OPTION_SET,
    OPTION_CALL_GRAPH,
    OPTION_TREE,
    OPTION_PIN,
    OPTION_HTML,
    OPTION_BUFFER,
};

enum {
    STACK_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE,
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE,
};

static const struct option long_options[] = {
    { "events", required_argument, NULL, 'e' },
    { "freq", required_argument, NULL, 'F' },
    { "count", required_argument, NULL, 'c' },
    { "mem", no_argument, NULL, OPTION_MEM },
    { "backend", required_argument, NULL, OPTION_BACKEND },
    { "irange", required_argument, NULL, OPTION_IRANGE },
    { "drange", required_argument, NULL, OPTION_DRANGE },
    { "opcode", required_argument, NULL, OPTION_OPCODE },
    { "set", required_argument, NULL, OPTION_SET },
    { "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
    { "data", no_argument, NULL, 'd' },
    { "branches", no_argument, NULL, 'b' },
    { "pid", required_argument, NULL, 'p' },
    { "tree", no_argument, NULL, OPTION_TREE },
    { "tid", required_argument, NULL, 't' },
    { "all-cpus", no_argument, NULL, 'a' },
    { "cpu", required_argument, NULL, 'C' },
    { "cgroup", required_argument, NULL, 'G' },
    { "pin", required_argument, NULL, OPTION_PIN },
    { "output", required_argument, NULL, 'o' },
    { "html", required_argument, NULL, OPTION_HTML },
    { "buffer", required_argument, NULL, OPTION_BUFFER },
    { "quiet", no_argument, NULL, 'q' },
    { 0 },
};

static void require(bool holds, const char *complaint)
{
    if (!holds)
        exit(complain("%s", complaint));
}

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
    require(!size || fields[form] == STACK_FIELDS, "only dwarf and stack take a size");
    if (size)
        sampling->stack_size = option_size("--call-graph", text_trim(size), LARGEST_STACK_COPY);
    options->unwinds = form == 0;
}

static void take_path(char **path, const char *pattern)
{
    struct tally_error why;
    require(*pattern, "the name of a file cannot be empty");
    free(*path);
    require(rank_expand(path, pattern, &why) == 0, why.message);
}

static void take_place(struct tally_set_opts *set, int option)
{
    if (option == 'C') {
        set->cpus = optarg;
        return;
    }
    require(set->scope == TALLY_SCOPE_COMMAND, "give only one of -p, -t, -a and -G");
    if (option == 'a') {
        set->scope = TALLY_SCOPE_SYSTEM;
    } else if (option == 'G') {
        set->scope = TALLY_SCOPE_CGROUP;
        set->cgroup = optarg;
    } else {
        set->scope = option == 'p' ? TALLY_SCOPE_PROCESS : TALLY_SCOPE_THREAD;
        set->pid = (pid_t)option_number(option == 'p' ? "-p" : "-t", optarg, 1, INT_MAX);
    }
}

static void take_option(struct record_options *options, int option)
{
    static const char *const keys[] = { "irange", "drange", "opcode", NULL };
    struct tally_sampling_opts *sampling = &options->sampling;
    switch (option) {
    case 'e':
        option_join(&options->events, optarg);
        break;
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
    case OPTION_BACKEND:
        options->set.backend = option_backend(optarg);
        break;
    case OPTION_IRANGE:
    case OPTION_DRANGE:
    case OPTION_OPCODE:
    case OPTION_SET:
        option_setting(&options->settings, keys[option - OPTION_IRANGE], optarg);
        break;
    case OPTION_CALL_GRAPH:
        take_call_graph(options, optarg);
        break;
    case 'd':
    case 'b':
        sampling->fields |= option == 'd' ? TALLY_SAMPLE_DATA_ADDRESS : TALLY_SAMPLE_BRANCHES;
        break;
    case OPTION_PIN:
        options->pin = optarg;
        break;
    case 'o':
        take_path(&options->output, optarg);
        break;
    case OPTION_HTML:
        take_path(&options->html, optarg);
        break;
    case OPTION_BUFFER:
        sampling->buffer_size = option_size("--buffer", optarg, 1 << 30);
        break;
    case 'q':
        options->quiet = true;
        break;
    default:
        take_place(&options->set, option);
    }
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
    *options = (struct record_options){
        .set = { .size = sizeof options->set, .scope = TALLY_SCOPE_COMMAND },
        .sampling.size = sizeof options->sampling,
        .arguments = argv,
    };
    bool tree = false, wants_stacks = false, chose_stacks = false;
    for (int option; (option = next_option(&record_verb, argc, argv, "+e:F:c:gdbp:t:aC:G:o:q",
                                           long_options)) != -1;) {
        tree |= option == OPTION_TREE;
        wants_stacks |= option == 'g' || option == OPTION_HTML;
        chose_stacks |= option == OPTION_CALL_GRAPH;
        if (option != 'g' && option != OPTION_TREE)
            take_option(options, option);
    }
    options->command = optind < argc ? argv + optind : NULL;
    if (wants_stacks && !chose_stacks)
        take_call_graph(options, "dwarf");

    enum tally_scope *scope = &options->set.scope;
    if (options->set.cpus && *scope == TALLY_SCOPE_COMMAND)
        *scope = TALLY_SCOPE_SYSTEM;
    require(!tree || *scope == TALLY_SCOPE_PROCESS,
            "--tree goes with -p; a command's children are always sampled");
    if (tree)
        *scope = TALLY_SCOPE_TREE;
    require(options->command || *scope != TALLY_SCOPE_COMMAND,
            "record needs a command, or -p, -t, -a, -C or -G; see tally record --help");
    require(options->command || !options->pin, "--pin needs a command");
    require(!options->sampling.period || !options->sampling.frequency, "give -c or -F, not both");
    if (!options->output)
        take_path(&options->output, "perf.data");
}

void record_options_free(struct record_options *options)
{
    free(options->events);
    free(options->settings);
    free(options->output);
    free(options->html);
}
