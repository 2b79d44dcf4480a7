#include "translator/process/perf_events.h"

#include "translator/process/job.h"
#include "translator/process/perf_descriptors.h"

enum {
    FIRST_SWEEP = 64,
    /* A flag of scopes that keeps these events' apart from those of the library's sets. */
    SERVED_SCOPE = 1 << 16,
};

static void update_source(struct instant *now, struct served_event *event)
{
    const struct served_event *leader = served_at(event->leader);
    const struct served_event *least = leader->state < event->state ? leader : event;
    uint16_t source = least->state == SERVED_ON           ? event->scope
                      : least->state == SERVED_ON_AT_EXEC ? least->exec_scope
                                                          : 0;
    event->known_ticks = 0;
    if (source == event->source)
        return;
    uint64_t count = served_count_of(now, event);
    uint64_t time = event->time + served_source_time(now, event);
    event->source = source;
    if (source && source == event->scope)
        job_widen_scope(source, now->thread);
    if (source && served_offer_of(event))
        served_offer_of(event)->was_counted = true;
    event->count = count - served_source_count(now, event);
    event->time = time - served_source_time(now, event);
}

static uint16_t open_scope(struct guest_thread *thread, int tid, uint32_t flags)
{
    uint32_t slot = tid == thread->tid ? thread->slot : scopes_find_thread(tid);
    uint32_t id = scope_find_like(slot, flags);
    if (id) {
        scope_at(id)->users++;
    } else if ((id = scope_open(flags, NULL)) && !job_join_scope(id, tid, thread)) {
        scope_release(id);
        id = 0;
    }
    return (uint16_t)id;
}

static void add_classes(const struct served_event *event)
{
    const struct soft_offer *offer = served_offer_of(event);
    struct thread_scope *scope = scope_at(event->scope);
    if (!offer)
        return;
    scope->classes |=
        offer->classes |
        (offer->classes & MODELLED_CLASSES ? MODELLED_CLASSES & ~WRITE_BACK_CLASSES : 0);
    memcpy(scope->geometry, scope_table()->service.geometry, sizeof scope->geometry);
}

/* The members of a leader that goes become groups of their own. */
static void remove_event(struct instant *now, uint32_t number)
{
    struct served_event *event = served_at(number);
    if (event->leader == number) {
        for (uint16_t next; (next = event->next) && served_at(next)->leader == number;) {
            struct served_event *member = served_at(next);
            event->next = member->next;
            member->leader = next;
            member->next = 0;
            update_source(now, member);
        }
    }
    FOR_GROUP(before, event->leader)
    if (served_at(before)->next == number)
        served_at(before)->next = event->next;
    event->state = SERVED_FREE;
    if (event->scope) {
        struct thread_scope *scope = scope_at(event->scope);
        uint64_t before = scope->classes;
        scope->classes = 0;
        for (uint32_t other = scope_table()->events_used % MOST_SERVED_EVENTS; other; other--)
            if (served_at(other)->state && served_at(other)->scope == event->scope)
                add_classes(served_at(other));
        if (before & ~scope->classes & MODELLED_CLASSES)
            job_narrow_scope(event->scope, now->thread);
    }
    scope_release(event->exec_scope);
    scope_release(event->scope);
}

void served_sweep(struct guest_thread *thread, long probe, uint32_t only)
{
    struct scope_table *table = scope_table();
    struct instant now;
    instant_begin(&now, thread);
    uint32_t alive = 0;
    for (uint32_t number = only ? only : table->events_used % MOST_SERVED_EVENTS; number;
         number = only ? 0 : number - 1) {
        if (served_at(number)->state && !perf_descriptor_survives(probe, number))
            remove_event(&now, number);
        alive += served_at(number)->state != SERVED_FREE;
    }
    if (!only)
        table->next_sweep = 2 * alive < MOST_SCOPES / 2 ? 2 * alive : alive + MOST_SCOPES / 8;
}

static uint32_t free_number(void)
{
    uint32_t number = 1;
    while (number < MOST_SERVED_EVENTS && served_at(number)->state)
        number++;
    return number;
}

