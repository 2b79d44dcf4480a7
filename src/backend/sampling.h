/*
 * What a backend that samples does beyond counting. It is given counters of two kinds.
 *
 * Those with a `trigger` overflow: the backend tells the trigger's sink each time. Whatever it
 * holds back it delivers in `stop`, and nothing after that. It may refuse one in `open` with
 * TALLY_E_UNSUPPORTED; the set then counts that the ordinary way, and polls it with a timer.
 *
 * Where the target has `sampling`, every counter is sampled, and the set pulls the records through
 * `next_record`, while the session runs and after it has stopped. No counter has a trigger then.
 */
#ifndef TALLY_BACKEND_SAMPLING_H
#define TALLY_BACKEND_SAMPLING_H

#include "backend/backend.h"

#include <tally/overflow.h>
#include <tally/sampling.h>

enum {
    DEFAULT_FREQUENCY = 4000
};

/*
 * Among the sampling flags, and for tally record alone. The kernel's last counter
 * also gets the records of switches. The soft PMU samples the system calls that
 * slept, as an event one past its last counter.
 */
#define SAMPLING_WAITS (UINT64_C(1) << 61)

struct overflow_sink {
    /* To be called on the thread that caused the events, at any point of its run, in a signal
     * handler or not. It runs the program's code, which may call the session's `read` and `stop`.
     */
    void (*deliver)(struct overflow_sink *sink, const struct tally_overflow *overflow);
};

struct trigger {
    uint64_t period;
    /* Stands for this counter in an overflow's `events`; counters that overflow at one instruction
     * may share a delivery. It changes only while the session is stopped. */
    uint64_t bit;
    int signal;    /* the one to use, should the backend need one; see backend/signals.h */
    bool may_wait; /* no callback waits for it, so overflows may be delivered in batches */
    struct overflow_sink *sink; /* the same for all counters of a session */
};

struct perf_event_attr;
struct perf_event_header;

/* One counter on one PMU, as the kernel knows it. */
struct perf_stream {
    size_t counter;
    const struct perf_event_attr *attr;
    const char *pmu;
    const uint64_t *ids;
    size_t id_count;
};

/* The kernel's own buffers and records, so that a recording loses nothing in decoding. */
struct perf_feed {
    /* Every counter has at least one. They last until the session is attached or closed. */
    size_t (*streams)(struct session *session, const struct perf_stream **streams);
    /* In the place of `next_record`. NULL if there is none. It lasts until the next call. */
    const struct perf_event_header *(*next)(struct session *session);
    /* A descriptor that polls as readable when records should be pulled, or -1. */
    int (*fd)(struct session *session);
};

struct sampling_ops {
    /* Begins a new period on each counter of a stopped session that has a trigger. */
    void (*rewind)(struct session *session);
    /*
     * Returns 1 with the next record, in time order, or 0 if none is waiting. What it points to
     * lasts until the next call. A sample's `event` is its counter's position. The set supplies the
     * names and mappings that exist at the open; a command's are the backend's to give.
     */
    int (*next_record)(struct session *session, struct tally_record *record,
                       struct tally_error *why);
    /* Optional. Adds what only the backend knows to the origin and the events of a sampled set. */
    void (*describe)(struct session *session, struct tally_samples *samples);
    const struct perf_feed *perf_feed; /* NULL unless the records come from perf_event */
};

#endif
