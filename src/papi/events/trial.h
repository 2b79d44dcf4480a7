/* Opening events with a set's options, which is also the only test of whether they are available.
 */
#ifndef TALLY_PAPI_EVENTS_TRIAL_H
#define TALLY_PAPI_EVENTS_TRIAL_H

#include "papi/core/errors.h"

struct watched_range {
    uintptr_t start, end; /* both 0 for none */
};

struct set_options {
    int domain;
    int granularity;
    int cpu;        /* -1 unless it is attached to one */
    pid_t attached; /* 0 unless it is attached to a thread */
    bool inherits;
    bool multiplexes;
    struct watched_range code, data;
};

struct set_options options_default(void);
/* Opens a tally set that counts as the options say. Returns as tally does. */
int options_open(const struct set_options *options, const char *names, struct tally_set **counters,
                 struct tally_error *why);

/*
 * Another name for an event that was refused as it is spelled, or NULL. PAPI takes events that have
 * no user mode, such as context switches, in any domain.
 */
const char *event_other_spelling(const char *name, const struct tally_error *refusal);
/* Opens a set of this event alone, as a new event set would. */
int event_try(const char *name, struct tally_set **set, struct tally_error *why);
/* The answer is kept until availability_forget. */
bool event_is_available(int code);
void availability_forget(void);

#endif
