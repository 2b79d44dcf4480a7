/* The state behind workers.h: which threads there are, and their latest counts. */
#ifndef TALLY_REGION_WORKER_LIST_H
#define TALLY_REGION_WORKER_LIST_H

#include "region/attachment.h"
#include "region/profile.h"
#include "set/node.h"

enum worker_state {
    WORKER_NEW, /* the kernel counts it as a part of its creator */
    WORKER_ATTACHED,
    WORKER_EXCLUDED,
};

struct worker {
    pid_t tid;
    char comm[16];
    enum worker_state state;
    bool is_listed;    /* in /proc; if not, it has ended */
    bool missed_start; /* nothing counted it before it got its attachment */
    struct attachment *attachment;
    struct tally_error failure; /* why it has none */
    uint64_t cpu_ns;            /* at the last read */
    struct profile profile;
    struct count *last; /* its snapshot at the main thread's last region call */
    struct count now[]; /* the newest snapshot, and the room for `last` */
};

/* The counts of a snapshot that one backend gives. */
struct column_range {
    size_t first, count;
    struct meter_part *part;
};

struct workers {
    struct meter *meter;
    const struct profile *main;
    ARRAY(struct worker *) list;
    struct map by_tid; /* to a worker, or to `shared` for one that has ended and is forgotten */
    size_t row_count;
    size_t attached_count;
    /* The link count of /proc/self/task, which is the number of threads plus 2. When it differs,
     * the threads are listed again; 0 forces that. */
    nlink_t task_links;
    struct tally_error gap; /* set while there may be threads that no attachment counts */
    bool had_gap;           /* since the last read */

    /* The row without a tid: threads that the main thread has just started, and all past MOST_ROWS.
     * Its attachment is on the main thread. */
    struct worker *shared;
    uint64_t others_cpu_ns; /* at most this much CPU time had been used outside the main thread */

    struct column_range kernel;
    /* Readings of the kernel range. The new threads' counts are by how much the main thread's
     * attachment grows more than its meter. NULL where the attachment stands in for the meter. */
    struct count *with_new, *alone, *with_new_before, *alone_before;

    struct column_range soft;
    struct target process;
    struct session *soft_session;

    struct tally_error unseen; /* why the counts outside these two ranges are missing for workers */
    struct arena arena;
};

static inline bool range_has(struct column_range range, size_t position)
{
    return position - range.first < range.count;
}

/* Whether the threads' counts at this position of a snapshot are to be added. */
static inline bool adds_up(const struct workers *workers, size_t position)
{
    const struct counter *counter = &workers->meter->slots[position]->counter;
    return counter_kind_of(counter) == COUNTER_THREAD && !counter->refusal.code;
}

/* Turns a cause into the reason that a region's total gets. */
static inline void explain_uncounted(struct tally_error *why)
{
    error_prefix(why,
                 "other threads ran and were not counted (TALLY_REGION_THREADS=self counts the "
                 "main thread alone): ");
}

static inline uint64_t excess(uint64_t more, uint64_t less)
{
    return more > less ? more - less : 0;
}

/* It is in no list yet. NULL without memory. */
struct worker *worker_create(struct workers *workers, pid_t tid);
void worker_destroy(struct worker *worker, bool inherited);
/* A forgotten worker's id may have gone to a new thread. NULL without memory. */
struct worker *worker_find_or_add(struct workers *workers, pid_t tid);
void worker_detach(struct workers *workers, struct worker *worker);
/* Returns how many live threads are still counted as a part of their creators. */
size_t workers_list_threads(struct workers *workers);
/* A worker that has ended stays until the calls in which it ran have ended too. */
void workers_forget_ended(struct workers *workers);
void workers_lack_memory(struct workers *workers);

#endif
