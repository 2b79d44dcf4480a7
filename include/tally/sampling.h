/* Sets whose events leave samples in a buffer, to be pulled through <tally/sample.h>. */
#ifndef TALLY_SAMPLING_H
#define TALLY_SAMPLING_H

#include <tally/sample.h>
#include <tally/tally.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tally_sampling_flags {
    /*
     * Counts a command's events at every address, on the soft PMU. When a process ends, it gives a
     * sample for each thread, event and address, whose period is the count. With
     * TALLY_SAMPLE_CALL_CHAIN it also gives its call graph, as records of their own.
     */
    TALLY_SAMPLING_EXACT = 1 << 0,
};

/* Zero is the default of every field but `size`. */
struct tally_sampling_opts {
    size_t size; /* sizeof(struct tally_sampling_opts) */
    /* One of these, at most. With neither, tracepoints and breakpoints are sampled at every hit,
     * and other events 4000 times a second. */
    uint64_t period;    /* events from one sample to the next */
    uint64_t frequency; /* samples in a second of running; the period adapts */
    /* What is wanted beyond address, thread, time, CPU and period: enum tally_sample_field. Each
     * sample says which of them its event could give. Times are those of CLOCK_MONOTONIC. */
    uint64_t fields;
    size_t stack_size;  /* the most that TALLY_SAMPLE_USER_STATE copies, up to 65528 bytes */
    size_t buffer_size; /* in bytes, for each CPU; rounded up to a power of two */
    uint64_t flags;     /* enum tally_sampling_flags */
};

/*
 * Opens a stopped set, all of whose events are sampled, and the iterator over its samples. The set
 * starts, launches, stops and reads like any other, but its events cannot be changed. The iterator
 * begins with the threads and mappings that exist already. Use the two from one thread at a time,
 * and close them in any order; what has not been pulled goes with the set, or its next launch.
 */
int tally_set_open_sampling(struct tally_set **set, struct tally_samples **samples,
                            const struct tally_set_opts *set_opts,
                            const struct tally_sampling_opts *opts, struct tally_error *why);

/* A descriptor of the set's that polls as readable when it is time to pull all samples, or -1 if
 * there is none and they should be pulled every few milliseconds. A launch changes it. */
int tally_set_sampling_fd(const struct tally_set *set);

#ifdef __cplusplus
}
#endif

#endif
