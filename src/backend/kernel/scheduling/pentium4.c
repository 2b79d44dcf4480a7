#include "backend/kernel/scheduling/pentium4.h"

#include "backend/kernel/system/files.h"
#include "backend/kernel/system/machine.h"
#include "backend/planned/placement.h"
#include "catalog/event_list.h"
#include "catalog/perf_names.h"
#include "plan/models.h"
#include "plan/netburst/netburst.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* It counts cycles, and came first. */
#define WATCHDOG_REGISTERS "FSB_ESCR0,0"

enum {
    RINGS_UNNAMED = 0x100
};

/* NULL unless Linux's driver for the Pentium 4 is at work. */
static const char *find_model(void)
{
    char format[32];
    if (file_text(format, sizeof format, PMU_FOLDER "/cpu/format/escr") < 0)
        return NULL;
    struct machine_processor processor;
    struct processor_identity identity;
    machine_read_processor(&processor);
    bool known = processor.family == 15 && processor.model >= 0 && processor.model <= 15 &&
                 identify_x86(&identity, processor.vendor, 0xf00 | (uint32_t)processor.model << 4);
    return known ? identity.model : NULL;
}

bool pentium4_has_pmu(const char *pattern)
{
    bool may_match = model_matches(pattern, "netburst") || model_matches(pattern, "netburst_p");
    const char *model = may_match ? find_model() : NULL;
    return model && model_matches(pattern, model);
}

/* On other processors it returns 0, and no PMU. */
static int open_pmu(struct tally_pmu **pmu, const char *settings, const char *taken,
                    struct tally_error *why)
{
    *pmu = NULL;
    const char *model = find_model();
    if (!model)
        return 0;
    const struct tally_pmu_opts opts = { .size = sizeof opts,
                                         .model = model,
                                         .settings = settings,
                                         .taken = taken,
                                         .flags = TALLY_PMU_LINUX };
    return tally_pmu_open(pmu, &opts, why);
}

/* The length of what the planner is to read: perf's own names keep perf's modifiers. */
static size_t planned_length(const char *name, uint32_t *type, uint64_t *config)
{
    char head[EVENT_NAME_LONGEST + 1];
    snprintf(head, sizeof head, "%.*s", (int)strcspn(name, ":"), name);
    if (perf_name_lookup(head, type, config))
        return strlen(head);
    *type = PERF_TYPE_RAW;
    return perf_name_raw(head, config) ? 0 : strlen(name);
}

/* Plans one event by itself. One that is left to be marked by others counts as needing company. */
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
    long long active;
    if (!file_number(&active, "/sys/devices/system/cpu/smt/active") || !active)
        return 0;
    struct tally_pmu *pmu;
    int status = open_pmu(&pmu, "thread=1", NULL, why);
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
                  struct kernel_event *event, struct tally_error *why)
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
    event->is_planned = true;
    event->rings = spec.rings & TALLY_RING_BOTH;
    /* Outside of a planned group, Linux's own cycles can still turn to their alias. */
    if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES)
        *attr = (struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = config };
    return 1;
}

int pentium4_encode(const char *name, struct perf_event_attr *attr, struct kernel_event *event,
                    const char **modifiers, struct tally_error *why)
{
    uint32_t type;
    uint64_t config = 0;
    size_t length = planned_length(name, &type, &config);
    if (!length || type == PERF_TYPE_SOFTWARE)
        return 0;
    struct tally_pmu *pmu;
    int status = open_pmu(&pmu, NULL, NULL, why);
    if (!pmu)
        return status;
    char planned[EVENT_NAME_LONGEST + 1];
    snprintf(planned, sizeof planned, "%.*s", (int)length, name);
    *attr = (struct perf_event_attr){ .type = type, .config = config };
    status = encode(pmu, planned, attr, event, why);
    if (status > 0)
        *modifiers = name + length + (name[length] == ':');
    tally_pmu_close(pmu);
    return status;
}

bool pentium4_plans(const struct kernel_event *event)
{
    return event->is_planned && !event->variants->attr.pinned && !event->variants->attr.exclusive;
}

