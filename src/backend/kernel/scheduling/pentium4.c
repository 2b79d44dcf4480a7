#include "backend/kernel/scheduling/groups.h"

#include "backend/kernel/naming/pentium4_events.h"
#include "backend/kernel/system/machine.h"
#include "backend/planned/placement.h"

#include <stdlib.h>

/* It counts cycles, and came first. */
#define WATCHDOG_REGISTERS "FSB_ESCR0,0"

bool pentium4_plans(const struct kernel_event *event)
{
    return event->is_planned && !event->variants->attr.pinned && !event->variants->attr.exclusive;
}

/* A counter is opened like the first event that uses it, but with its own config and rings. */
static bool add_members(const struct grouping *grouping, struct group_plan *group,
                        const struct pass *pass)
{
    struct variant *members = arena_alloc(grouping->arena, pass->requests.count, sizeof *members);
    for (size_t i = 0; members && i < pass->requests.count; i++) {
        const struct tally_placement *const *placed = pass->shown.events;
        while ((*placed)->counter != pass->assignments[i].counter)
            placed++;
        const struct kernel_event *event = grouping->counters[(*placed)->position]->encoding;
        members[i] = event->variants[0];
        members[i].attr.type = PERF_TYPE_RAW;
        members[i].attr.config = (*placed)->perf_config;
        members[i].attr.exclude_user = !((*placed)->rings & TALLY_RING_USER);
        members[i].attr.exclude_kernel = !((*placed)->rings & TALLY_RING_KERNEL);
        group->pmu = &members[i].pmu;
        if (!array_push(&group->members, &members[i]))
            return false;
    }
    return members;
}

static int add_group(struct grouping *grouping, const struct register_plan *plan, size_t number,
                     struct tally_error *why)
{
    struct group_plan group = { .pass = (uint32_t)grouping->groups.count };
    bool has_memory = add_members(grouping, &group, plan->passes[number]);
    bool fits = has_memory && group_fits(group.members.items, group.members.count,
                                         grouping->target->scope >= TALLY_SCOPE_SYSTEM);
    for (size_t i = 0; i < plan->problem.items.count && has_memory; i++) {
        const struct plan_item *item = &plan->problem.items.items[i];
        if (item->pass == number && fits)
            has_memory =
                array_push(&group.pieces, (struct piece){ group.members.items[item->index_in_pass],
                                                          item->position, group.pmu });
        else if (item->pass == number)
            error_set(&grouping->counters[item->position]->refusal, TALLY_E_CONFLICT,
                      "the counters that it needs are taken");
    }
    if (fits && has_memory && (has_memory = array_push(&grouping->groups, group)))
        return 0;
    free(group.members.items);
    free(group.pieces.items);
    return has_memory ? 0 : fail_memory(why);
}

static int plan_groups(struct grouping *grouping, struct placement_request *placing,
                       struct tally_error *why)
{
    int has_watchdog = machine_has_watchdog(why);
    if (has_watchdog < 0)
        return has_watchdog;
    struct tally_pmu *pmu;
    int status = pentium4_open_pmu(&pmu, NULL, has_watchdog ? WATCHDOG_REGISTERS : NULL, why);
    if (!pmu)
        return status < 0 ? status : fail(why, TALLY_E_STATE, "the Pentium 4's PMU is gone");
    placing->pmu = pmu;
    struct register_plan *plan;
    status = place_counters(&plan, placing, why);
    for (size_t i = 0; status >= 0 && plan->problem.items.count && i < plan->shown.pass_count; i++)
        status = add_group(grouping, plan, i, why);
    for (size_t i = 0; i < placing->count && has_watchdog; i++)
        if (placing->events[i] && placing->counters[i]->refusal.code == TALLY_E_CONFLICT)
            error_append(&placing->counters[i]->refusal,
                         ". The NMI watchdog holds FSB_ESCR0 and counter 0; to free them, run: "
                         "sudo sysctl kernel.nmi_watchdog=0");
    plan_free(plan);
    tally_pmu_close(pmu);
    return status;
}

int pentium4_group(struct grouping *grouping, struct tally_error *why)
{
    struct counter *const *counters = grouping->counters;
    struct arena *arena = grouping->arena;
    const char **events = NULL;
    for (size_t i = 0; i < grouping->counter_count; i++) {
        if (counters[i]->refusal.code || !pentium4_plans(counters[i]->encoding))
            continue;
        uint32_t type;
        uint64_t config;
        const char *name = counters[i]->name;
        if (events || (events = arena_alloc(arena, grouping->counter_count, sizeof *events)))
            events[i] = arena_strndup(arena, name, pentium4_planned_length(name, &type, &config));
    }
    struct placement_request placing = { .counters = counters,
                                         .events = events,
                                         .count = grouping->counter_count,
                                         .one_pass =
                                             grouping->target->flags & TALLY_SET_NO_MULTIPLEX };
    return arena->exhausted ? fail_memory(why) : events ? plan_groups(grouping, &placing, why) : 0;
}
