/*
 * One thread's regions: the calls that are open, and the totals of those that have ended.
 *
 * A profile reads no counters. Its user gives it a snapshot, an array of `width` counts, for the
 * beginning and the end of each call. tally's regions and PAPI's are both built on it.
 */
#ifndef TALLY_REGION_PROFILE_H
#define TALLY_REGION_PROFILE_H

#include "backend/backend.h"
#include "region/store.h"

enum {
    PROFILE_MOST_ENTRIES = 65536,
    PROFILE_DEEPEST = 4096,
    PROFILE_RECENT = 61
};

/* One region in this thread. */
struct profile_entry {
    const char *name;
    size_t number; /* entries are numbered in the order of their creation */
    const struct profile_entry *key_parent; /* as given to profile_find */
    struct region_record *region;
    struct totals_record *totals;
    struct profile_entry *_Atomic next;       /* other threads may follow these two lists */
    struct profile_entry *_Atomic checkpoint; /* the next of its region's, see profile_checkpoint */
};

struct region_call {
    struct profile_entry *entry;
    struct profile_entry *last_checkpoint;
};

/* Set the first four fields and zero the rest. One thread at a time may change it. */
struct profile {
    struct store *store;
    record_id thread;
    size_t width;
    const bool *is_instant; /* optional, by count: keep its latest value, and not what it grew by */

    ARRAY(struct region_call) open; /* outermost first */
    ARRAY(struct count) frames;     /* the snapshots that belong to each open call */
    struct profile_entry *_Atomic first;
    struct profile_entry *last;
    struct profile_entry *recent[PROFILE_RECENT]; /* by the address at which a name was passed */
    struct interner names;
    struct map entries; /* by the numbers of key_parent and name */
    struct arena arena;
};

/* The totals stay in the store. */
void profile_free(struct profile *profile);

/* Finds or adds a region. With a NULL `key_parent` a name is one region wherever it is called; else
 * it is a separate one under each parent. Fails with TALLY_E_LIMIT or TALLY_E_NO_MEMORY. */
int profile_find(struct profile *profile, const char *name, const struct profile_entry *key_parent,
                 struct profile_entry **entry);
/* Opens a call, and fails as above. The caller then takes a snapshot into profile_start. */
int profile_begin(struct profile *profile, struct profile_entry *entry);
/* The snapshot with which an open call began. The outermost call has depth 0. */
struct count *profile_start(const struct profile *profile, size_t depth);
/* The depth of the innermost open call with this name, or SIZE_MAX. */
size_t profile_depth_of(const struct profile *profile, const char *name);
/* Ends an open call. Exclusive counts are right only if calls end from the inside out. */
void profile_end(struct profile *profile, size_t depth, const struct count *now);
/* Adds what an open call has counted so far to its region's Nth checkpoint, where N counts the
 * checkpoints of this call. False without memory. */
bool profile_checkpoint(struct profile *profile, size_t depth, const struct count *now);

/* Copies the inclusive sums and then the exclusive ones, and returns the calls that they hold. Safe
 * while the thread that owns them goes on. */
uint64_t totals_read(const struct store *store, const struct totals_record *totals, size_t width,
                     struct count *sums);

static inline size_t totals_size(size_t width)
{
    return sizeof(struct totals_record) + 4 * width * sizeof(struct stored_count);
}

static inline uint64_t excess(uint64_t more, uint64_t less)
{
    return more > less ? more - less : 0;
}

/* A difference that stops at zero. */
static inline struct count count_excess(const struct count *more, const struct count *less)
{
    return (struct count){ excess(more->value, less->value),
                           excess(more->enabled_ns, less->enabled_ns),
                           excess(more->running_ns, less->running_ns),
                           more->failure ? more->failure : less->failure };
}

/* Keeps the first failure. */
static inline void count_add(struct count *sum, const struct count *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
    sum->failure = sum->failure ? sum->failure : part->failure;
}

#endif
