/* Counts by thread. */
#include "backend/kernel/counting/counting.h"

#include "backend/kernel/counting/read.h"
#include "base/system_files.h"

static bool reserve_rows(struct counting_session *own, size_t count)
{
    return array_reserve(&own->threads, count) &&
           array_reserve(&own->counts, count * own->session.counter_count);
}

static void fill_row(struct counting_session *own, size_t row, const struct tally_thread *thread,
                     const struct count *totals)
{
    const struct kernel_session *session = &own->session;
    struct count *counts = &own->counts.items[row * session->counter_count];
    own->threads.items[row] = *thread;
    session_add_up(session, totals, counts);
    for (size_t i = 0; i < session->counter_count; i++)
        if (session->counters[i]->is_system_wide)
            counts[i].failure = "it counts a whole package or device, not a thread";
}

static int read_attached(struct counting_session *own, struct tally_error *why)
{
    struct kernel_session *session = &own->session;
    const struct places *places = &session->places;
    if (!reserve_rows(own, places->threads.count))
        return fail_memory(why);
    for (size_t i = 0; i < places->threads.count; i++) {
        struct tally_thread *thread = &places->threads.items[i];
        if (!*thread->comm)
            sysfile_text(NULL, thread->comm, sizeof thread->comm, "/proc/%d/comm",
                         (int)thread->tid);
        int status = session_read_events(session, thread->tid, why);
        if (status < 0)
            return status;
        fill_row(own, own->threads.count++, thread, session->totals);
    }
    return 0;
}

static void subtract(struct count *whole, const struct count *part)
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
static int read_logged(struct counting_session *own, struct tally_error *why)
{
    struct kernel_session *session = &own->session;
    struct exit_log *log = &own->log;
    int status = exit_log_update(log, why);
    if (status == 0)
        status = session_read_events(session, 0, why);
    if (status < 0)
        return status;
    if (!reserve_rows(own, log->threads.count + 1))
        return fail_memory(why);

    struct tally_thread rest = log->threads.items[0]->thread;
    size_t unlogged = 0;
    own->threads.count = 1;
    for (size_t i = 0; i < log->threads.count; i++) {
        const struct logged_thread *logged = log->threads.items[i];
        if (!exit_log_has_counts(log, logged)) {
            rest = unlogged++ ? rest : logged->thread;
            continue;
        }
        fill_row(own, own->threads.count++, &logged->thread, logged->totals);
        for (size_t event = 0; event < session->event_count; event++)
            subtract(&session->totals[event], &logged->totals[event]);
    }
    if (unlogged != 1 || log->lost_records)
        rest.tid = 0;
    fill_row(own, 0, &rest, session->totals);
    return 0;
}

int kernel_read_threads(struct session *base, struct thread_counts *result, struct tally_error *why)
{
    struct counting_session *own = (struct counting_session *)base;
    own->threads.count = 0;
    int status = 0;
    if (own->log.threads.count)
        status = read_logged(own, why);
    else if (own->session.target->scope != TALLY_SCOPE_COMMAND)
        status = read_attached(own, why);
    *result = (struct thread_counts){ own->threads.items, own->counts.items, own->threads.count };
    return status;
}
