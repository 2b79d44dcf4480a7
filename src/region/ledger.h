/* One thread's regions: those that are open, and the sums of the calls that have ended. */
#ifndef TALLY_REGION_LEDGER_H
#define TALLY_REGION_LEDGER_H

#include "base/intern.h"
#include "set/meter.h"
#include "set/node.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LEDGER_MOST_NAMES = 65536,
    LEDGER_DEEPEST = 4096,
    LEDGER_RECENT = 61
};

struct account {
    const char *name;
    const char *parent; /* the region in which it first began, or NULL */
    uint64_t calls;
    atomic_uint open_calls;
    struct count sums[]; /* a snapshot's width of inclusive ones, then of exclusive ones */
};

/* Only its own thread changes a ledger. It takes the lock to change accounts; others, to read. */
struct ledger {
    struct meter *meter; /* NULL if the thread counts calls alone, for the reason in `failure` */
    size_t width;
    ARRAY(struct account *) open;          /* outermost first */
    ARRAY(struct count) frames;            /* for each of those, FRAME_PARTS snapshots */
    struct count *now;                     /* the snapshot that ledger_end closes with */
    size_t skipped_depth;                  /* begins past a limit, whose ends are still to come */
    struct account *recent[LEDGER_RECENT]; /* by the address that the name was passed at */

    pthread_mutex_t lock;
    struct interner names;
    ARRAY(struct account *) accounts; /* by the number of the name */
    struct arena arena;
    const char *failure;
    pid_t tid;
    char comm[16];
};

/* Leaves the failure alone. */
static inline void count_add(struct count *sum, const struct count *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

/* NULL without memory. The meter is the caller's to set, and to close. */
struct ledger *ledger_create(size_t width);
void ledger_destroy(struct ledger *ledger);

/* Opens a region, whose first snapshot the caller then takes into *start. Fails with TALLY_E_LIMIT
 * or TALLY_E_NO_MEMORY. */
int ledger_begin(struct ledger *ledger, const char *name, struct count **start);
/* Ends the innermost region as of ledger->now. */
void ledger_end(struct ledger *ledger);

static inline __attribute__((always_inline)) void ledger_take_snapshot(struct ledger *ledger,
                                                                       struct count *counts)
{
    if (ledger->meter)
        meter_read(ledger->meter, counts);
}

/* Adds the calls that have ended in another ledger. False if some did not fit. */
bool ledger_absorb(struct ledger *ledger, const struct ledger *other);

#endif
