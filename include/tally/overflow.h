/*
 * A callback, or a count in a histogram of addresses, every so many events.
 *
 * This works on sets that count threads of the calling process. Asking for it installs a signal
 * handler, which hands other senders' signals on to the one before it, and goes with its last user.
 */
#ifndef TALLY_OVERFLOW_H
#define TALLY_OVERFLOW_H

#include <tally/tally.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library owns this struct, and may add fields at its end. */
struct tally_overflow {
    uint64_t events;       /* bit N is set if the set's event N overflowed */
    uint64_t periods;      /* how many each of them completed: 1, unless the call is delayed */
    uint64_t address;      /* of the instruction; where the thread is now if the call is delayed */
    uint64_t data_address; /* what the instruction accessed; 0 if not known */
    void *machine_context; /* the thread's ucontext_t; NULL if no signal brought the call */
};

/*
 * Runs on the thread that caused the events, as a signal handler does and under the same rules, and
 * must return. It may read, reset or stop the set. A set's callbacks never run at the same time.
 */
typedef void tally_overflow_fn(struct tally_set *set, const struct tally_overflow *overflow,
                               void *context);

/* The scale that gives each bucket that many bytes of addresses, for a power of two to 131072. */
#define TALLY_HISTOGRAM_SCALE(bytes) (UINT32_C(0x20000) / (bytes))

/* As in profil(3), an address counts in bucket (address - start) * scale / 0x20000. This struct
 * comes in arrays, and will not grow. */
struct tally_histogram_range {
    uint64_t start;
    void *buckets;
    size_t bucket_count;
    uint32_t scale; /* 1 to 0x20000 */
};

/* An address counts in the first range that has a bucket for it. A full bucket stays full. */
struct tally_histogram {
    size_t size; /* sizeof(struct tally_histogram) */
    const struct tally_histogram_range *ranges;
    size_t range_count;
    void *elsewhere;      /* one more bucket, for all other addresses; may be NULL */
    uint64_t bucket_bits; /* 16, 32 or 64 */
};

/* For callbacks that weigh or choose addresses themselves. Safe in any thread or signal handler. */
void tally_histogram_add(const struct tally_histogram *histogram, uint64_t address,
                         uint64_t amount);

enum tally_overflow_flags {
    /* With neither of these, an event interrupts if it can, and a timer polls it otherwise. */
    TALLY_OVERFLOW_INTERRUPT = 1 << 0,
    TALLY_OVERFLOW_TIMER = 1 << 1,
    TALLY_OVERFLOW_WALL_CLOCK = 1 << 2, /* the timer follows the wall clock and not CPU time */
    TALLY_OVERFLOW_BY_DATA = 1 << 3,    /* the histogram is one of data addresses */
};

/* Give a callback, a histogram, or both. */
struct tally_overflow_opts {
    size_t size;     /* sizeof(struct tally_overflow_opts) */
    uint64_t period; /* events from one overflow to the next */
    tally_overflow_fn *callback;
    void *context;
    /* The set copies it and its ranges; the buckets stay the caller's. */
    const struct tally_histogram *histogram;
    uint64_t timer_ns; /* from one tick of the timer to the next; 0 is a millisecond */
    uint32_t flags;    /* enum tally_overflow_flags */
    int signal;        /* 0 is SIGURG; the events of a whole process interrupt by SIGTRAP */
};

/*
 * Arms the event at that position, below 64, of a stopped set; NULL options disarm it. Returns
 * TALLY_OVERFLOW_INTERRUPT or TALLY_OVERFLOW_TIMER, whichever now drives it, or 0 for neither.
 * tally_set_start begins a new period. No callback comes after tally_set_stop has returned. While
 * an event is armed, the set's events and pass cannot be changed.
 */
int tally_set_overflow(struct tally_set *set, size_t event, const struct tally_overflow_opts *opts,
                       struct tally_error *why);

#ifdef __cplusplus
}
#endif

#endif