static bool open_scopes(struct guest_thread *thread, struct served_event *event,
                        const struct perf_event_attr *attr)
{
    uint32_t flags = SERVED_SCOPE | (attr->inherit ? SOFT_INTO_THREADS : 0) |
                     (attr->inherit && !attr->inherit_thread ? SOFT_INTO_CHILDREN : 0) |
                     (attr->remove_on_exec ? SOFT_UNTIL_EXEC : 0);
    event->scope = event->offer ? open_scope(thread, event->target, flags) : 0;
    if (event->offer && !event->scope)
        return false;
    if (event->state != SERVED_ON_AT_EXEC)
        return true;
    event->exec_scope = open_scope(thread, event->target, flags | SOFT_FROM_EXEC);
    if (!event->exec_scope)
        scope_release(event->scope);
    return event->exec_scope;
}

long served_add(struct guest_thread *thread, long fd, const struct perf_event_attr *attr,
                const struct served_event *draft)
{
    struct scope_table *table = scope_table();
    struct served_event event = *draft;
    event.state = !attr->disabled        ? SERVED_ON
                  : attr->enable_on_exec ? SERVED_ON_AT_EXEC
                                         : SERVED_OFF;
    uint32_t number = free_number();
    bool has_room = number < (table->next_sweep > FIRST_SWEEP ? table->next_sweep : FIRST_SWEEP) &&
                    number < MOST_SERVED_EVENTS && open_scopes(thread, &event, attr);
    if (!has_room) {
        served_sweep(thread, fd, 0);
        number = free_number();
        if (number == MOST_SERVED_EVENTS || !open_scopes(thread, &event, attr))
            return -ENOSPC;
    }
    if (!event.is_backed)
        event.id = ++table->last_id;
    event.leader = draft->leader ? draft->leader : (uint16_t)number;
    table->events_used = number > table->events_used ? number : table->events_used;
    uint32_t last = 0;
    FOR_GROUP(member, draft->leader)
    last = member;
    *served_at(number) = event;
    if (last)
        served_at(last)->next = (uint16_t)number;

    struct instant now;
    instant_begin(&now, thread);
    long error = served_read_size(event.leader) > LARGEST_READ ? -E2BIG
                 : perf_descriptor_mark(thread, fd, number)    ? 0
                                                               : -EOPNOTSUPP;
    if (error) {
        remove_event(&now, number);
        return error;
    }
    add_classes(&event);
    /* What waits for an exec is translated anew by it. */
    if (event.scope && event.state != SERVED_ON_AT_EXEC &&
        served_at(event.leader)->state != SERVED_ON_AT_EXEC)
        job_widen_scope(event.scope, thread);
    update_source(&now, served_at(number));
    return 0;
}

/* The kernel disables each thread's copy, but a copy that has yet to exec is enabled by that. */
static bool stays_armed(const struct served_event *event)
{
    for (uint32_t slot = 0; event->exec_scope && slot < scopes_slot_limit(); slot++)
        if (scope_has_awake(event->exec_scope, slot) &&
            SYS(SYS_tkill, member_at(slot)->tid, 0) != -ESRCH)
            return false;
    return event->exec_scope;
}

void served_control(struct guest_thread *thread, uint32_t event, uint32_t request, bool whole_group)
{
    struct instant now;
    instant_begin(&now, thread);
    uint32_t leader = served_at(event)->leader;
    FOR_GROUP(number, leader)
    {
        struct served_event *member = served_at(number);
        if (number != event && !whole_group)
            continue;
        if (request == PERF_EVENT_IOC_RESET) {
            member->count = -served_source_count(&now, member);
            member->highest = 0;
        } else if (request == PERF_EVENT_IOC_ENABLE) {
            member->state = SERVED_ON;
        } else {
            member->state = stays_armed(member) ? SERVED_ON_AT_EXEC : SERVED_OFF;
        }
    }
    FOR_GROUP(number, leader)
    update_source(&now, served_at(number));
}

size_t served_read_size(uint32_t event)
{
    uint64_t format = served_at(event)->read_format;
    size_t words =
        words_of_times(format) + (format & PERF_FORMAT_GROUP ? 1 : words_of_member(format));
    FOR_GROUP(member, format & PERF_FORMAT_GROUP ? served_at(event)->leader : 0)
    words += words_of_member(format);
    return words * sizeof(uint64_t);
}
