/*
 * Sampling without the log. Beside each increment of a counter, translated code subtracts the
 * stretch's events from a countdown. When that falls below zero, the thread notes the expiry, adds
 * the period, and goes on where it was. At its next visit to the runtime, the stretch's steps are
 * walked to the very instruction that completed the period.
 *
 * Samples cannot be put sooner: a stretch is counted a few instructions before its end, and a
 * signal can keep those from running.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_COUNTDOWN_H
#define TALLY_TRANSLATOR_TOOLS_COUNTDOWN_H

#include "translator/cache/cache.h"

struct expiry {
    int64_t value;  /* of the countdown, with the stretch subtracted */
    uint32_t exit;  /* the callout, which names both */
    uint32_t ticks; /* since its batch began */
    size_t depth;
    guest_address callers[]; /* innermost first; of too many, the two ends */
};

/* Gives the merged config countdowns, if those can take all the samples that the thread owes. */
void countdown_configure(struct soft_config *config, const struct guest_thread *thread);
/* Gives the thread what its cache needs. */
enum soft_failure countdown_equip(struct guest_thread *thread);
void countdown_free(struct guest_thread *thread);
/* Any thread may call these two, with the process's lock held. */
void countdown_end_session(struct guest_thread *thread, const struct soft_thread_session *session);
void countdown_flush(struct guest_thread *thread);
/* Before the process ends, puts the samples that other threads have noted. Takes the lock. */
void countdown_flush_others(const struct guest_thread *own);

/* Sets the countdowns before the thread goes back to the cache. */
void countdown_arm(struct guest_thread *thread);
/* Notes the expiry at this callout as the first of a new batch, and puts the last batch's samples.
 */
void countdown_expire(struct guest_thread *thread, const struct exit *callout);
/* Makes the countdowns and the samples say exactly what has run. */
void countdown_settle(struct guest_thread *thread, const struct cut *cut);
/* The program is about to make this system call, which may forbid reading the ticks. */
void countdown_note_call(struct guest_thread *thread, long number);

#endif
