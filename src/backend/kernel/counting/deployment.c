/* Opening every planned group at every place. */
#include "backend/kernel/counting/session.h"

#include "backend/kernel/diagnosis/refusal.h"
#include "backend/kernel/system/os.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MEMBER_REFUSED = 1
};

static int lay_out_group(struct deployment *deployment, struct group *group,
                         struct tally_error *why)
{
    size_t members = group->plan->members.count;
    group->first_slot = deployment->slot_count;
    deployment->slot_count += members;

    struct place_list list;
    int status = places_for_pmu(&deployment->places, group->plan->pmu, &list, why);
    size_t count = list.places.count;
    group->instances = arena_alloc(&deployment->arena, count, sizeof *group->instances);
    int *fds = arena_alloc(&deployment->arena, count * members, sizeof *fds);
    if (status == 0 && (!group->instances || !fds))
        status = fail_memory(why);
    if (status == 0) {
        for (size_t i = 0; i < count * members; i++)
            fds[i] = -1;
        for (size_t i = 0; i < count; i++)
            group->instances[i] =
                (struct instance){ list.places.items[i], fds + i * members, NULL };
        group->instance_count = count;
    }
    free(list.places.items);
    return status;
}

static void close_instance(struct instance *instance, size_t members, bool inherited)
{
    /* Members first: without their leader they would count on as groups of their own. */
    while (members--) {
        /* A child has no copy of the pages, and may have other things at those addresses. */
        if (instance->pages && instance->pages[members] && !inherited)
            os_perf_unmap((void *)instance->pages[members], (size_t)getpagesize());
        if (instance->fds[members] >= 0)
            os_perf_close(instance->fds[members]);
        instance->fds[members] = -1;
    }
    instance->pages = NULL;
}

static int explain_descriptors(const struct deployment *deployment, struct tally_error *why)
{
    size_t needed = 0;
    for (size_t i = 0; i < deployment->group_count; i++)
        needed += deployment->groups[i].instance_count * deployment->groups[i].plan->members.count;
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    return fail(why, TALLY_E_LIMIT,
                "the set needs %zu file descriptors, one for each event on each CPU or thread, and "
                "the process may have %llu in all; raise that (ulimit -n), or count less",
                needed, (unsigned long long)limit.rlim_cur);
}

static int refuse_member(struct kernel_session *session, size_t group, size_t member,
                         int errno_value, struct place place)
{
    const struct grouping *grouping = &session->grouping;
    const struct variant *variant = &grouping->groups.items[group].members.items[member];
    for (size_t i = 0; i < grouping->shares.count; i++) {
        const struct share *share = &grouping->shares.items[i];
        /* A leader that nobody named, such as slots, takes its whole group along. */
        if (share->group == group && (share->member == member || (!member && variant->needs_slots)))
            explain_refusal(errno_value, variant, place,
                            &session->counters[share->counter]->refusal);
    }
    return MEMBER_REFUSED;
}

static struct perf_event_attr member_attr(const struct deployment *deployment,
                                          const struct group_plan *plan, size_t member, pid_t child)
{
    const struct target *target = deployment->places.target;
    struct variant variant = plan->members.items[member];
    peek_prepare_attr(target, &variant);
    struct perf_event_attr attr = variant.attr;
    /* Members follow their leader, so that one call starts the group. */
    attr.disabled = member == 0;
    attr.pinned = attr.pinned && member == 0;
    attr.exclusive = attr.exclusive && member == 0;
    if (target->scope == TALLY_SCOPE_COMMAND && attr.inherit) {
        attr.inherit = child != 0;
        attr.enable_on_exec = child != 0 && member == 0;
        attr.inherit_stat = child != 0 && target->flags & TALLY_SET_PER_THREAD;
    }
    if (target->flags & TARGET_INHERIT_THREADS && plan->pmu->class != PMU_UNCORE)
        attr.inherit = attr.inherit_thread = 1;
    if (first_value(deployment, plan) == 0)
        attr.read_format &= ~(uint64_t)PERF_FORMAT_GROUP;
    if (deployment->words_per_value == 2)
        attr.read_format |= PERF_FORMAT_ID;
    return attr;
}

static int open_instance(struct deployment *deployment, struct kernel_session *session,
                         size_t group, struct instance *instance, pid_t child,
                         struct tally_error *why)
{
    const struct group_plan *plan = deployment->groups[group].plan;
    for (size_t member = 0; member < plan->members.count; member++) {
        struct perf_event_attr attr = member_attr(deployment, plan, member, child);
        int fd = place_open(instance->place, &attr, instance->fds[0]);
        if (fd == -ESRCH && attr.inherit) {
            close_instance(instance, plan->members.count, false);
            return 0;
        }
        if (fd == -EMFILE || fd == -ENFILE)
            return explain_descriptors(deployment, why);
        /* A thread that starts another between two opens makes the kernel refuse the second. */
        if (fd < 0 && member && places_have_grown(&deployment->places))
            return MEMBER_REFUSED;
        if (fd < 0)
            return refuse_member(session, group, member, -fd, instance->place);
        instance->fds[member] = fd;
    }
    return 0;
}

int deployment_open(struct deployment *deployment, struct kernel_session *session, pid_t child,
                    struct tally_error *why)
{
    const struct target *target = session->target;
    bool tracked = target->scope == TALLY_SCOPE_COMMAND && target->flags & TALLY_SET_PER_THREAD;
    *deployment = (struct deployment){ .words_per_value = tracked ? 2 : 1 };
    int status = places_find(&deployment->places, target, child, false, why);
    size_t count = session->grouping.groups.count;
    deployment->groups = arena_alloc(&deployment->arena, count, sizeof *deployment->groups);
    if (!deployment->groups)
        return fail_memory(why);
    for (size_t i = 0; status == 0 && i < count; i++) {
        deployment->groups[deployment->group_count++].plan = &session->grouping.groups.items[i];
        status = lay_out_group(deployment, &deployment->groups[i], why);
    }
    for (size_t i = 0; status == 0 && i < count; i++) {
        struct group *group = &deployment->groups[i];
        for (size_t at = 0; status == 0 && at < group->instance_count; at++)
            status = open_instance(deployment, session, i, &group->instances[at], child, why);
    }
    return status;
}

void deployment_close(struct deployment *deployment, bool inherited)
{
    for (size_t i = 0; i < deployment->group_count; i++) {
        const struct group *group = &deployment->groups[i];
        for (size_t at = 0; at < group->instance_count; at++)
            close_instance(&group->instances[at], group->plan->members.count, inherited);
    }
    if (deployment->places.target)
        places_free(&deployment->places);
    arena_free(&deployment->arena);
    *deployment = (struct deployment){ 0 };
}
