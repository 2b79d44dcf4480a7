#include "translator/process/thread_rows.h"

#include "translator/tools/access_log.h"
#include "translator/tools/profile.h"
#include "translator/tools/scopes.h"

struct process_row {
    struct soft_thread_row shown; /* while the thread runs, with minus its totals at the start */
    struct guest_thread *thread;  /* NULL once it has ended */
    uint32_t ended;               /* the serial number of that moment, as scopes have them */
};

static struct buffer memory;
static size_t row_count;
static size_t readers;
static bool is_incomplete;

static struct process_row *row_at(size_t index)
{
    return (struct process_row *)memory.bytes + index;
}

void thread_rows_open(struct guest_thread *thread)
{
    if (!readers || thread->is_vfork_child || thread->row)
        return;
    if (!buffer_reserve(&memory, (row_count + 1) * sizeof(struct process_row))) {
        is_incomplete = true;
        return;
    }
    struct process_row *row = row_at(row_count++);
    *row = (struct process_row){ { .pid = process.pid, .tid = thread->tid }, thread, 0 };
    thread_add_up(thread, &row->shown.totals);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        row->shown.totals.of[i] = -row->shown.totals.of[i];
    thread->row = (uint32_t)row_count;
}

void thread_rows_begin(void)
{
    readers++;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread->tid && thread->has_slot)
            thread_rows_open(thread);
}

static void complete(struct soft_thread_row *shown, struct guest_thread *thread)
{
    thread_add_up(thread, &shown->totals);
    memcpy(shown->name, thread->name, sizeof shown->name);
}

void thread_rows_close(struct guest_thread *thread)
{
    if (!thread->row)
        return;
    struct process_row *row = row_at(thread->row - 1);
    complete(&row->shown, thread);
    row->thread = NULL;
    row->ended = scope_table()->serial;
    thread->row = 0;
}

void thread_rows_forget(void)
{
    if (readers) {
        row_count = readers = 0;
        is_incomplete = false;
    }
}

void thread_rows_end(void)
{
    if (readers > 1) {
        readers--;
        return;
    }
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        thread->row = 0;
    thread_rows_forget();
}

enum soft_failure thread_rows_read(uint32_t scope, struct soft_thread_row *shown, size_t capacity,
                                   size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < row_count; i++) {
        const struct process_row *row = row_at(i);
        struct guest_thread *thread = row->thread;
        if ((!thread && (int32_t)(row->ended - scope_at(scope)->serial) < 0) ||
            (*count)++ >= capacity)
            continue;
        shown[*count - 1] = row->shown;
        if (!thread)
            continue;
        /* A session's callbacks would be lost, since only its own thread can make them. */
        if (!thread->sessions || !thread->cache || !thread->cache->config.sampled)
            log_drain_other(thread);
        complete(&shown[*count - 1], thread);
    }
    return is_incomplete ? SOFT_NO_MEMORY : process.abandoned;
}
