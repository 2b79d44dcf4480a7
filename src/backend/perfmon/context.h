/* One perfmon context that runs one pass of a plan on the calling thread. */
#ifndef TALLY_BACKEND_PERFMON_CONTEXT_H
#define TALLY_BACKEND_PERFMON_CONTEXT_H

#include "backend/owned_fd.h"
#include "backend/perfmon/system.h"
#include "sample/perfmon_buffer.h"

#include <sys/types.h>
#include <tally/plan.h>

struct perfmon_counter {
    uint64_t period;      /* in counts; 0 if it does not overflow */
    uint64_t first;       /* its value at the next load */
    uint64_t accumulated; /* its count up to its last reset */
    /* As of the last context_read. */
    uint64_t value;
    uint64_t last_reset;
};

/* Give it the device, the pass, the periods and the layout, and zero the rest. */
struct perfmon_context {
    struct perfmon_device *device; /* NULL for this machine */
    struct owned_fd fd;
    const struct tally_pass *pass;
    uint32_t used; /* counter numbers, as bits */
    struct perfmon_counter counters[PERFMON_COUNTERS];
    struct perfmon_layout layout; /* each sampled counter's entries hold its own PMD too */
    bool loaded;

    struct perfmon_walk
        entries; /* for the caller to take samples from; no bytes without a buffer */
    struct perfmon_walk accounted; /* past the entries that the counts include */
    bool full;                     /* as of the last context_read: nothing counts until a restart */
    uint32_t unrecorded;           /* ... and these overflowed too late for an entry of their own */
};

/* A size of 0 makes one without a buffer. Closing `fd` unloads it, and unmaps the buffer. */
int context_create(struct perfmon_context *context, size_t buffer_size, struct tally_error *why);

/* Takes the thread's counters and writes every register. Counting stays off. */
int context_load(struct perfmon_context *context, pid_t thread, struct tally_error *why);
int context_switch(const struct perfmon_context *context, bool on, struct tally_error *why);
/* Takes the waiting messages, and returns whether any told of an overflow. */
bool context_take_messages(const struct perfmon_context *context);

/* Counting must be off for the next three. Each of them reads the counters. */
int context_read(struct perfmon_context *context, struct tally_error *why);
/* Empties the buffer, and lets the counters go on if it was full. */
int context_restart(struct perfmon_context *context, struct tally_error *why);
/* Gives the thread's counters up. A later load goes on in the middle of each period. */
int context_unload(struct perfmon_context *context, struct tally_error *why);

/* Since the context was created, as of the last read. */
uint64_t context_count(const struct perfmon_context *context, int counter);

#endif
