/* Counts by thread. */
#include "backend/kernel/counting/session.h"

#include "backend/kernel/counting/exit_log.h"
#include "backend/kernel/system/files.h"

#include <stdlib.h>

struct thread_tracker {
    struct exit_log *log; /* for a command; other scopes have descriptors for each thread */
    ARRAY(struct tally_thread) threads;
    ARRAY(struct count) counts;
};

int tracker_open(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    session->tracker = calloc(1, sizeof *session->tracker);
    if (!session->tracker)
        return fail_memory(why);
    return child ? exit_log_open(&session->tracker->log, &session->deployed, child, why) : 0;
}

void tracker_close(struct thread_tracker *tracker, bool inherited)
{
    if (!tracker)
        return;
    exit_log_close(tracker->log, inherited);
    free(tracker->threads.items);
    free(tracker->counts.items);
    free(tracker);
}

static void fill_row(const struct kernel_session *session, size_t row,
                     const struct tally_thread *thread, const struct count *slots)
{
    struct count *counts = &session->tracker->counts.items[row * session->counter_count];
    session->tracker->threads.items[row] = *thread;
    combine_slots(session, slots, counts);
    for (size_t i = 0; i < session->counter_count; i++) {
        const struct kernel_event *event = session->counters[i]->encoding;
        if (event->variants[0].pmu.class == PMU_UNCORE)
            counts[i].failure = "it counts a whole package or device, not a thread";
    }
}

static bool reserve_rows(const struct kernel_session *session, size_t rows)
{
    return array_reserve(&session->tracker->threads, rows) &&
           array_reserve(&session->tracker->counts, rows * session->counter_count);
}

static int read_attached(struct kernel_session *session, struct tally_error *why)
{
    struct thread_list *tasks = &session->deployed.places.tasks;
    if (!reserve_rows(session, tasks->threads.count))
        return fail_memory(why);
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct tally_thread *thread = &tasks->threads.items[i];
        if (!*thread->comm)
            file_text(thread->comm, sizeof thread->comm, "/proc/%d/comm", (int)thread->tid);
        int status = read_slots(session, thread->tid, why);
        if (status < 0)
            return status;
        fill_row(session, session->tracker->threads.count++, thread, session->slots);
    }
    return 0;
}

static void take_away(struct count *whole, const struct count *part)
{
    if (part->value > whole->value || part->running_ns > whole->running_ns)
        whole->failure = "the kernel's counts for the threads exceed its total";
    whole->value -= part->value;
    whole->running_ns -= part->running_ns;
    whole->enabled_ns -=
        part->enabled_ns < whole->enabled_ns ? part->enabled_ns : whole->enabled_ns;
}

/* One thread holds the original events, which log nothing: it has what the others leave of the
 * total. */
static int read_logged(struct kernel_session *session, struct tally_error *why)
{
    struct thread_tracker *tracker = session->tracker;
    int status = exit_log_update(tracker->log, why);
    if (status == 0)
        status = read_slots(session, 0, why);
    if (status < 0)
        return status;
    if (!reserve_rows(session, exit_log_count(tracker->log) + 1))
        return fail_memory(why);

    struct tally_thread rest = exit_log_get(tracker->log, 0)->thread;
    size_t unlogged = 0;
    tracker->threads.count = 1;
    for (size_t i = 0; i < exit_log_count(tracker->log); i++) {
        const struct logged_thread *logged = exit_log_get(tracker->log, i);
        if (!exit_log_is_whole(tracker->log, logged)) {
            rest = unlogged++ ? rest : logged->thread;
            continue;
        }
        fill_row(session, tracker->threads.count++, &logged->thread, logged->slots);
        for (size_t slot = 0; slot < session->deployed.slot_count; slot++)
            take_away(&session->slots[slot], &logged->slots[slot]);
    }
    if (unlogged != 1 || exit_log_lost_records(tracker->log))
        rest.tid = 0;
    fill_row(session, 0, &rest, session->slots);
    return 0;
}

int kernel_read_threads(struct session *session, struct thread_counts *result,
                        struct tally_error *why)
{
    struct kernel_session *own = (struct kernel_session *)session;
    struct thread_tracker *tracker = own->tracker;
    tracker->threads.count = 0;
    int status = 0;
    if (tracker->log)
        status = read_logged(own, why);
    else if (own->target->scope != TALLY_SCOPE_COMMAND)
        status = read_attached(own, why);
    *result = (struct thread_counts){ tracker->threads.items, tracker->counts.items,
                                      tracker->threads.count };
    return status;
}
