#include "backend/kernel/scheduling/groups.h"

#include "backend/kernel/scheduling/places.h"
#include "backend/kernel/system/machine.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* The kernel refuses a group whose read would pass 16 KiB. */
enum {
    LARGEST_SOFTWARE_GROUP = 1024
};

static const struct counter *counter_of(const struct grouping *grouping, const struct piece *piece)
{
    return grouping->counters[piece->counter];
}

static bool counts_variant(const struct counter *counter, size_t variant)
{
    return !counter->refusal.code && (!counter->core_type || counter->core_type == variant + 1);
}

/* Pinned and exclusive events keep to themselves, since those marks hold for a whole group. */
static bool stands_alone(const struct variant *variant)
{
    return variant->attr.pinned || variant->attr.exclusive;
}

static bool is_same_event(const struct variant *a, const struct variant *b)
{
    return memcmp(&a->attr, &b->attr, sizeof a->attr) == 0;
}

/* Returns the member that counts the variant. */
static const struct variant *add_member(const struct grouping *grouping, struct group_plan *group,
                                        const struct variant *variant)
{
    for (size_t i = 0; i < group->members.count; i++)
        if (is_same_event(group->members.items[i], variant))
            return group->members.items[i];
    grouping->arena->exhausted |= !array_push(&group->members, variant);
    return variant;
}

/* The set's own pinned events never give their counters up, so the others must fit beside them. */
static void add_pinned(const struct grouping *grouping, struct group_plan *trial)
{
    for (size_t i = 0; i < grouping->counter_count; i++) {
        const struct kernel_event *event = grouping->counters[i]->encoding;
        for (size_t v = 0; v < event->variant_count; v++)
            if (event->variants[v].attr.pinned && event->variants[v].pmu.type == trial->pmu->type &&
                counts_variant(grouping->counters[i], v))
                grouping->arena->exhausted |= !array_push(&trial->members, &event->variants[v]);
    }
}

static bool fits(const struct grouping *grouping, struct group_plan *group)
{
    if (group->pmu->class == PMU_SOFTWARE)
        return group->members.count <= LARGEST_SOFTWARE_GROUP;
    bool on_cpu = group->pmu->class == PMU_UNCORE || grouping->target->scope >= TALLY_SCOPE_SYSTEM;
    size_t own = group->members.count;
    if (!group->members.items[0]->attr.pinned)
        add_pinned(grouping, group);
    bool has_room = group_fits(group->members.items, group->members.count, on_cpu);
    group->members.count = own;
    return has_room;
}

/* Intel's top-down events count only in a group that slots leads, so slots goes in front. False if
 * the group has another slots, such as one for other rings. */
static bool lead_with_slots(const struct grouping *grouping, struct group_plan *group,
                            const struct variant *top_down)
{
    struct variant slots = *top_down;
    slots.attr.config = slots.slots_config;
    if (group->members.count && group->members.items[0]->needs_slots)
        return is_same_event(group->members.items[0], &slots);
    struct variant *leader = arena_alloc(grouping->arena, 1, sizeof *leader);
    if (!leader || (grouping->arena->exhausted |= !array_push(&group->members, leader)))
        return false;
    memmove(group->members.items + 1, group->members.items,
            (group->members.count - 1) * sizeof(struct variant *));
    *leader = slots;
    group->members.items[0] = leader;
    return true;
}

/* Adds all of the pieces to a group, or none. */
static bool join(const struct grouping *grouping, struct group_plan *group,
                 const struct piece *pieces, size_t count)
{
    size_t members = group->members.count, top_down = 0;
    while (top_down < count && !pieces[top_down].variant->needs_slots)
        top_down++;
    if (top_down < count && !lead_with_slots(grouping, group, pieces[top_down].variant))
        return false;
    size_t in_front = group->members.count - members;
    for (size_t i = 0; i < count; i++) {
        struct piece piece = pieces[i];
        piece.variant = add_member(grouping, group, piece.variant);
        grouping->arena->exhausted |= !array_push(&group->pieces, piece);
    }
    /* One event alone has opened already, and no other grouping could help it. */
    if (grouping->arena->exhausted || group->members.count == members ||
        group->members.count == 1 || fits(grouping, group))
        return true;
    memmove(group->members.items, group->members.items + in_front,
            members * sizeof(struct variant *));
    group->members.count = members;
    group->pieces.count -= count;
    return false;
}

/* Puts pieces into the first group of their PMU that has room for all of them. */
static bool place_together(struct grouping *grouping, const struct piece *pieces, size_t count)
{
    struct group_plan fresh = { .pmu = pieces->home };
    for (size_t i = 0; i < grouping->groups.count && !grouping->arena->exhausted; i++) {
        struct group_plan *group = &grouping->groups.items[i];
        const struct variant *leader = group->members.items[0];
        /* The kernel refuses a member that is not inherited as its leader is. */
        if (!same_pmu_and_cpus(group->pmu, fresh.pmu) || stands_alone(pieces->variant) ||
            stands_alone(leader) || leader->attr.inherit != pieces->variant->attr.inherit)
            continue;
        if (join(grouping, group, pieces, count))
            return true;
        fresh.pass += fresh.pmu->class != PMU_SOFTWARE;
    }
    if (!(fresh.pass && grouping->target->flags & TALLY_SET_NO_MULTIPLEX) &&
        join(grouping, &fresh, pieces, count) &&
        !(grouping->arena->exhausted |=
          !array_reserve(&grouping->groups, grouping->groups.count + 1)))
        return array_push(&grouping->groups, fresh);
    free(fresh.members.items);
    free(fresh.pieces.items);
    return grouping->arena->exhausted;
}

