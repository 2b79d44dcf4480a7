/* What the threads of a process share. Regions take no handle, so a process has one of these. */
#ifndef TALLY_REGION_PROCESS_H
#define TALLY_REGION_PROCESS_H

#include "base/words.h"
#include "region/channel.h"
#include "region/profile.h"
#include "set/meter.h"

/* A thread that marks regions. */
struct region_thread {
    struct profile profile;
    struct meter *meter;
    struct workers *workers; /* the main thread's, unless it counts itself alone */
    size_t skipped_depth;    /* begins past a limit, whose ends are still to come */
    size_t clock;            /* the position of duration_time in a snapshot, or SIZE_MAX */
    uint64_t clock_origin;   /* when that was zero, on the monotonic clock */
    pid_t tid;               /* 0 once it has ended, and waits for another thread to use its row */
    struct count now[];      /* room for a snapshot */
};

enum misuse {
    MISUSE_UNMATCHED_END,
    MISUSE_ENDED_BY_OUTER,
    MISUSE_NEVER_ENDED,
    MISUSE_NO_NAME,
    MISUSE_PAST_LIMIT,
    MISUSE_NO_MEMORY,
};

struct region_process {
    pid_t pid;
    bool is_child;
    bool counts_workers;
    bool is_unusable;   /* memory ran out before the store had the list of events */
    const char *output; /* TALLY_OUTPUT as an absolute pattern, or NULL */
    struct channel_request request;
    struct tally_set_opts counts; /* what every thread's meter is opened with */
    struct words default_events;
    bool lacks_hardware; /* nothing was named, and the processor offers nothing */
    struct store store;
    struct meter *first_meter; /* which the other threads' have to match */
    ARRAY(struct region_thread *) threads;
    struct workers *workers; /* those of the main thread */
    size_t ended_count;
    struct interner misused_names;
    struct arena arena;
    struct region_process *parent; /* what is left of it, kept so that leak checkers are quiet */
};

/* The caller of these holds one lock over the process. */

/* NULL without memory. */
struct region_process *process_create(bool is_child);
/* In a forked child, which must leave the parent's counters running and its store as it is. Frees
 * no profile, since threads grow those without the lock, and the fork may have come in between. */
void process_disown(struct region_process *process);
/* Opens counters for the calling thread. NULL without memory. */
struct region_thread *process_add_thread(struct region_process *process);
/* The thread has no open region. Its totals stay in the store. */
void process_end_thread(struct region_process *process, struct region_thread *thread);
void process_note_misuse(struct region_process *process, enum misuse kind, const char *name);

#endif
