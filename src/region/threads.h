/* The threads of the process, as the main thread's regions need to know them. */
#ifndef TALLY_REGION_THREADS_H
#define TALLY_REGION_THREADS_H

#include "region/attachment.h"
#include "region/profile.h"

/* The beginning of the reason that a region's total gets. */
#define UNCOUNTED_THREADS                                                                          \
    "other threads ran and were not counted (TALLY_REGION_THREADS=self counts the main thread "    \
    "alone): "

struct listed_thread {
    pid_t tid;
    char comm[16];
    bool marks_regions; /* it is no worker */
    bool is_alive;
    struct thread_watch *starts;
    struct attachment *attachment; /* NULL if there are no kernel events */
    uint64_t summed_cpu_ns;        /* its CPU time when those of all threads were last added up */

    /* Until the next renewal. */
    bool is_new;
    bool has_exit_counts;
    struct listed_thread *creator; /* NULL if that is not known */

    /* About the time since the main thread's last region call, which clears them. */
    bool has_run;
    bool is_estimate;   /* its kernel counts are a share of what was counted for several threads */
    const char *missed; /* why a part of its kernel counts is missing */

    uint64_t cpu_ns; /* at that call */
    struct profile profile;
    struct count *last; /* its snapshot at that call */
    struct count now[]; /* the newest snapshot, and the room for `last` */
};

/* The counts of a snapshot that one backend gives. */
struct column_range {
    size_t first, count;
    struct meter_part *part;
};

/* Set the first two fields and zero the rest. */
struct process_threads {
    struct meter *meter; /* the main thread's */
    struct column_range kernel;

    ARRAY(struct listed_thread *) threads;
    struct map by_tid; /* to a thread, or to `unnamed` for one that has ended and is forgotten */
    struct listed_thread *unnamed; /* the first; it has tid 0, and the counts of no one thread */
    struct listed_thread *main;
    bool is_stale;           /* a thread may have started or ended since the last listing */
    uint64_t ended_cpu_ns;   /* of the threads that were in the list and have ended */
    uint64_t unknown_cpu_ns; /* at most this much CPU time is that of no thread in the list */

    /* The main thread's attachment stands in for its meter's kernel counters. Otherwise both count,
     * and the difference is what its new threads have counted. */
    bool replaces_meter;
    struct count *main_alone; /* the meter's kernel counts at the last renewal */
    struct count *room;       /* for three more readings of the kernel range */
};

/* On the main thread. False without memory. Close the list whatever the result. */
bool threads_open(struct process_threads *list);
void threads_close(struct process_threads *list, bool inherited);
/* A forgotten thread's id may have gone to a new thread. NULL without memory. */
struct listed_thread *threads_find_or_add(struct process_threads *list, pid_t tid);
/* A thread that has ended stays until the calls in which it ran have ended too. */
void threads_forget_ended(struct process_threads *list);

/* Adds the threads whose start the kernel has recorded, without a system call. Returns whether it
 * records them for every live thread. */
bool threads_read_starts(struct process_threads *list);
/* Goes through /proc/self/task. Returns whether a thread has started or ended. */
bool threads_list(struct process_threads *list);
/* Whether a thread that is not in the list has used CPU time since the last call. */
bool threads_unlisted_ran(struct process_threads *list);
/* 0 for a thread that has ended. */
uint64_t thread_cpu_ns(pid_t tid);

#endif
