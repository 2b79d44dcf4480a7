#include "backend/kernel/counting/session.h"

#include "backend/kernel/system/os.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    MOST_RESTARTS = 20
};

int session_prepare(struct kernel_session *session, pid_t child, size_t events,
                    struct tally_error *why)
{
    struct arena *arena = &session->arena;
    session->events = arena_alloc(arena, events, sizeof *session->events);
    session->event_capacity = events;
    session->totals = arena_alloc(arena, events, sizeof *session->totals);
    session->buffer =
        arena_alloc(arena, READ_MEMBERS + MOST_WORDS_PER_MEMBER * events, sizeof *session->buffer);
    if (arena->exhausted)
        return fail_memory(why);
    return places_find(&session->places, session->target, child, false, why);
}

/* Takes out all that is open, and leaves the session ready for another attempt. */
static struct kernel_session take_contents(struct kernel_session *session)
{
    struct kernel_session contents = *session;
    *session = (struct kernel_session){ .target = contents.target,
                                        .counters = contents.counters,
                                        .counter_count = contents.counter_count,
                                        .kind = contents.kind };
    return contents;
}

static void close_contents(struct kernel_session contents, bool inherited)
{
    /* Members first: without their leader they would count on as groups of their own. */
    while (contents.event_count)
        open_event_close(&contents.events[--contents.event_count], inherited);
    places_free(&contents.places);
    free(contents.uses.items);
    arena_free(&contents.arena);
}

static void session_clear(struct kernel_session *session, bool inherited)
{
    session->kind->close(session, inherited);
    close_contents(take_contents(session), inherited);
}

void session_close(struct session *base, bool inherited)
{
    session_clear((struct kernel_session *)base, inherited);
    free(base);
}

/*
 * A thread that appears meanwhile may or may not have inherited the events, so opening more on it
 * could count it twice. Only starting over is right. But where threads come all the time, a profile
 * that may lack one of them is better than none.
 */
int session_reopen(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    /* Closing the last user of a tracepoint takes tens of milliseconds, so the events that stood in
     * for a command's are closed afterwards. */
    struct kernel_session stand_in = take_contents(session);
    int status = 1;
    for (size_t left = MOST_RESTARTS + session->counter_count; status > 0 && left--;) {
        session_clear(session, false);
        status = session->kind->attempt(session, child, why);
        if (status == 0 && (left || !session->target->sampling))
            status = places_have_grown(&session->places);
    }
    close_contents(stand_in, false);
    if (status <= 0)
        return status;
    return fail(why, TALLY_E_STATE,
                "process %d starts threads faster than they can be attached; stop it for a moment, "
                "or measure it from its start",
                (int)session->target->pid);
}

int session_open(struct session **base, const struct session_kind *kind,
                 const struct target *target, struct counter *const *counters, size_t count,
                 struct tally_error *why)
{
    struct kernel_session *session = calloc(1, kind->size);
    if (!session)
        return fail_memory(why);
    *session = (struct kernel_session){
        .target = target, .counters = counters, .counter_count = count, .kind = kind
    };
    int status = session_reopen(session, 0, why);
    if (status < 0)
        session_close(&session->base, false);
    else
        *base = &session->base;
    return status;
}

void session_allow_skipping_checks(struct kernel_session *session)
{
    for (size_t i = 0; i < session->event_count; i++)
        if (session->events[i].pmu->class == PMU_CORE)
            return;
    session->short_pause = __libc_single_threaded ? LONGEST_SHORT_PAUSE : 0;
}

/* A clock that does not advance between two readings is too coarse, and then every call checks. */
void session_measure_short_pause(struct kernel_session *session)
{
    session->short_pause = LONGEST_SHORT_PAUSE;
    for (int i = 0; i < 5; i++) {
        uint64_t before = session_clock();
        uint64_t start = session->measured_at = session_clock();
        system_call(SYS_gettid, 0, 0, 0);
        uint64_t pause = start == before ? 0 : (session_clock() - start) / 4 * 3;
        session->short_pause = pause < session->short_pause ? pause : session->short_pause;
    }
}

int event_file_open(struct event_file *file, struct perf_event_attr *attr, int leader)
{
    int answer = owned_fd_adopt(&file->fd, place_open(file->place, attr, leader));
    return answer < 0 ? answer
                      : os_perf_ioctl(file->fd.number, PERF_EVENT_IOC_ID, (uintptr_t)&file->id);
}

int event_file_ioctl(const struct event_file *file, unsigned long request, uintptr_t argument)
{
    return os_perf_ioctl(owned_fd_get(&file->fd), request, argument);
}

