/* The inside of an event set. Private to this folder. */
#ifndef TALLY_SET_SET_H
#define TALLY_SET_SET_H

#include "resolve/resolver.h"

#include <tally/sampling.h>

/* The slots that one backend counts, and its open session on them. */
struct part {
    const struct backend *backend;
    struct session *session;
    size_t count;
    struct slot **slots;
    struct counter **counters;
    struct count *counts; /* room for a read */
    uint64_t *values;     /* ... and for a peek */
};

/* Lies in a page that the kernel zeroes in a forked child. */
struct process_mark {
    bool is_owner;
    /* While the set runs and its readings are just the counters of this one session, in order. */
    struct session *direct;
};

/* Rows of counts by thread, with one count for each slot of each part. */
struct thread_table {
    ARRAY(struct tally_thread) threads;
    ARRAY(struct count) last;
    ARRAY(struct count) base;
};

struct tally_set {
    struct process_mark *mark;
    struct part parts[2 * MOST_BACKENDS]; /* with their samplers, in the order of starting */
    size_t part_count;
    ARRAY(struct slot *) slots; /* those of all parts, in order */
    bool is_direct;
    bool running;
    bool is_open;      /* false after a failure that left no sessions */
    bool has_launched; /* a command's sessions serve one launch */
    /* A misspelt name is no error, but an event that reads as the reason. For regions. */
    bool keeps_bad_names;
    size_t pass; /* the selected one, or TALLY_ALL_PASSES */
    size_t pass_count;
    uint32_t bundles;

    struct resolver resolver;
    ARRAY(struct item) items;
    ARRAY(const struct node *) events;
    ARRAY(const struct node *) metrics;
    struct thread_table by_thread;
    struct arena part_memory;
    struct armed_events *armed;          /* NULL unless an event is armed for overflow */
    struct live *live;                   /* the iterator over its samples, or NULL */
    struct tally_sampling_opts sampling; /* what a sampled set's target points to */
};

enum set_state {
    SET_ANY_STATE,
    SET_STOPPED,
    SET_RUNNING
};

/* set.c */
int set_check(const struct tally_set *set, enum set_state wanted, struct tally_error *why);
/* For calls that would replace the sessions of a stopped set. */
int set_check_changeable(const struct tally_set *set, struct tally_error *why);

/* items.c. Either list may be NULL. */
int set_add_items(struct tally_set *set, const char *events, const char *metrics,
                  struct tally_error *why);
/* Moves the item into the set's latest bundle, or frees it if resolving it gave a `status` that
 * rules it out. */
int set_take_item(struct tally_set *set, struct item *item, int status, const char *name,
                  bool inseparable, struct tally_error *why);
/* After a name has failed with `status`: keeps it if the set keeps bad names, or returns that. */
int set_keep_bad_name(struct tally_set *set, const char *name, const char *label, bool is_metric,
                      int status, struct tally_error *why);

/* metrics.c */
int set_add_metrics(struct tally_set *set, const char *text, struct tally_error *why);
bool definition_is_topdown_root(const struct definition *definition);

/* parts.c. Replaces the sessions by new ones for the present items and pass. Counts carry over. */
int set_reopen(struct tally_set *set, struct tally_error *why);
void set_close_parts(struct tally_set *set);

/* counting.c */
/* Makes this moment the new zero. */
int set_restart_counts(struct tally_set *set, struct tally_error *why);
int set_start_parts(struct tally_set *set, void *return_slot, struct tally_error *why);
void set_mark_running(struct tally_set *set);
/* After a start that failed: the readings say that they were not started. */
void set_forget_run(struct tally_set *set);
int set_write_readings(const struct tally_set *set, struct tally_reading *readings);
int set_check_capacity(size_t capacity, size_t needed, struct tally_error *why);

/* threads.c */
int set_refresh_threads(struct tally_set *set, struct tally_error *why);
void set_zero_threads(struct tally_set *set);

/* callbacks.c and overflow.c, for a set with armed events. While it is held, no callback runs. */
void callbacks_hold(struct tally_set *set);
void callbacks_release(struct tally_set *set);
void set_rewind_periods(struct tally_set *set);
void callbacks_switch(struct tally_set *set, bool on);
void set_disarm_all(struct tally_set *set);

/* live.c */
void live_forget_set(struct live *live);

#endif