typedef bool piece_test(const struct grouping *grouping, const struct piece *a,
                        const struct piece *b);

/* Moves the pieces that belong with the first to the front, and returns how many they are. */
static size_t gather(const struct grouping *grouping, struct piece *pieces, size_t count,
                     piece_test *belong_together)
{
    size_t gathered = 1;
    for (size_t i = 1; i < count; i++) {
        struct piece piece = pieces[i];
        if (!belong_together(grouping, pieces, &piece))
            continue;
        memmove(pieces + gathered + 1, pieces + gathered, (i - gathered) * sizeof piece);
        pieces[gathered++] = piece;
    }
    return gathered;
}

static bool in_one_ratio(const struct grouping *grouping, const struct piece *a,
                         const struct piece *b)
{
    uint32_t ratio = counter_of(grouping, a)->options.ratio;
    return ratio && ratio == counter_of(grouping, b)->options.ratio;
}

static bool may_share_group(const struct grouping *grouping, const struct piece *a,
                            const struct piece *b)
{
    (void)grouping;
    return same_pmu_and_cpus(a->home, b->home) &&
           a->variant->attr.inherit == b->variant->attr.inherit;
}

static void refuse(const struct grouping *grouping, const struct piece *pieces, size_t count)
{
    const char *cause =
        counter_of(grouping, pieces)->inseparable
            ? "its {group} needs more counters than are free; split the group, or drop the braces"
        : grouping->target->flags & TALLY_SET_NO_MULTIPLEX
            ? "no counter is free for it, and multiplexing is off"
            : "the counters that it needs are taken";
    for (size_t i = 0; i < count; i++)
        error_set(&grouping->counters[pieces[i].counter]->refusal, TALLY_E_CONFLICT, "%s%s", cause,
                  machine_has_watchdog(NULL) > 0
                      ? ". The NMI watchdog holds one counter; to free it, run: "
                        "sudo sysctl kernel.nmi_watchdog=0"
                      : "");
}

/* All in one group; failing that, each ratio in one; failing that, each piece where it fits. */
static void place(struct grouping *grouping, struct piece *pieces, size_t count)
{
    if (place_together(grouping, pieces, count))
        return;
    if (count == 1 || counter_of(grouping, pieces)->inseparable) {
        refuse(grouping, pieces, count);
        return;
    }
    bool is_one_ratio = gather(grouping, pieces, count, in_one_ratio) == count;
    for (size_t first = 0, size; first < count; first += size) {
        size = is_one_ratio ? 1 : gather(grouping, pieces + first, count - first, in_one_ratio);
        place(grouping, pieces + first, size);
        struct counter *counter = grouping->counters[pieces[first].counter];
        if (is_one_ratio && !counter->note)
            counter->note = "a ratio has more terms than there are counters, so they are not "
                            "all counted at the same time";
    }
}

/* Software events keep to a group of their own, where they are never multiplexed, unless the user
 * has put them in braces with events of a core PMU. */
static void place_bundle(struct grouping *grouping, struct piece *pieces, size_t count)
{
    const struct pmu *core = NULL;
    for (size_t i = count; i--;)
        if (pieces[i].home->class == PMU_CORE && !pieces[i].variant->on_hybrid &&
            !pieces[i].home->only_on_cpus && counter_of(grouping, &pieces[i])->inseparable)
            core = pieces[i].home;
    for (size_t i = 0; core && i < count; i++)
        if (pieces[i].home->class == PMU_SOFTWARE && !pieces[i].home->only_on_cpus)
            pieces[i].home = core;
    for (size_t first = 0, size; first < count; first += size) {
        size = gather(grouping, pieces + first, count - first, may_share_group);
        place(grouping, pieces + first, size);
    }
}

int grouping_plan(struct grouping *grouping, struct tally_error *why)
{
    int status = pentium4_group(grouping, why);
    struct counter *const *counters = grouping->counters;
    ARRAY(struct piece) bundle = { 0 };
    for (size_t i = 0; status >= 0 && i < grouping->counter_count; i++) {
        const struct kernel_event *event = counters[i]->encoding;
        for (size_t v = 0; v < event->variant_count && !pentium4_plans(event); v++) {
            const struct piece piece = { &event->variants[v], i, &event->variants[v].pmu };
            if (counts_variant(counters[i], v))
                grouping->arena->exhausted |= !array_push(&bundle, piece);
        }
        if (i + 1 == grouping->counter_count || counters[i + 1]->bundle != counters[i]->bundle) {
            place_bundle(grouping, bundle.items, bundle.count);
            bundle.count = 0;
        }
    }
    free(bundle.items);
    return status < 0 ? status : grouping->arena->exhausted ? fail_memory(why) : 0;
}

void grouping_free(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->groups.count; i++) {
        free(grouping->groups.items[i].members.items);
        free(grouping->groups.items[i].pieces.items);
    }
    free(grouping->groups.items);
}
