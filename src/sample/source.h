/*
 * The inside of the public iterator. A source makes struct tally_samples the first member of
 * its own state, zeroed but for `source`, and hands out a pointer to that.
 */
#ifndef TALLY_SAMPLE_SOURCE_H
#define TALLY_SAMPLE_SOURCE_H

#include "base/arena.h"
#include "base/array.h"
#include "sample/ibs/attach.h"

#include <tally/sample.h>

/* The event of record --off-cpu, and what is said if it was recorded in user mode alone. */
#define OFF_CPU_EVENT "off-cpu"
#define OFF_CPU_UNPRIVILEGED                                                                       \
    "off-cpu has the time of every wait, but stacks only for those that lasted some "              \
    "milliseconds; for all stacks, record as root, with kernel.perf_event_paranoid=1, or with "    \
    "--backend soft"

struct sample_source {
    /* Fills in the record and returns 1, or returns 0 if there is none, or fails; then it is not
     * called again. What the record points to lasts until the next call. `why` is never NULL. */
    int (*next)(struct tally_samples *samples, struct tally_record *record,
                struct tally_error *why);
    /* Frees the source's own state, and with it `samples`. */
    void (*close)(struct tally_samples *samples);
};

struct tally_samples {
    const struct sample_source *source;

    bool needs_no_call_chains; /* set by the reader of the samples; a source may leave them out */

    /* The source fills these in. */
    struct tally_origin origin;
    ARRAY(struct tally_sampled_event *) events;
    uint64_t unasked_fields; /* that its events give by their nature: enum tally_sample_field */
    struct arena arena;      /* for what must last until the close */
    /* For a progress line, where they are known. */
    uint64_t bytes_read;
    uint64_t bytes_in_all;
    uint64_t damage_offset; /* where a file's damage lies; 0 if that is not known */

    /* The iterator counts what passes through it; a source adds what it drops to `skipped`. */
    struct tally_sample_totals totals;
    struct tally_record current;
    struct tally_error failure;
    struct ibs_stream ibs;
};

/* Announces the next event, with a copy of its name, for the source to complete. NULL when memory
 * runs out. */
struct tally_sampled_event *samples_add_event(struct tally_samples *samples, const char *name);

#endif
