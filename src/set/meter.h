/*
 * A set for those who keep their own sums: it gives every counter's running total, and later turns
 * sums of their differences into readings. Formulas and scaling then apply to the whole, and cost
 * nothing while the program runs.
 */
#ifndef TALLY_SET_METER_H
#define TALLY_SET_METER_H

#include "backend/backend.h"

struct meter {
    struct tally_set *set;
    size_t width;         /* counts in a snapshot */
    size_t reading_count; /* events, then metrics */
    size_t event_count;
    bool translator_waits;
    bool is_translating;
    struct slot **slots;
    struct meter_part {
        int (*read)(struct session *session, struct count *counts, struct tally_error *why);
        struct session *session;
        size_t count;
    } * parts; /* up to one that is all zero */
    struct tally_error failure;
};

/* Opens a set and starts it, except for a backend that translates. Close it whatever the result. */
int meter_open(struct meter *meter, const struct tally_set_opts *opts, struct tally_error *why);
/* Gives the counters back. meter_evaluate still works. */
void meter_retire(struct meter *meter);
void meter_close(struct meter *meter);
/* Fails unless snapshots of the two mean the same. */
int meter_check_alike(const struct meter *meter, const struct meter *model,
                      struct tally_error *why);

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

/* Writes reading_count readings. May run beside the calls above. */
void meter_evaluate(const struct meter *meter, const struct count *counts,
                    struct tally_reading *readings);

/* Whether a set's selected pass runs the program translated. */
bool set_translates(const struct tally_set *set);
/* A bit for each pass that an event needs; metrics are numbered after the events. Passes from 63 on
 * share the last bit. */
uint64_t set_passes_of(const struct tally_set *set, size_t reading);
/* An event or, after those, a metric, as of the last stop or read, with all of its marks. */
struct tally_reading set_reading(const struct tally_set *set, size_t reading);

#endif
