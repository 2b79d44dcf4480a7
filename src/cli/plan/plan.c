/* tally plan: events to registers, for a processor chosen by name. */

#include "cli/plan/range.h"
#include "cli/plan/show.h"

#include <stdlib.h>

struct plan_command {
    struct model_command common;
    struct tally_pmu_opts opts;
    char *events;
    char *taken;
    const char *ranges[2]; /* of instructions and of data */
    const char *program;
};

extern const struct verb plan_verb;

static const char help[] =
    "usage: tally plan --pmu MODEL -e EVENTS [OPTIONS] [PROGRAM]\n\n"
    "Shows the counter and the register values for each event. If they do not all fit, it\n"
    "shows a smallest conflict and the fewest passes. No hardware is touched.\n\n"
    "      --pmu MODEL        p5, p6, k7, netburst (or pentium4), netburst_p, merced,\n"
    "                         itanium2 or montecito\n"
    "  -e, --events LIST      events and presets; {a,b} keeps events in one pass\n"
    "      --as-given         one counter for each event; add, replace and share nothing\n"
    "      --linux            stay within the limits of Linux's perf_event driver\n"
    "      --taken LIST       registers or counter numbers that someone else uses\n"
    "      --irange RANGE     Itanium: only in this code: START-END, or a function of PROGRAM\n"
    "      --drange RANGE     Itanium: only this data: START-END, or a variable of PROGRAM\n"
    "      --set KEY=VALUE    a setting of the model, such as thread=0\n"
    "      --search-limit N   give up the search for fewer passes after N trials "
    "(20000)\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Example:\n"
    "  tally plan --pmu netburst_p -e cycles,PAPI_LD_INS,PAPI_SR_INS\n";

static void read_options(struct plan_command *command, int argc, char **argv)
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
    for (int option; (option = next_option(&plan_verb, argc, argv, "e:o:", options)) != -1;) {
        if (option == 'e' || option == 't')
            option_join(option == 'e' ? &command->events : &command->taken, optarg);
        else if (option == 'i' || option == 'd')
            command->ranges[option == 'd'] = optarg;
        else if (option == 'a' || option == 'l')
            command->opts.flags |= option == 'a' ? TALLY_PMU_AS_GIVEN : TALLY_PMU_LINUX;
        else if (option == 'n')
            command->opts.search_limit = option_number("--search-limit", optarg, 1, 100000000);
        else
            command_take_option(&command->common, option);
    }
    command->opts.taken = command->taken;
    if (optind < argc && (command->ranges[0] || command->ranges[1]))
        command->program = argv[optind++];
}

static int plan_and_show(struct plan_command *command, struct tally_error *why)
{
    for (size_t i = 0; i < COUNT_OF(command->ranges); i++) {
        struct words range;
        if (!command->ranges[i])
            continue;
        int status = range_resolve(&range, command->ranges[i], command->program, why);
        if (status < 0)
            return status;
        option_setting(&command->common.settings, i ? "drange" : "irange", range.text);
    }
    struct tally_pmu *pmu;
    const struct tally_plan *plan = NULL;
    int status = command_open_pmu(&pmu, &command->common, command->opts, why);
    if (status >= 0 && !command->events)
        status = fail(why, TALLY_E_INVALID, "name events with -e; `tally list --pmu %s` has them",
                      tally_pmu_describe(pmu)->model);
    if (status >= 0)
        status = tally_plan_make(&plan, pmu, command->events, why);
    if (status >= 0)
        status = show_plan(plan, pmu, &command->common, why);
    tally_plan_free(plan);
    tally_pmu_close(pmu);
    return status;
}

static int run(int argc, char **argv)
{
    struct plan_command command = { 0 };
    read_options(&command, argc, argv);
    struct tally_error why;
    int status = command_open_output(&command.common, &why);
    if (status >= 0 && optind < argc && !command.program)
        status = fail(&why, TALLY_E_INVALID, "plan does not take '%.200s'; name events with -e",
                      argv[optind]);
    if (status >= 0)
        status = plan_and_show(&command, &why);
    free(command.events);
    free(command.taken);
    return command_finish(&command.common, status, &why);
}

const struct verb plan_verb = {
    .name = "plan",
    .summary = "place events on the counters and registers of a processor",
    .help = help,
    .run = run,
};