/* A counter is opened like the first event that uses it, but with its own config and rings. */
static bool add_members(struct group_plan *group, const struct pass *pass,
                        struct counter *const *counters)
{
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct tally_placement *const *placed = pass->shown.events;
        while ((*placed)->counter != pass->assignments[i].counter)
            placed++;
        const struct kernel_event *event = counters[(*placed)->position]->encoding;
        struct variant member = event->variants[0];
        member.attr.type = PERF_TYPE_RAW;
        member.attr.config = (*placed)->perf_config;
        member.attr.exclude_user = !((*placed)->rings & TALLY_RING_USER);
        member.attr.exclude_kernel = !((*placed)->rings & TALLY_RING_KERNEL);
        group->pmu = &event->variants[0].pmu;
        if (!array_push(&group->members, member))
            return false;
    }
    return true;
}

static int add_group(struct grouping *grouping, const struct target *target,
                     struct counter *const *counters, const struct register_plan *plan,
                     size_t number, struct tally_error *why)
{
    struct group_plan group = { .pass = (uint32_t)grouping->groups.count };
    bool has_memory = add_members(&group, plan->passes[number], counters);
    bool fits = has_memory && group_fits(group.members.items, group.members.count,
                                         target->scope >= TALLY_SCOPE_SYSTEM);
    for (size_t i = 0; i < plan->problem.items.count && has_memory; i++) {
        const struct plan_item *item = &plan->problem.items.items[i];
        if (item->pass != number)
            continue;
        const struct share share = { item->position, grouping->groups.count, item->index_in_pass };
        counters[item->position]->pass = group.pass;
        if (fits)
            has_memory = array_push(&grouping->shares, share);
        else
            error_set(&counters[item->position]->refusal, TALLY_E_CONFLICT,
                      "the counters that it needs are taken");
    }
    if (fits && has_memory && (has_memory = array_push(&grouping->groups, group)))
        return 0;
    free(group.members.items);
    return has_memory ? 0 : fail_memory(why);
}

static int plan_groups(struct grouping *grouping, const struct target *target,
                       struct placement_request *placing, struct tally_error *why)
{
    bool has_watchdog = machine_has_watchdog();
    struct tally_pmu *pmu;
    int status = open_pmu(&pmu, NULL, has_watchdog ? WATCHDOG_REGISTERS : NULL, why);
    if (!pmu)
        return status < 0 ? status : fail(why, TALLY_E_STATE, "the Pentium 4's PMU is gone");
    placing->pmu = pmu;
    struct register_plan *plan;
    status = place_counters(&plan, placing, why);
    for (size_t i = 0; status >= 0 && plan->problem.items.count && i < plan->shown.pass_count; i++)
        status = add_group(grouping, target, placing->counters, plan, i, why);
    for (size_t i = 0; i < placing->count && has_watchdog; i++)
        if (placing->events[i] && placing->counters[i]->refusal.code == TALLY_E_CONFLICT)
            error_append(&placing->counters[i]->refusal,
                         ". The NMI watchdog holds FSB_ESCR0 and counter 0; to free them, run: "
                         "sudo sysctl kernel.nmi_watchdog=0");
    plan_free(plan);
    tally_pmu_close(pmu);
    return status;
}

int pentium4_group(struct grouping *grouping, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct arena arena = { 0 };
    const char **events = NULL;
    for (size_t i = 0; i < count; i++) {
        if (counters[i]->refusal.code || !pentium4_plans(counters[i]->encoding))
            continue;
        uint32_t type;
        uint64_t config;
        const char *name = counters[i]->name;
        if (events || (events = arena_alloc(&arena, count, sizeof *events)))
            events[i] = arena_strndup(&arena, name, planned_length(name, &type, &config));
    }
    struct placement_request placing = { .counters = counters,
                                         .events = events,
                                         .count = count,
                                         .one_pass = target->flags & TALLY_SET_NO_MULTIPLEX };
    int status = arena.exhausted ? fail_memory(why) : 0;
    if (status == 0 && events)
        status = plan_groups(grouping, target, &placing, why);
    arena_free(&arena);
    return status;
}
