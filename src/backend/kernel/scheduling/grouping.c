#include "backend/kernel/scheduling/grouping.h"

#include "backend/kernel/scheduling/pentium4.h"
#include "backend/kernel/scheduling/places.h"
#include "backend/kernel/system/machine.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* The kernel refuses a group whose read would pass 16 KiB. */
enum {
    LARGEST_SOFTWARE_GROUP = 1024
};

struct piece {
    const struct variant *variant;
    size_t counter;
    bool taken;
};

struct piece_list {
    ARRAY(struct piece) pieces;
};

struct group_packer {
    struct grouping *grouping;
    const struct target *target;
    struct counter *const *counters;
    size_t counter_count;
    bool out_of_memory;
};

static bool counts_variant(const struct counter *counter, size_t variant)
{
    return !counter->core_type || counter->core_type == variant + 1;
}

/* Pinned and exclusive events keep to themselves, since those marks hold for a whole group. */
static bool stands_alone(const struct variant *variant)
{
    return variant->attr.pinned || variant->attr.exclusive;
}

/* The kernel refuses a member that differs from its leader in this. */
static bool inherit_alike(const struct variant *a, const struct variant *b)
{
    return a->attr.inherit == b->attr.inherit;
}

static size_t find_member(const struct group_plan *group, const struct variant *variant)
{
    size_t member = 0;
    while (member < group->members.count &&
           memcmp(&group->members.items[member].attr, &variant->attr, sizeof variant->attr) != 0)
        member++;
    return member;
}

static void add_member(struct group_packer *packer, struct group_plan *group,
                       const struct variant *variant)
{
    if (find_member(group, variant) == group->members.count &&
        !array_push(&group->members, *variant))
        packer->out_of_memory = true;
}

/* The set's own pinned events never give their counters up, so the others must fit beside them. */
static void add_pinned(struct group_packer *packer, struct group_plan *trial)
{
    for (size_t i = 0; i < packer->counter_count; i++) {
        const struct kernel_event *event = packer->counters[i]->encoding;
        for (size_t v = 0; v < event->variant_count; v++)
            if (event->variants[v].attr.pinned && event->variants[v].pmu.type == trial->pmu->type &&
                counts_variant(packer->counters[i], v) && !packer->counters[i]->refusal.code)
                packer->out_of_memory |= !array_push(&trial->members, event->variants[v]);
    }
}

static bool fits(struct group_packer *packer, struct group_plan *group)
{
    if (group->pmu->class == PMU_SOFTWARE)
        return group->members.count <= LARGEST_SOFTWARE_GROUP;
    enum tally_scope scope = packer->target->scope;
    bool on_cpu = group->pmu->class == PMU_UNCORE || scope == TALLY_SCOPE_SYSTEM ||
                  scope == TALLY_SCOPE_CGROUP;
    size_t own = group->members.count;
    if (!group->members.items[0].attr.pinned)
        add_pinned(packer, group);
    bool has_room = group_fits(group->members.items, group->members.count, on_cpu);
    group->members.count = own;
    return has_room;
}

/* Intel's top-down events count only in a group that slots leads, so slots goes in front. False if
 * the group has another slots, such as one for other rings. */
static bool lead_with_slots(struct group_packer *packer, struct group_plan *group,
                            const struct variant *top_down)
{
    struct variant slots = *top_down;
    slots.attr.config = slots.slots_config;
    if (group->members.count && group->members.items[0].needs_slots)
        return find_member(group, &slots) == 0;
    add_member(packer, group, &slots);
    if (packer->out_of_memory)
        return false;
    memmove(group->members.items + 1, group->members.items,
            (group->members.count - 1) * sizeof slots);
    group->members.items[0] = slots;
    return true;
}

