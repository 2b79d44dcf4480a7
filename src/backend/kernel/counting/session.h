/* The open descriptors of one set. Private to this folder. */
#ifndef TALLY_BACKEND_KERNEL_SESSION_H
#define TALLY_BACKEND_KERNEL_SESSION_H

#include "backend/kernel/scheduling/grouping.h"
#include "backend/kernel/scheduling/places.h"
#include "base/arena.h"

/* A group's read: the member count, the two times, and then the values. */
enum {
    READ_ENABLED = 1,
    READ_RUNNING = 2,
    READ_VALUES = 3
};

typedef const volatile struct perf_event_mmap_page control_page;

/* One group at one place. */
struct instance {
    struct place place;
    int *fds;             /* one a member; -1 where it is not open */
    control_page **pages; /* one a member, if all of them can be read from user space; or NULL */
};

struct group {
    const struct group_plan *plan;
    struct instance *instances;
    size_t instance_count;
    size_t first_slot; /* its members have consecutive slots */
};

/* Everything that is open for one list of places. */
struct deployment {
    struct places places;
    struct group *groups;
    size_t group_count;
    size_t slot_count;
    size_t words_per_value; /* 2 where each value is followed by its id */
    struct arena arena;
};

/* Where a read has its first value. A lone event goes without the group format, which saves the
 * kernel an allocation: its value then comes first, and the times stay where they are. */
static inline size_t first_value(const struct deployment *deployment, const struct group_plan *plan)
{
    return plan->members.count == 1 && deployment->words_per_value == 1 ? 0 : READ_VALUES;
}

struct kernel_session {
    struct session base;
    /* For the shortest read: each counter's page, and the only thread that may use them. */
    control_page **pages;
    const void *owner;
    size_t counter_count;

    const struct target *target;
    struct counter *const *counters;
    struct grouping grouping;
    struct deployment deployed;
    struct count *slots; /* the last read, by member */
    uint64_t *buffer;    /* room for the largest group's read */
    struct thread_tracker *tracker;
};

/* session.c */
int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why);
int kernel_attach(struct session *session, pid_t child, struct tally_error *why);
int kernel_start(struct session *session, void *return_slot, struct tally_error *why);
int kernel_stop(struct session *session, struct tally_error *why);
void kernel_close(struct session *session, bool inherited);

/* deployment.c. A member that the kernel refuses gets the refusal in its counters, and 1 is
 * returned. Close the deployment whatever the result. */
int deployment_open(struct deployment *deployment, struct kernel_session *session, pid_t child,
                    struct tally_error *why);
void deployment_close(struct deployment *deployment, bool inherited);

/* read.c */
int kernel_read(struct session *session, struct count *counts, struct tally_error *why);
/* Fills session->slots from the instances on one thread, or on all for 0. */
int read_slots(struct kernel_session *session, pid_t thread, struct tally_error *why);
void combine_slots(const struct kernel_session *session, const struct count *slots,
                   struct count *counts);

/* peek.c */
void peek_prepare_attr(const struct target *target, struct variant *variant);
void peek_choose(struct kernel_session *session);

/* threads.c */
int tracker_open(struct kernel_session *session, pid_t child, struct tally_error *why);
void tracker_close(struct thread_tracker *tracker, bool inherited);
int kernel_read_threads(struct session *session, struct thread_counts *result,
                        struct tally_error *why);

#endif
