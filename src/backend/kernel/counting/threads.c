#include "backend/kernel/counting/threads.h"

#include "backend/kernel/counting/read.h"
#include "base/system_files.h"

#include <stdlib.h>

void thread_rows_free(struct thread_rows *rows, bool inherited)
{
    exit_log_close(&rows->log, inherited);
    free(rows->threads.items);
    free(rows->counts.items);
    *rows = (struct thread_rows){ 0 };
}

static void fill_row(struct thread_rows *rows, const struct kernel_session *session, size_t row,
                     const struct tally_thread *thread, const struct count *totals)
{
    struct count *counts = &rows->counts.items[row * session->counter_count];
    rows->threads.items[row] = *thread;
    session_add_up(session, totals, counts);
    for (size_t i = 0; i < session->counter_count; i++)
        if (session->counters[i]->is_system_wide)
            counts[i].failure = "it counts a whole package or device, not a thread";
}

static bool reserve_rows(struct thread_rows *rows, const struct kernel_session *session,
                         size_t count)
{
    return array_reserve(&rows->threads, count) &&
           array_reserve(&rows->counts, count * session->counter_count);
}

static int read_attached(struct thread_rows *rows, struct kernel_session *session,
                         struct tally_error *why)
{
    struct thread_list *tasks = &session->places.tasks;
    if (!reserve_rows(rows, session, tasks->threads.count))
        return fail_memory(why);
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct tally_thread *thread = &tasks->threads.items[i];
        if (!*thread->comm)
            sysfile_text(NULL, thread->comm, sizeof thread->comm, "/proc/%d/comm",
                         (int)thread->tid);
        int status = session_read_events(session, thread->tid, why);
        if (status < 0)
            return status;
        fill_row(rows, session, rows->threads.count++, thread, session->totals);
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
static int read_logged(struct thread_rows *rows, struct kernel_session *session,
                       struct tally_error *why)
{
    struct exit_log *log = &rows->log;
    int status = exit_log_update(log, why);
    if (status == 0)
        status = session_read_events(session, 0, why);
    if (status < 0)
        return status;
    if (!reserve_rows(rows, session, log->threads.count + 1))
        return fail_memory(why);

    struct tally_thread rest = log->threads.items[0]->thread;
    size_t unlogged = 0;
    rows->threads.count = 1;
    for (size_t i = 0; i < log->threads.count; i++) {
        const struct logged_thread *logged = log->threads.items[i];
        if (!logged->records || logged->records % log->records_per_thread) {
            rest = unlogged++ ? rest : logged->thread;
            continue;
        }
        fill_row(rows, session, rows->threads.count++, &logged->thread, logged->totals);
        for (size_t event = 0; event < session->event_count; event++)
            subtract(&session->totals[event], &logged->totals[event]);
    }
    if (unlogged != 1 || log->lost_records)
        rest.tid = 0;
    fill_row(rows, session, 0, &rest, session->totals);
    return 0;
}

int thread_rows_read(struct thread_rows *rows, struct kernel_session *session,
                     struct thread_counts *result, struct tally_error *why)
{
    rows->threads.count = 0;
    int status = 0;
    if (rows->log.threads.count)
        status = read_logged(rows, session, why);
    else if (session->target->scope != TALLY_SCOPE_COMMAND)
        status = read_attached(rows, session, why);
    *result =
        (struct thread_counts){ rows->threads.items, rows->counts.items, rows->threads.count };
    return status;
}
