#include "translator/process/perf_events.h"

#include "translator/core/arch.h"
#include "translator/process/family.h"
#include "translator/process/perf_descriptors.h"

#include <time.h>

enum {
    /* For so long, about 20 microseconds, a time is worked out from the ticks and not asked for. */
    FRESH_TICKS = 1 << 16,
    RATE_BITS = 16,
    FIRST_SWEEP = 64,
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    /* A flag of scopes that keeps these events' apart from those of the library's sets. */
    SERVED_SCOPE = 1 << 16,
};

static enum {
    TICKS_UNKNOWN,
    TICKS_ALLOWED,
    TICKS_FORBIDDEN
} ticks;
static uint64_t ns_per_tick; /* with RATE_BITS after the point */

/* One instant: each scope is read once, so that a group's counts belong together. */
struct instant {
    struct guest_thread *thread;
    uint32_t scope;
    enum soft_failure failure;
    uint64_t ns; /* 0 until it is needed */
    struct soft_totals totals;
};

/* Its totals are left as they are, to spare a read the time. */
static void begin(struct instant *now, struct guest_thread *thread)
{
    now->thread = thread;
    now->scope = 0;
    now->ns = 0;
}

static uint64_t clock_of(struct instant *now)
{
    struct timespec time = { 0 };
    if (!now->ns && SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time) == 0)
        now->ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return now->ns;
}

/* 0 if they cannot be read, or their rate is not known yet. */
static uint64_t read_ticks(struct instant *now)
{
    if (ticks == TICKS_UNKNOWN)
        ticks = arch_may_read_ticks() ? TICKS_ALLOWED : TICKS_FORBIDDEN;
    if (ticks == TICKS_FORBIDDEN)
        return 0;
    if (ns_per_tick)
        return arch_read_ticks();
    const struct scope_table *table = scope_table();
    uint64_t ns = clock_of(now) - table->first_ns;
    uint64_t passed = (arch_read_ticks() - table->first_ticks) >> RATE_BITS;
    ns_per_tick = table->first_ticks && passed > 100 ? ns / passed : 0;
    return 0;
}

void served_doubt_ticks(void)
{
    ticks = TICKS_UNKNOWN;
}

static struct soft_offer *offer_of(const struct served_event *event)
{
    struct soft_service *service = &scope_table()->service;
    return event->offer - 1U < COUNT_OF(service->offers) ? &service->offers[event->offer - 1]
                                                         : NULL;
}

static const struct soft_totals *source_totals(struct instant *now, struct served_event *event)
{
    if (now->scope != event->source)
        now->failure = scope_read(event->source, now->thread, &now->totals);
    now->scope = event->source;
    if (now->failure && event->offer) {
        event->has_failed = true;
        scope_table()->service.failure = now->failure;
    }
    return &now->totals;
}

static uint64_t source_count(struct instant *now, struct served_event *event)
{
    const struct soft_offer *offer = offer_of(event);
    if (!offer || !event->source)
        return 0;
    const struct soft_totals *totals = source_totals(now, event);
    uint64_t count = 0;
    for (uint64_t left = offer->classes % CLASS_BIT(CLASS_COUNT); left; left &= left - 1) {
        int which = __builtin_ctzll(left);
        count += (uint64_t)(int64_t)offer->weights.of[which] * totals->of[which];
    }
    return count;
}

static uint64_t count_of(struct instant *now, struct served_event *event)
{
    /* Seen from outside, a running thread's counts can be ahead by a part of one block. */
    uint64_t count = event->count + source_count(now, event);
    if ((int64_t)(count - event->highest) > 0)
        event->highest = count;
    return event->highest;
}

static bool is_timed_by_kernel(const struct served_event *event)
{
    return event->is_backed && !process.family->config.repeatable;
}

/* Where the kernel gives no time, the wall clock does; in a repeatable run, the instructions. */
static uint64_t source_time(struct instant *now, struct served_event *event)
{
    if (!event->source || is_timed_by_kernel(event))
        return 0;
    return process.family->config.repeatable ? source_totals(now, event)->of[CLASS_INSTRUCTIONS]
                                             : clock_of(now);
}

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
    uint64_t count = count_of(now, event);
    uint64_t time = event->time + source_time(now, event);
    event->source = source;
    if (source && source == event->scope)
        family_announce(source, now->thread);
    if (source && offer_of(event))
        offer_of(event)->was_counted = true;
    event->count = count - source_count(now, event);
    event->time = time - source_time(now, event);
}

/* A damaged list must not keep a walk going for ever. */
#define FOR_GROUP(member, first)                                                                   \
    for (uint32_t member = (first), left = MOST_SERVED_EVENTS; (member) && left--;                 \
         (member) = served_at(member)->next)

static uint16_t open_scope(struct guest_thread *thread, int tid, uint32_t flags)
{
    uint32_t slot = tid == thread->tid ? thread->slot : scopes_find_thread(tid);
    uint32_t id = scope_find_like(slot, flags);
    if (id) {
        scope_at(id)->users++;
    } else if ((id = scope_open(flags, NULL)) && !family_enlist(id, tid, thread)) {
        scope_release(id);
        id = 0;
    }
    return (uint16_t)id;
}

static void add_classes(const struct served_event *event)
{
    const struct soft_offer *offer = offer_of(event);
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
            family_relieve(event->scope, now->thread);
    }
    scope_release(event->exec_scope);
    scope_release(event->scope);
}

