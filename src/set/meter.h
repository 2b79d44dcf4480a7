/*
 * A set for those who keep their own sums, as regions do. A snapshot is every counter's running
 * total. Formulas and scaling are applied later, to sums of differences between snapshots, so they
 * cost nothing while the program runs.
 */
#ifndef TALLY_SET_METER_H
#define TALLY_SET_METER_H

#include "resolve/node.h"

enum {
    METER_MOST_PARTS = 6
};

/* Whose events a counter counts, which decides whether threads' counts add up. */
enum counter_kind {
    COUNTER_THREAD,
    COUNTER_DURATION, /* the wall clock */
    COUNTER_SYSTEM,   /* a whole package or device */
};

/* The consecutive counts of a snapshot that one session gives. */
struct meter_part {
    int (*read)(struct session *session, struct count *counts, struct tally_error *why);
    struct session *session;
    size_t count;
    const struct backend *backend;
};

struct meter {
    struct tally_set *set;
    const struct target *target;
    size_t width;         /* counts in a snapshot */
    size_t reading_count; /* events, then metrics */
    size_t event_count;
    bool translator_waits;
    bool is_translating;
    struct slot **slots;                           /* one for each count */
    struct meter_part parts[METER_MOST_PARTS + 1]; /* up to one that is all zero */
    struct tally_error failure;
};

/* Opens a set and starts it, except for a backend that translates. A misspelt name reads as its
 * reason. `why` must not be NULL. Close the meter whatever the result. */
int meter_open(struct meter *meter, const struct tally_set_opts *opts, struct tally_error *why);
/* Opens a meter whose snapshots mean the same as the model's. If it cannot, every count of its
 * snapshots is a failure that says why. */
void meter_open_like(struct meter *meter, const struct tally_set_opts *opts,
                     const struct meter *model);
/* Gives the counters back. The meter can still serve as a model. */
void meter_retire(struct meter *meter);
void meter_close(struct meter *meter);

/* An event or, after those, a metric. */
const struct node *meter_node(const struct meter *meter, size_t reading);
enum counter_kind counter_kind_of(const struct counter *counter);

/*
 * What cannot be read comes with a failure, which lasts until the meter is retired. This is inline
 * because, after a system call, the return from every enclosing function is mispredicted.
 */
static inline __attribute__((always_inline)) void meter_read(struct meter *meter,
                                                             struct count *counts)
{
    for (const struct meter_part *part = meter->parts; part->read; counts += part++->count)
        if (part->read(part->session, counts, &meter->failure) < 0)
            for (size_t i = 0; i < part->count; i++)
                counts[i] = (struct count){ .failure = meter->failure.message };
}

/* Starts a backend that translates, if one waits: the calling thread runs translated from
 * `return_slot` on. If it cannot, its counts come with the reason. */
void meter_start_translator(struct meter *meter, void *return_slot);
/* Hands the thread back. The counts can still be read. */
void meter_stop_translator(struct meter *meter);

/* Whether a set's selected pass runs the program translated. */
bool set_translates(const struct tally_set *set);
/* A bit for each pass that an event needs; metrics are numbered after the events. Passes from 63 on
 * share the last bit. */
uint64_t set_passes_of(const struct tally_set *set, size_t reading);
/* An event or, after those, a metric, as of the last stop or read, with all of its marks. */
struct tally_reading set_reading(const struct tally_set *set, size_t reading);

#endif
