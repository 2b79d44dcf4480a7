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
    if (thread && thread->tid)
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
            if ((tid && !thread) || (thread->is_alive && !thread->is_new))
                continue;
            list->is_stale = thread->is_new = true;
            thread->creator = creator;
            memcpy(thread->comm, creator->comm, sizeof thread->comm);
        }
    }
    return is_whole;
}

/* 0 if there is no such clock. */
static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) < 0)
        return 0;
    uint64_t ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return ns ? ns : 1;
}

uint64_t thread_cpu_ns(pid_t tid)
{
    /* Linux's number for a thread's CPU clock. The C library gives it only for a pthread_t. */
    return tid ? read_clock((clockid_t)(~(unsigned)tid << 3 | 6)) : 0;
}

/* Returns whether that is a change. */
static bool set_alive(struct listed_thread *thread, bool is_alive)
{
    if (thread->is_alive == is_alive)
        return false;
    thread->is_alive = is_alive;
    thread->has_run = true;
    if (is_alive) {
        thread->is_new = true;
        thread_watch_close(thread->starts, false);
        thread->starts = thread_watch_starts(thread->tid);
        sysfile_text(NULL, thread->comm, sizeof thread->comm, "/proc/self/task/%d/comm",
                     (int)thread->tid);
    }
    return true;
}

bool threads_list(struct process_threads *list)
{
    DIR *folder;
    sysdir_open(NULL, &folder, "/proc/self/task");
    if (!folder)
        list->unnamed->missed = UNCOUNTED_THREADS "/proc/self/task cannot be read";
    struct map listed = { 0 };
    for (const char *name; (name = sysdir_next(folder));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        if (threads_find_or_add(list, tid))
            map_put(&listed, (uint64_t)tid, 1);
    }
    list->is_stale = !folder;
    sysdir_close(folder);
    /* A thread that ends meanwhile can cut the listing short, so the clocks are asked as well. */
    bool has_changed = false;
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        bool may_live = thread->is_alive || thread->is_new;
        has_changed |= set_alive(thread, map_get(&listed, (uint64_t)thread->tid) ||
                                             (may_live && thread_cpu_ns(thread->tid)));
    }
    map_free(&listed);
    return has_changed;
}

static uint64_t listed_cpu_ns(struct process_threads *list)
{
    uint64_t sum = list->ended_cpu_ns;
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        uint64_t ns = thread_cpu_ns(thread->tid);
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
