#include "region/threads.h"

#include "base/system_files.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    EXIT_NS = 250000 /* the CPU time that a thread may use after its last destructor */
};

static void destroy_thread(struct listed_thread *thread, bool inherited)
{
    thread_watch_close(thread->starts, inherited);
    attachment_destroy(thread->attachment, inherited);
    profile_free(&thread->profile);
    free(thread);
}

static struct listed_thread *add_thread(struct process_threads *list, pid_t tid)
{
    size_t width = list->meter->width;
    struct listed_thread *thread = calloc(1, sizeof *thread + 2 * width * sizeof *thread->now);
    if (!thread)
        return NULL;
    *thread = (struct listed_thread){ tid, .last = thread->now + width };
    if (list->kernel.count)
        thread->attachment = attachment_create(list->meter, list->meter->slots + list->kernel.first,
                                               list->kernel.count, tid);
    if ((thread->attachment || !list->kernel.count) &&
        array_reserve(&list->threads, list->threads.count + 1) &&
        map_put_pointer(&list->by_tid, (uint64_t)tid, thread))
        return list->threads.items[list->threads.count++] = thread;
    destroy_thread(thread, false);
    return NULL;
}

struct listed_thread *threads_find_or_add(struct process_threads *list, pid_t tid)
{
    struct listed_thread *thread = map_get_pointer(&list->by_tid, (uint64_t)tid);
    if (thread && thread != list->unnamed)
        return thread;
    list->is_stale = true;
    if ((thread = add_thread(list, tid)))
        thread->is_new = true;
    else
        list->unnamed->missed = UNCOUNTED_THREADS "out of memory";
    return thread;
}

bool threads_open(struct process_threads *list)
{
    list->main_alone = calloc(4 * list->kernel.count + 1, sizeof *list->main_alone);
    if (!list->main_alone || !(list->unnamed = add_thread(list, 0)) ||
        !(list->main = add_thread(list, getpid())))
        return false;
    list->room = list->main_alone + list->kernel.count;
    list->main->marks_regions = list->main->is_alive = list->is_stale = true;
    list->main->starts = thread_watch_starts(getpid());
    sysfile_text(NULL, list->main->comm, sizeof list->main->comm, "/proc/self/comm");
    return true;
}

void threads_close(struct process_threads *list, bool inherited)
{
    for (size_t i = 0; i < list->threads.count; i++)
        destroy_thread(list->threads.items[i], inherited);
    free(list->threads.items);
    free(list->main_alone);
    map_free(&list->by_tid);
}

void threads_forget_ended(struct process_threads *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (!thread->tid || thread->is_alive || thread->is_new || thread->profile.open.count) {
            list->threads.items[kept++] = thread;
            continue;
        }
        map_put_pointer(&list->by_tid, (uint64_t)thread->tid, list->unnamed);
        list->ended_cpu_ns += thread->summed_cpu_ns;
        destroy_thread(thread, false);
    }
    list->threads.count = kept;
}

bool threads_read_starts(struct process_threads *list)
{
    bool is_whole = true;
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *creator = list->threads.items[i];
        is_whole &= creator->starts || !creator->is_alive;
        for (pid_t tid; creator->starts && (tid = thread_watch_next_start(creator->starts)) >= 0;) {
            struct listed_thread *thread = tid ? threads_find_or_add(list, tid) : list->unnamed;
            if (!thread || (thread->is_alive && !thread->is_new))
                continue;
            list->is_stale = thread->is_new = true;
            thread->creator = creator;
            memcpy(thread->comm, creator->comm, sizeof thread->comm);
        }
    }
    return is_whole;
}

bool threads_list(struct process_threads *list)
{
    DIR *folder;
    sysdir_open(NULL, &folder, "/proc/self/task");
    if (!folder) {
        list->unnamed->missed = UNCOUNTED_THREADS "/proc/self/task cannot be read";
        list->is_stale = true;
        return false;
    }
    struct map listed = { 0 };
    bool has_grown = false, is_whole = true;
    for (const char *name; (name = sysdir_next(folder));) {
        struct listed_thread *thread = threads_find_or_add(list, (pid_t)strtol(name, NULL, 10));
        is_whole &= thread && map_put(&listed, (uint64_t)thread->tid, 1);
        if (!thread || thread->is_alive)
            continue;
        has_grown = thread->is_alive = thread->is_new = true;
        thread_watch_close(thread->starts, false);
        thread->starts = thread_watch_starts(thread->tid);
        sysfile_text(NULL, thread->comm, sizeof thread->comm, "/proc/self/task/%s/comm", name);
    }
    sysdir_close(folder);
    for (size_t i = 0; is_whole && i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        thread->is_alive = thread == list->main || map_get(&listed, (uint64_t)thread->tid);
    }
    map_free(&listed);
    list->is_stale = !is_whole;
    return has_grown;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = { 0 };
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t thread_cpu_ns(pid_t tid)
{
    /* Linux's number for a thread's CPU clock. The C library gives it only for a pthread_t. */
    return read_clock((clockid_t)(~(unsigned)tid << 3 | 6));
}

static uint64_t listed_cpu_ns(struct process_threads *list)
{
    uint64_t sum = list->ended_cpu_ns;
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        uint64_t ns = thread->tid ? thread_cpu_ns(thread->tid) : 0;
        if (!ns && thread->summed_cpu_ns) {
            list->ended_cpu_ns += thread->summed_cpu_ns;
            list->unknown_cpu_ns += EXIT_NS;
            sum += thread->summed_cpu_ns;
        }
        sum += thread->summed_cpu_ns = ns;
    }
    return sum;
}

/* The listed threads go on during these reads, so the others' time is known within bounds. */
bool threads_unlisted_ran(struct process_threads *list)
{
    uint64_t before = listed_cpu_ns(list);
    uint64_t all = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t earlier = list->unknown_cpu_ns;
    list->unknown_cpu_ns = 0;
    uint64_t after = listed_cpu_ns(list);
    bool have_run = excess(all, after) > earlier + list->unknown_cpu_ns;
    list->unknown_cpu_ns += excess(all, before);
    return have_run;
}