void served_sweep(struct guest_thread *thread, long probe, uint32_t only)
{
    struct scope_table *table = scope_table();
    struct instant now;
    begin(&now, thread);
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
    begin(&now, thread);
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
        family_announce(event.scope, thread);
    update_source(&now, served_at(number));
    return 0;
}

/* The kernel disables each thread's copy, but a copy that has yet to exec is enabled by that. */
static bool stays_armed(const struct served_event *event)
{
    for (uint32_t slot = 0; event->exec_scope && slot < scopes_slot_limit(); slot++)
        if (scope_has_awake(event->exec_scope, slot) &&
            SYS(SYS_tkill, tenant_at(slot)->tid, 0) != -ESRCH)
            return false;
    return event->exec_scope;
}

void served_control(struct guest_thread *thread, uint32_t event, uint32_t request, bool whole_group)
{
    struct instant now;
    begin(&now, thread);
    uint32_t leader = served_at(event)->leader;
    FOR_GROUP(number, leader)
    {
        struct served_event *member = served_at(number);
        if (number != event && !whole_group)
            continue;
        if (request == PERF_EVENT_IOC_RESET) {
            member->count = -source_count(&now, member);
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

static size_t words_of_member(uint64_t format)
{
    return 1U + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
}

static size_t words_of_times(uint64_t format)
{
    return (size_t) !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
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

/* Whether the read takes in an event that is served, or else one that is not. */
static bool reads_any(uint32_t event, bool served)
{
    if (!(served_at(event)->read_format & PERF_FORMAT_GROUP))
        return !!served_at(event)->offer == served;
    FOR_GROUP(member, served_at(event)->leader)
    if (!!served_at(member)->offer == served)
        return true;
    return false;
}

bool served_is_read_here(uint32_t event)
{
    return reads_any(event, true);
}

/* A time that was asked for a moment ago, of a thread that has been running since. */
static bool estimate_time(const struct instant *now, struct served_event *event, uint64_t at,
                          uint64_t *time)
{
    if (!at || !event->known_ticks || process.family->config.repeatable)
        return false;
    uint64_t passed = event->source ? at - event->known_ticks : 0;
    *time = event->known_ns + (passed * ns_per_tick >> RATE_BITS);
    return passed < FRESH_TICKS && (!event->source || scope_is_only(event->source, now->thread));
}

static long ask_kernel(struct instant *now, uint32_t event, long fd, uint64_t *words)
{
    long size = SYS(SYS_read, fd, words, LARGEST_READ);
    /* A member may have been closed by the end of a process. */
    if (size > 0 && (size_t)size != served_read_size(event))
        served_sweep(now->thread, fd, 0);
    return size <= 0 || (size_t)size == served_read_size(event) ? size : -EIO;
}

long served_read(struct guest_thread *thread, uint32_t event, long fd, uint64_t *words)
{
    struct instant now;
    begin(&now, thread);
    uint64_t format = served_at(event)->read_format;
    bool is_group = format & PERF_FORMAT_GROUP;
    if (is_group && scope_table()->has_unseen_closes) {
        scope_table()->has_unseen_closes = false;
        served_sweep(thread, fd, 0);
    }
    uint32_t first = is_group ? served_at(event)->leader : event;
    struct served_event *timed = served_at(first);
    bool is_mixed = reads_any(event, false);

    uint64_t time = 0;
    uint64_t at = format & TIMES && !is_mixed ? read_ticks(&now) : 0;
    bool needs_time = format & TIMES && !estimate_time(&now, timed, at, &time);
    if (is_mixed || (needs_time && is_timed_by_kernel(timed))) {
        long size = ask_kernel(&now, event, fd, words);
        if (size <= 0)
            return size;
        time = words[1];
        first = is_group ? served_at(event)->leader : event;
    }
    if (needs_time) {
        bool has_run = !timed->source || scope_at(timed->source)->has_begun;
        if (!is_timed_by_kernel(timed))
            time = has_run ? timed->time + source_time(&now, timed) : 0;
        timed->known_ns = time;
        timed->known_ticks = at ? arch_read_ticks() : 0;
    }
    timed->shown_ns = time > timed->shown_ns ? time : timed->shown_ns;
    for (size_t i = 1; (!is_mixed || !is_timed_by_kernel(timed)) && i <= words_of_times(format);
         i++)
        words[i] = timed->shown_ns;

    /* Without a group, the times stand between the count and the id. */
    uint64_t *next = words + words_of_times(format) + is_group;
    uint64_t members = 0;
    bool has_failed = false;
    FOR_GROUP(number, first)
    {
        struct served_event *member = served_at(number);
        if (next + words_of_member(format) > words + LARGEST_READ / sizeof *words)
            return -E2BIG;
        if (member->offer) {
            *(is_group ? next : words) = count_of(&now, member);
            has_failed |= member->has_failed;
            if (format & FORMAT_LOST)
                next[words_of_member(format) - 1] = 0;
            if (format & PERF_FORMAT_ID)
                next[1] = member->id;
        }
        next += words_of_member(format);
        members++;
        if (!is_group)
            break;
    }
    if (is_group)
        *words = members;
    /* The end of the file is how the kernel says that an event could not be counted. */
    return has_failed ? 0 : (long)((size_t)(next - words) * sizeof *words);
}
