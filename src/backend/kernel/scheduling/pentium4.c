#include "backend/kernel/scheduling/pentium4.h"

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
            events[i] = arena_strndup(&arena, name, pentium4_planned_length(name, &type, &config));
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
