/* What the threads of a process share. Regions take no handle, so this is the one such state. */
#ifndef TALLY_REGION_PROCESS_H
#define TALLY_REGION_PROCESS_H

#include "region/ledger.h"
#include "region/results.h"
#include "region/selection.h"

enum slip_kind {
    SLIP_UNMATCHED_END,
    SLIP_ENDED_BY_OUTER,
    SLIP_NEVER_ENDED,
    SLIP_NO_NAME,
    SLIP_PAST_LIMIT,
    SLIP_NO_MEMORY,
};

/* A misuse, and how often it happened. */
struct slip {
    enum slip_kind kind;
    const char *name; /* NULL stands for all that there was no room for */
    uint64_t count;
};

struct process {
    pid_t pid;
    bool is_child;
    const char *output; /* TALLY_OUTPUT as an absolute pattern, or NULL */
    pid_t listener;     /* the `tally stat` above us, or 0 */
    struct channel_order order;
    struct selection selection;
    struct meter *model; /* the first that opened; it evaluates the sums of all threads */
    ARRAY(struct ledger *) ledgers;
    size_t ended_count;  /* of those, how many have outlived their thread */
    struct ledger *rest; /* the threads that ended after MOST_ENDED_THREADS others */
    ARRAY(struct slip) slips;
    struct arena arena;
};

/* These need the caller to hold one lock over the process. */

/* NULL without memory. */
struct process *process_create(bool is_child);
/* For the copy that a forked child inherits. */
void process_destroy(struct process *process);
/* The calling thread's new ledger; NULL without memory. */
struct ledger *process_add_thread(struct process *process);
/* The ledger has no open region, and may be destroyed. */
void process_end_thread(struct process *process, struct ledger *ledger);
void process_note_slip(struct process *process, enum slip_kind kind, const char *name);

/* gather.c. The results point into the process. Free them whatever this returns. */
int process_gather(struct process *process, struct region_results *results,
                   struct tally_error *why);

/* report.c */
int process_report(struct process *process, const char *pattern, struct tally_error *why);
void process_report_at_exit(struct process *process);

#endif
