/* tally plan: events to registers, for a processor chosen by name. */
#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/tables.h"
#include "cli/plan/show.h"
#include "cli/range.h"

#include <string.h>

struct plan_command {
    struct model_command common;
    const char *events;
    const char *metrics;
    const char *ranges[2]; /* of instructions and of data */
    const char *program;
};

static const char help[] =
    "usage: tally plan --pmu MODEL (-e EVENTS | -M METRICS) [OPTIONS] [PROGRAM]\n\n"
    "Shows the counter and the register values for each event. If they do not all fit, it\n"
    "shows a smallest conflict and the fewest passes. No hardware is touched.\n\n"
    "      --pmu MODEL        p5, p6, k7, netburst (or pentium4), netburst_p, merced,\n"
    "                         itanium2 or montecito\n"
    "  -e, --events LIST      events and presets; {a,b} keeps events in one pass\n"
    "  -M, --metrics LIST     the events of these metrics or groups, such as ipc,branch\n"
    "      --as-given         one counter for each event; add, replace and share nothing\n"
    "      --linux            stay within the limits of Linux's perf_event driver\n"
    "      --taken LIST       registers or counter numbers that someone else uses\n"
    "      --irange RANGE     Itanium: only in this code: START-END, or a function of PROGRAM\n"
    "      --drange RANGE     Itanium: only this data: START-END, or a variable of PROGRAM\n"
    "      --set KEY=VALUE    a setting of the model, such as thread=0\n"
    "      --search-limit N   end the search for fewer passes after N trials "
    "(200000)\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Example:\n"
    "  tally plan --pmu netburst_p -e cycles,PAPI_LD_INS,PAPI_SR_INS\n";

/* Adds a metric, or those of a group that the model has events for. */
static int add_metric(struct plan_command *command, const struct tally_pmu *pmu,
                      const struct tables *tables, const char *name, struct tally_error *why)
{
    const struct event_name bare = event_take_modifiers(NULL, name);
    const char *modifiers = name + strlen(bare.text);
    struct tally_error cause;
    error_set(&cause, TALLY_E_NOT_FOUND,
              "there is no such metric or group; 'tally list metric' shows what there is");
    struct words members = { 0 }, lacking = { 0 };
    const struct definition *metric;
    for (size_t cursor = 0; (metric = tables_next_in_order(tables, &cursor));) {
        if (!metric->is_metric || list_find(members.text, metric->name) >= 0 ||
            !(text_equal(metric->name, bare.text) || definition_is_in_group(metric, bare.text)))
            continue;
        words_format(&members, "%s,", metric->name);
        const struct words full = words_of("%s%s", metric->name, modifiers);
        const struct tally_plan *trial;
        if (tally_plan_make(&trial, pmu, full.text, &cause) < 0)
            words_format(&lacking, "%s,", metric->name);
        else
            option_join(&command->events, full.text);
        tally_plan_free(trial);
    }
    if (lacking.length == members.length)
        return fail(why, cause.code, "%s: %s", name, cause.message);
    if (lacking.length)
        complain("warning: %s has no events for %s so the plan leaves that out",
                 tally_pmu_describe(pmu)->model, lacking.text);
    return 0;
}

static int add_metrics(struct plan_command *command, const struct tally_pmu *pmu,
                       struct tally_error *why)
{
    struct event_list list;
    struct tables tables = { 0 };
    int status = event_list_parse(&list, command->metrics, why);
    if (status >= 0)
        status = tables_load(&tables, why);
    for (size_t i = 0; status >= 0 && i < list.events.count; i++)
        status = add_metric(command, pmu, &tables, list.events.items[i].name, why);
    tables_free(&tables);
    event_list_free(&list);
    return status;
}

static int plan_and_show(struct plan_command *command, const char *output, struct tally_error *why)
{
    for (size_t i = 0; i < COUNT_OF(command->ranges); i++) {
        struct words range;
        if (!command->ranges[i])
            continue;
        int status = range_resolve(&range, command->ranges[i], command->program, why);
        if (status < 0)
            return status;
        option_setting(&command->common.opts.settings, i ? "drange" : "irange", range.text);
    }
    struct tally_pmu *pmu = NULL;
    const struct tally_plan *plan = NULL;
    int status = output_open(&command->common.out, output, stdout, why);
    if (status >= 0)
        status = command_open_pmu(&pmu, &command->common, why);
    if (status >= 0 && command->metrics)
        status = add_metrics(command, pmu, why);
    if (status >= 0 && !command->events)
        status = fail(why, TALLY_E_INVALID,
                      "name events with -e, or metrics with -M; `tally list --pmu %s` has them",
                      tally_pmu_describe(pmu)->model);
    if (status >= 0)
        status = tally_plan_make(&plan, pmu, command->events, why);
    if (status >= 0)
        status = show_plan(plan, pmu, &command->common, why);
    tally_plan_free(plan);
    tally_pmu_close(pmu);
    return status;
}

static int run(struct command_line *line)
{
    struct plan_command command = { 0 };
    struct tally_pmu_opts *opts = &command.common.opts;
    bool as_given = false, for_linux = false;
    const struct option_spec specs[] = {
        { "events", 'e', .list = &command.events },
        { "metrics", 'M', .list = &command.metrics },
        { "taken", .list = &opts->taken },
        { "irange", .text = &command.ranges[0] },
        { "drange", .text = &command.ranges[1] },
        { "as-given", .flag = &as_given },
        { "linux", .flag = &for_linux },
        { "search-limit", .number = &opts->search_limit, 1, 100000000 },
        { 0 },
    };
    command_parse(&command.common, line, specs);
    opts->flags = (as_given ? TALLY_PMU_AS_GIVEN : 0U) | (for_linux ? TALLY_PMU_LINUX : 0U);
    command.program = *line->operands;
    if (command.program && !command.ranges[0] && !command.ranges[1])
        return complain("plan does not take '%.200s'; name events with -e", command.program);
    struct tally_error why;
    int status = plan_and_show(&command, line->output, &why);
    return exit_status_of(output_finish(&command.common.out, status, &why), &why);
}

const struct verb plan_verb = {
    .name = "plan",
    .summary = "place events on the counters and registers of a processor",
    .help = help,
    .formats = USUAL_FORMATS,
    .run = run,
};
