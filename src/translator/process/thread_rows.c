#include "translator/process/thread_rows.h"

#include "translator/tools/access_log.h"
#include "translator/tools/profile.h"

struct process_row {
    struct soft_thread_row shown; /* while the thread runs, with minus its totals at the start */
    struct guest_thread *thread;  /* NULL once it has ended */
};

static struct process_row *rows;
static size_t row_count;
static size_t mapped_size;
static size_t readers;
static bool is_incomplete;

static bool make_room(void)
{
    if ((row_count + 1) * sizeof *rows <= mapped_size)
        return true;
    size_t size = mapped_size ? 2 * mapped_size : 16 * (size_t)PAGE;
    long moved = rows ? SYS(SYS_mremap, rows, mapped_size, size, MREMAP_MAYMOVE)
                      : (long)sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!moved || sys_failed(moved))
        return false;
    rows = (struct process_row *)moved;
    mapped_size = size;
    return true;
}

void thread_rows_open(struct guest_thread *thread)
{
    if (!readers || thread->is_vfork_child || thread->row)
        return;
    if (!make_room()) {
        is_incomplete = true;
        return;
    }
    struct process_row *row = &rows[row_count++];
    *row = (struct process_row){ { .pid = process.pid, .tid = thread->tid }, thread };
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
    complete(&rows[thread->row - 1].shown, thread);
    rows[thread->row - 1].thread = NULL;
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

enum soft_failure thread_rows_read(struct soft_thread_row *shown, size_t capacity, size_t *count)
{
    *count = row_count;
    for (size_t i = 0; i < row_count && i < capacity; i++) {
        struct guest_thread *thread = rows[i].thread;
        shown[i] = rows[i].shown;
        if (!thread)
            continue;
        /* A session's callbacks would be lost, since only its own thread can make them. */
        if (!thread->sessions || !thread->cache || !thread->cache->config.sampled)
            log_drain_other(thread);
        complete(&shown[i], thread);
    }
    return is_incomplete ? SOFT_NO_MEMORY : process.abandoned;
}