/* Adds all of the pieces to a group, or none. */
static bool join(struct group_packer *packer, size_t index, const struct piece *pieces,
                 size_t count)
{
    struct grouping *grouping = packer->grouping;
    struct group_plan *group = &grouping->groups.items[index];
    size_t before = group->members.count;
    size_t top_down = 0;
    while (top_down < count && !pieces[top_down].variant->needs_slots)
        top_down++;
    if (top_down < count && !lead_with_slots(packer, group, pieces[top_down].variant))
        return false;
    size_t shift = group->members.count - before;
    for (size_t i = 0; i < count; i++)
        add_member(packer, group, pieces[i].variant);

    /* One event alone has opened already, and no other grouping could help it. */
    if (group->members.count > before && group->members.count > 1 && !fits(packer, group)) {
        memmove(group->members.items, group->members.items + shift,
                before * sizeof *group->members.items);
        group->members.count = before;
        return false;
    }
    for (size_t i = 0; i < grouping->shares.count; i++)
        if (grouping->shares.items[i].group == index)
            grouping->shares.items[i].member += shift;
    for (size_t i = 0; i < count; i++) {
        struct share share = { pieces[i].counter, index, find_member(group, pieces[i].variant) };
        packer->out_of_memory |= !array_push(&grouping->shares, share);
    }
    return true;
}

static void refuse(const struct group_packer *packer, const struct piece *pieces, size_t count,
                   const char *cause)
{
    for (size_t i = 0; i < count; i++)
        error_set(&packer->counters[pieces[i].counter]->refusal, TALLY_E_CONFLICT, "%s%s", cause,
                  machine_has_watchdog(NULL) > 0
                      ? ". The NMI watchdog holds one counter; to free it, run: "
                        "sudo sysctl kernel.nmi_watchdog=0"
                      : "");
}

/* Puts pieces into the first group of their PMU that has room for all of them. */
static bool place_together(struct group_packer *packer, const struct pmu *pmu,
                           const struct piece *pieces, size_t count)
{
    struct grouping *grouping = packer->grouping;
    bool alone = stands_alone(pieces[0].variant);
    uint32_t pass = 0;
    for (size_t i = 0; i < grouping->groups.count; i++) {
        const struct group_plan *group = &grouping->groups.items[i];
        if (!same_pmu_and_cpus(group->pmu, pmu) || alone || stands_alone(group->members.items) ||
            !inherit_alike(group->members.items, pieces[0].variant))
            continue;
        if (join(packer, i, pieces, count))
            return true;
        pass += pmu->class != PMU_SOFTWARE;
    }
    if (pass && packer->target->flags & TALLY_SET_NO_MULTIPLEX)
        return false;

    if (!array_push(&grouping->groups, (struct group_plan){ .pmu = pmu, .pass = pass })) {
        packer->out_of_memory = true;
        return true;
    }
    size_t index = grouping->groups.count - 1;
    bool joined = join(packer, index, pieces, count);
    if (!joined || !grouping->groups.items[index].members.count)
        free(grouping->groups.items[--grouping->groups.count].members.items);
    return joined;
}

static uint32_t ratio_of(const struct group_packer *packer, const struct piece *piece)
{
    return packer->counters[piece->counter]->options.ratio;
}

/* Moves the pieces of the first one's ratio to the front, and returns how many they are. */
static size_t gather_ratio(const struct group_packer *packer, struct piece *pieces, size_t count)
{
    size_t gathered = 1;
    for (size_t i = 1; ratio_of(packer, pieces) && i < count; i++) {
        struct piece piece = pieces[i];
        if (ratio_of(packer, &piece) != ratio_of(packer, pieces))
            continue;
        memmove(pieces + gathered + 1, pieces + gathered, (i - gathered) * sizeof piece);
        pieces[gathered++] = piece;
    }
    return gathered;
}

