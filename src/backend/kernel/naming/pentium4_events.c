#include "backend/kernel/naming/pentium4_events.h"

#include "backend/kernel/naming/pmu.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "catalog/event_options.h"
#include "catalog/perf_names.h"
#include "plan/models.h"
#include "plan/netburst/netburst.h"
#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

enum {
    RINGS_UNNAMED = 0x100
};

/* Returns 1 and the planner's model if Linux's driver for the Pentium 4 is at work, and else 0. */
static int find_model(const char **model, struct tally_error *why)
{
    char format[32];
    struct processor processor;
    struct processor_identity identity;
    int status = sysfile_text(why, format, sizeof format, PMU_FOLDER "/cpu/format/escr");
    if (status <= 0 || (status = processor_read(&processor, why)) < 0)
        return status;
    if (processor.family != 15 || processor.model > 15 ||
        !identify_x86(&identity, processor.vendor, 0xf00 | (uint32_t)processor.model << 4))
        return 0;
    *model = identity.model;
    return 1;
}

int pentium4_has_pmu(const char *pattern, struct tally_error *why)
{
    const char *model;
    bool may_match = model_matches(pattern, "netburst") || model_matches(pattern, "netburst_p");
    int found = may_match ? find_model(&model, why) : 0;
    return found > 0 ? model_matches(pattern, model) : found;
}

int pentium4_open_pmu(struct tally_pmu **pmu, const char *settings, const char *taken,
                      struct tally_error *why)
{
    *pmu = NULL;
    const char *model;
    int found = find_model(&model, why);
    if (found <= 0)
        return found;
    const struct tally_pmu_opts opts = { .size = sizeof opts,
                                         .model = model,
                                         .settings = settings,
                                         .taken = taken,
                                         .flags = TALLY_PMU_LINUX };
    return tally_pmu_open(pmu, &opts, why);
}

size_t pentium4_planned_length(const char *name, uint32_t *type, uint64_t *config)
{
    char head[EVENT_NAME_LONGEST + 1];
    snprintf(head, sizeof head, "%.*s", (int)strcspn(name, ":"), name);
    if (perf_name_lookup(head, type, config))
        return strlen(head);
    *type = PERF_TYPE_RAW;
    return perf_name_raw(head, config) ? 0 : strlen(name);
}

/* Plans one event by itself. It needs company if it counts only uops that other events tag. */
static int plan_alone(const struct tally_pmu *pmu, const char *name, uint64_t *config,
                      bool *needs_company, struct tally_error *why)
{
    struct register_plan *plan = plan_new(pmu);
    if (!plan)
        return fail_memory(why);
    const struct plan_item item = { .name = name };
    int status = problem_add(&plan->problem, &item, name, TALLY_RING_BOTH, why);
    if (status >= 0)
        status = plan_solve(plan, why);
    if (status >= 0) {
        *config = plan->passes[0]->shown.events[0]->perf_config;
        *needs_company =
            plan->passes[0]->requests.count > 1 || plan->problem.items.items->miscounts;
    }
    plan_free(plan);
    return status;
}

/* A task moves between the hyper-threads, whose halves of the registers are not quite alike. */
static int check_second_thread(const char *name, struct tally_error *why)
{
    long long active = 0;
    int status = sysfile_number(why, &active, "/sys/devices/system/cpu/smt/active");
    if (!active)
        return status;
    struct tally_pmu *pmu;
    status = pentium4_open_pmu(&pmu, "thread=1", NULL, why);
    if (!pmu)
        return status;
    uint64_t config;
    bool needs_company;
    struct event_spec spec;
    status = plan_alone(pmu, name, &config, &needs_company, why);
    if (status >= 0 && spec_parse(&spec, pmu, name, TALLY_RING_BOTH, NULL) >= 0 &&
        !netburst_is_wired(pmu, spec.event))
        status = TALLY_E_UNSUPPORTED;
    if (status < 0 && status != TALLY_E_NO_MEMORY)
        status = fail(why, TALLY_E_UNSUPPORTED,
                      "Linux would count it wrongly on the second hyper-thread; switch "
                      "hyper-threading off, or use --backend registers");
    tally_pmu_close(pmu);
    return status;
}

static int encode(const struct tally_pmu *pmu, const char *name, struct perf_event_attr *attr,
                  struct pentium4_event *event, struct tally_error *why)
{
    struct event_spec spec;
    int status = spec_parse(&spec, pmu, name, RINGS_UNNAMED, why);
    /* Linux accepts some generic events that it has no code for, and counts nothing. */
    if (status == TALLY_E_NOT_FOUND && attr->type == PERF_TYPE_HARDWARE)
        return fail(why, TALLY_E_UNSUPPORTED, "the Pentium 4 has no such event");
    if (status < 0)
        return status == TALLY_E_NOT_FOUND ? 0 : status;
    if (!spec.rings)
        return fail(why, TALLY_E_INVALID, "%s", spec_caveat(pmu, &spec));

    uint64_t config;
    status = plan_alone(pmu, name, &config, &event->needs_company, why);
    if (status >= 0)
        status = check_second_thread(name, why);
    if (status < 0)
        return status;
    event->rings = spec.rings & TALLY_RING_BOTH;
    /* Outside of a planned group, Linux's own cycles can still turn to their alias. */
    if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES)
        *attr = (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config };
    return 1;
}

int pentium4_encode(const char *name, struct perf_event_attr *attr, struct pentium4_event *event,
                    struct tally_error *why)
{
    uint32_t type;
    uint64_t config = 0;
    size_t length = pentium4_planned_length(name, &type, &config);
    if (!length || type == PERF_TYPE_SOFTWARE)
        return 0;
    struct tally_pmu *pmu;
    int status = pentium4_open_pmu(&pmu, NULL, NULL, why);
    if (!pmu)
        return status;
    char planned[EVENT_NAME_LONGEST + 1];
    snprintf(planned, sizeof planned, "%.*s", (int)length, name);
    *attr = (struct perf_event_attr){ .type = type, .config = config };
    status = encode(pmu, planned, attr, event, why);
    if (status > 0)
        event->modifiers = name + length + (name[length] == ':');
    tally_pmu_close(pmu);
    return status;
}