void event_file_close(struct event_file *file, bool inherited)
{
    /* A child has no copy of the page, and may have other things at that address. */
    if (file->page && !inherited)
        os_perf_unmap((void *)file->page, (size_t)getpagesize());
    int fd = owned_fd_get(&file->fd);
    if (fd >= 0)
        os_perf_close(fd);
    *file = (struct event_file){ .place = file->place };
}

void open_event_close(struct open_event *event, bool inherited)
{
    while (event->file_count)
        event_file_close(&event->files[--event->file_count], inherited);
}

static int lay_out_files(struct kernel_session *session, struct open_event *event,
                         const struct places *places, struct tally_error *why)
{
    place_list list;
    int status = places_for_pmu(places, event->pmu, &list, why);
    event->files = arena_alloc(&session->arena, list.count, sizeof *event->files);
    if (status == 0 && !event->files)
        status = fail_memory(why);
    for (size_t i = 0; status == 0 && i < list.count; i++)
        event->files[event->file_count++].place = list.items[i];
    free(list.items);
    return status;
}

static int open_file(struct open_event *event, size_t index)
{
    const struct owned_fd *leader = event->leader ? &event->leader->files[index].fd : NULL;
    if (leader && !owned_fd_was_opened(leader))
        return 0;
    int answer = event_file_open(&event->files[index], &event->attr, leader ? leader->number : -1);
    if (answer != -ESRCH || !event->attr.inherit)
        return answer;
    /* The thread has ended meanwhile, so leave it out of the whole group. */
    for (struct open_event *member = event->leader; member; member = member->next)
        event_file_close(&member->files[index], false);
    return 0;
}

static int explain_descriptors(size_t needed, struct tally_error *why)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    return fail(why, TALLY_E_LIMIT,
                "the set needs about %zu file descriptors, one for each event on each CPU or "
                "thread, and the process may have %llu in all; raise that (ulimit -n), or count "
                "less",
                needed, (unsigned long long)limit.rlim_cur);
}

static void join_group(struct open_event *event)
{
    uint64_t format = event->attr.read_format;
    size_t member_size = (format & FORMAT_LOST ? 3 : 2) * sizeof(uint64_t);
    event->read_size = (format & PERF_FORMAT_GROUP ? 3 : 2) * sizeof(uint64_t) + member_size;
    struct open_event *last = event->leader;
    if (!last)
        return;
    if (last->attr.read_format & PERF_FORMAT_GROUP)
        last->read_size += member_size;
    while (last->next)
        last = last->next;
    last->next = event;
}

int session_open_event(struct kernel_session *session, struct open_event *event,
                       const struct places *places, struct place *refused_at,
                       struct tally_error *why)
{
    struct perf_event_attr *attr = &event->attr;
    attr->read_format |=
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    /* Members follow their leader, so that one call starts the group. */
    if (event->leader)
        attr->disabled = attr->enable_on_exec = attr->pinned = attr->exclusive = 0;

    int status = lay_out_files(session, event, places, why);
    for (size_t i = 0; status == 0 && i < event->file_count; i++) {
        *refused_at = event->files[i].place;
        status = -open_file(event, i);
    }
    if (status == EMFILE || status == ENFILE)
        status = explain_descriptors(event->file_count * session->event_capacity, why);
    if (status == 0)
        join_group(event);
    else
        open_event_close(event, false);
    return status;
}

int session_fail(int errno_value, const char *verb, struct tally_error *why)
{
    error_set(why, TALLY_E_SYSTEM, "cannot %s the counters: %s", verb,
              errno_value == EBADF ? OWNED_FD_LOST : strerror(errno_value));
    if (why)
        why->system_errno = errno_value;
    return TALLY_E_SYSTEM;
}

/* Groups stop, and are read, in the reverse of the order in which they start. So the time of each
 * lies within that of all earlier ones. A failure does not keep the others from stopping. */
int session_switch(struct kernel_session *session, bool on, struct tally_error *why)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    bool is_intact = session_is_intact(session);
    int failure = 0;
    for (size_t i = 0; i < session->event_count; i++) {
        const struct open_event *event = &session->events[on ? i : session->event_count - 1 - i];
        for (size_t at = 0; !event->leader && at < event->file_count; at++) {
            const struct owned_fd *fd = &event->files[on ? at : event->file_count - 1 - at].fd;
            if (!owned_fd_was_opened(fd))
                continue;
            int answer = os_perf_ioctl(is_intact ? fd->number : owned_fd_get(fd), request, 0);
            failure = answer < 0 ? -answer : failure;
        }
    }
    if (failure)
        return session_fail(failure, on ? "start" : "stop", why);
    session_note_intact(session);
    return 0;
}