/* All in one group; failing that, each ratio in one; failing that, each piece where it fits. */
static void place(struct group_packer *packer, const struct pmu *pmu, struct piece *pieces,
                  size_t count)
{
    bool inseparable = packer->counters[pieces[0].counter]->inseparable;
    if (place_together(packer, pmu, pieces, count))
        return;
    if (inseparable) {
        refuse(
            packer, pieces, count,
            "its {group} needs more counters than are free; split the group, or drop the braces");
    } else if (count == 1) {
        refuse(packer, pieces, 1,
               packer->target->flags & TALLY_SET_NO_MULTIPLEX
                   ? "no counter is free for it, and multiplexing is off"
                   : "the counters that it needs are taken");
    } else {
        bool is_one_ratio = gather_ratio(packer, pieces, count) == count;
        for (size_t first = 0, size; first < count; first += size) {
            size = is_one_ratio ? 1 : gather_ratio(packer, pieces + first, count - first);
            place(packer, pmu, pieces + first, size);
            struct counter *counter = packer->counters[pieces[first].counter];
            if (is_one_ratio && !counter->note)
                counter->note = "a ratio has more terms than there are counters, so they are not "
                                "all counted at the same time";
        }
    }
}

/* The PMU whose group a piece should join. Software events keep to their own, where they are never
 * multiplexed, unless the user has put them in braces with events of one core PMU. */
static const struct pmu *home_of(const struct piece_list *bundle, const struct piece *piece,
                                 bool inseparable)
{
    const struct pmu *own = &piece->variant->pmu;
    for (size_t i = 0; inseparable && own->class == PMU_SOFTWARE && i < bundle->pieces.count; i++) {
        const struct variant *other = bundle->pieces.items[i].variant;
        if (other->pmu.class == PMU_CORE && !other->on_hybrid && !other->pmu.only_on_cpus &&
            !own->only_on_cpus)
            return &other->pmu;
    }
    return own;
}

static void place_bundle(struct group_packer *packer, const struct piece_list *bundle)
{
    struct piece_list batch = { 0 };
    for (size_t first = 0; first < bundle->pieces.count; first++) {
        const struct piece *leader = &bundle->pieces.items[first];
        if (leader->taken)
            continue;
        bool inseparable = packer->counters[leader->counter]->inseparable;
        const struct pmu *pmu = home_of(bundle, leader, inseparable);
        batch.pieces.count = 0;
        for (size_t i = first; i < bundle->pieces.count; i++) {
            struct piece *piece = &bundle->pieces.items[i];
            if (piece->taken || !same_pmu_and_cpus(home_of(bundle, piece, inseparable), pmu) ||
                !inherit_alike(piece->variant, leader->variant))
                continue;
            piece->taken = true;
            packer->out_of_memory |= !array_push(&batch.pieces, *piece);
        }
        if (batch.pieces.count)
            place(packer, pmu, batch.pieces.items, batch.pieces.count);
    }
    free(batch.pieces.items);
}

int grouping_plan(struct grouping *grouping, const struct target *target,
                  struct counter *const *counters, size_t count, struct tally_error *why)
{
    *grouping = (struct grouping){ 0 };
    struct group_packer packer = {
        .grouping = grouping, .target = target, .counters = counters, .counter_count = count
    };
    int status = pentium4_group(grouping, target, counters, count, why);
    if (status < 0)
        return status;
    struct piece_list bundle = { 0 };
    for (size_t i = 0; i < count && !packer.out_of_memory; i++) {
        const struct kernel_event *event = counters[i]->encoding;
        bool is_settled = counters[i]->refusal.code || pentium4_plans(event);
        for (size_t v = 0; v < event->variant_count && !is_settled; v++)
            if (counts_variant(counters[i], v))
                packer.out_of_memory |=
                    !array_push(&bundle.pieces, (struct piece){ &event->variants[v], i, false });
        if (i + 1 == count || counters[i + 1]->bundle != counters[i]->bundle) {
            place_bundle(&packer, &bundle);
            bundle.pieces.count = 0;
        }
    }
    free(bundle.pieces.items);
    if (packer.out_of_memory)
        return fail_memory(why);

    for (size_t i = 0; i < grouping->shares.count; i++) {
        const struct share *share = &grouping->shares.items[i];
        uint32_t pass = grouping->groups.items[share->group].pass;
        if (pass > counters[share->counter]->pass)
            counters[share->counter]->pass = pass;
    }
    return 0;
}

void grouping_free(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->groups.count; i++)
        free(grouping->groups.items[i].members.items);
    free(grouping->groups.items);
    free(grouping->shares.items);
    *grouping = (struct grouping){ 0 };
}
