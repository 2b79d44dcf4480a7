/* tally plan: events to registers, for a processor chosen by name. */
#include "base/array.h"
#include "cli/plan/range.h"
#include "cli/plan/show.h"
#include "cli/verb.h"

#include <stdlib.h>

struct request {
    struct tally_pmu_opts opts;
    char *events;
    char *settings;
    char *taken;
    const char *ranges[2]; /* of instructions and of data */
    const char *program;
    const char *path;
    enum format format;
};

extern const struct verb plan_verb;

static const char help[] =
    "usage: tally plan --pmu MODEL -e EVENTS [OPTIONS] [PROGRAM]\n\n"
    "Shows the counter and the register values for each event. If they do not all fit, it\n"
    "shows a smallest conflict and the fewest passes. No hardware is touched.\n\n"
    "      --pmu MODEL        p5, p6, k7, netburst, netburst_p, merced, itanium2, montecito\n"
    "  -e, --events LIST      events and presets; {a,b} keeps events in one pass\n"
    "      --as-given         add no companion event, and neither alias nor share one\n"
    "      --linux            stay within the limits of Linux's perf_event driver\n"
    "      --taken LIST       registers or counter numbers that someone else uses\n"
    "      --irange RANGE     Itanium: only in this code: START-END, or a function of PROGRAM\n"
    "      --drange RANGE     Itanium: only this data: START-END, or a variable of PROGRAM\n"
    "      --set KEY=VALUE    a setting of the model, such as thread=0\n"
    "      --search-limit N   trial placements in the search for fewer passes (20000)\n" OUTPUT_HELP
        FORMAT_HELP "\n"
    "Example:\n"
    "  tally plan --pmu netburst_p -e cycles,PAPI_LD_INS,PAPI_SR_INS\n";

static void read_options(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        { "pmu", required_argument, NULL, 'p' },
        { "events", required_argument, NULL, 'e' },
        { "set", required_argument, NULL, 's' },
        { "taken", required_argument, NULL, 't' },
        { "irange", required_argument, NULL, 'i' },
        { "drange", required_argument, NULL, 'd' },
        { "as-given", no_argument, NULL, 'a' },
        { "linux", no_argument, NULL, 'l' },
        { "format", required_argument, NULL, 'f' },
        { "search-limit", required_argument, NULL, 'n' },
        { "output", required_argument, NULL, 'o' },
        { 0 },
    };
    const char *format = NULL;
    for (int option; (option = next_option(&plan_verb, argc, argv, "e:o:", options)) != -1;) {
        switch (option) {
        case 'p':
            request->opts.model = optarg;
            break;
        case 'e':
            option_join(&request->events, optarg);
            break;
        case 's':
            option_setting(&request->settings, NULL, optarg);
            break;
        case 't':
            option_join(&request->taken, optarg);
            break;
        case 'i':
        case 'd':
            request->ranges[option == 'd'] = optarg;
            break;
        case 'a':
        case 'l':
            request->opts.flags |= option == 'a' ? TALLY_PMU_AS_GIVEN : TALLY_PMU_LINUX;
            break;
        case 'f':
            format = optarg;
            break;
        case 'n':
            request->opts.search_limit = option_number("--search-limit", optarg, 1, 100000000);
            break;
        default:
            request->path = optarg;
        }
    }
    request->format = option_format(format, request->path);
}

static int add_ranges(struct request *request, struct tally_error *why)
{
    static const char *const keys[] = { "irange", "drange" };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char found[RANGE_SIZE];
        const char *range = request->ranges[i];
        if (range && !range_is_numeric(range)) {
            int status = range_of_symbol(found, range, request->program, why);
            if (status < 0)
                return status;
            range = found;
        }
        if (range)
            option_setting(&request->settings, keys[i], range);
    }
    return 0;
}

static int plan_and_show(struct request *request, struct tally_error *why)
{
    request->opts.settings = request->settings;
    request->opts.taken = request->taken;
    struct tally_pmu *pmu;
    const struct tally_plan *plan = NULL;
    struct output out;
    int status = tally_pmu_open(&pmu, &request->opts, why);
    if (status < 0 && !request->opts.model)
        error_prefix(why, "--pmu: ");
    if (status >= 0 && !request->events)
        status = fail(why, TALLY_E_INVALID, "name events with -e; `tally list --pmu %s` has them",
                      tally_pmu_describe(pmu)->model);
    if (status >= 0)
        status = tally_plan_make(&plan, pmu, request->events, why);
    if (status >= 0)
        status = output_open(&out, request->path, stdout, why);
    if (status >= 0)
        status = show_end(&out, show_plan(plan, pmu, request->format, &out, why), why);
    tally_plan_free(plan);
    tally_pmu_close(pmu);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request = { .opts.size = sizeof request.opts };
    read_options(&request, argc, argv);
    if (optind < argc && (request.ranges[0] || request.ranges[1]))
        request.program = argv[optind++];
    struct tally_error why;
    int status = add_ranges(&request, &why);
    if (optind < argc && !request.program)
        status = fail(&why, TALLY_E_INVALID, "plan does not take '%.200s'; name events with -e",
                      argv[optind]);
    if (status >= 0)
        status = plan_and_show(&request, &why);
    free(request.events);
    free(request.settings);
    free(request.taken);
    return exit_status_of(status, &why);
}

const struct verb plan_verb = {
    .name = "plan",
    .summary = "place events on the counters and registers of a processor",
    .help = help,
    .run = run,
};
