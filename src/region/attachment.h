/*
 * A meter's kernel counters, opened again on one thread so that they also count the threads that it
 * starts. The kernel cannot let go of one of those, so an attachment is renewed when they get
 * counters of their own. Its totals go on across renewals.
 */
#ifndef TALLY_REGION_ATTACHMENT_H
#define TALLY_REGION_ATTACHMENT_H

#include "backend/thread_watch.h"
#include "base/arena.h"
#include "set/meter.h"

struct attached_session {
    struct session *session;
    struct thread_watch *ends; /* on the threads that inherit it, or NULL */
};

struct attachment {
    struct session base; /* so that it can stand in a meter */
    struct target target;
    struct slot *const *slots;
    size_t count;
    struct counter **counters; /* copies of the slots', for `open` to write in */
    struct attached_session next, current, previous;
    struct count *carried; /* the totals of the sessions before the current one */
    struct count *zero;    /* what the current session had counted at the change-over */
    struct count *previous_zero, *previous_final; /* ... and the previous one, at both of its own */
    struct count *latest;                         /* the totals at the last read */
    struct tally_error failure;
    struct arena arena;
};

/* Takes the `count` slots of the meter's kernel part. Nothing is counted before the first renewal.
 * System-wide counters read as zeros except on the main thread. NULL without memory. */
struct attachment *attachment_create(const struct meter *meter, struct slot *const *slots,
                                     size_t count, pid_t tid);
/* Accepts NULL. */
void attachment_destroy(struct attachment *attachment, bool inherited);

/* Asks for the counts of each thread that ends, where that is cheap enough: the kernel records them
 * only for counters that are opened on each CPU. For software events, before the first renewal. */
void attachment_watch_ends(struct attachment *attachment);

/* A renewal has these steps, so that many attachments can change over at the same moment. The first
 * opens the next counters, in place of any that an earlier call opened. */
int attachment_prepare(struct attachment *attachment, struct tally_error *why);
/* Starts the prepared counters, if there are any, beside the earlier ones. */
void attachment_start(struct attachment *attachment);
/* Reads both. The earlier counters count up to the last such call, and the new ones from it on. */
void attachment_change_over(struct attachment *attachment);
/* Adds the earlier counters to the totals, and gives what they have counted since the last read. */
void attachment_carry(struct attachment *attachment, struct count *growth);
void attachment_close_previous(struct attachment *attachment);

/* Has the signature of a backend's read. What cannot be read comes with a failure, which lasts as
 * long as the attachment. */
int attachment_read(struct session *base, struct count *counts, struct tally_error *unused);

#endif
