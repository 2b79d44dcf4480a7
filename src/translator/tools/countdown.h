/*
 * Sampling without the log. Beside each increment of a counter, translated code subtracts the
 * stretch's events from a countdown. When that falls below zero, the runtime walks the stretch's
 * steps to the very instruction that completed the period, and the thread goes on where it was.
 *
 * A stretch is counted a few instructions before its end, and a signal can keep those from running.
 * So their samples are held back until the thread next comes to the runtime.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_COUNTDOWN_H
#define TALLY_TRANSLATOR_TOOLS_COUNTDOWN_H

#include "translator/cache/cache.h"

/* Gives the merged config countdowns, if those can take all the samples that the thread owes. */
void countdown_configure(struct soft_config *config, const struct guest_thread *thread);
/* Gives the thread what its cache needs. */
enum soft_failure countdown_equip(struct guest_thread *thread);
void countdown_free(struct guest_thread *thread);
/* Any thread may call this one, with the process's lock held. */
void countdown_end_session(struct guest_thread *thread, const struct soft_thread_session *session);
/* Before the process ends, puts the samples that other threads hold back. Takes the lock. */
void countdown_flush_others(const struct guest_thread *own);

/* Sets the countdowns before the thread goes back to the cache. */
void countdown_arm(struct guest_thread *thread);
/* The thread has left the fragment with `done` steps run, of which `counted` were subtracted. */
void countdown_settle(struct guest_thread *thread, const struct fragment *fragment,
                      uint32_t counted, uint32_t done);
/* Subtracts the steps up to the exit's `stretch_end`, for the thread to go on with them. */
void countdown_expire(struct guest_thread *thread, const struct exit *exit);
/* Undoes the subtraction of a stretch from the first `count` countdowns. */
void countdown_give_back(struct guest_thread *thread, const struct fragment *fragment,
                         uint32_t first_step, uint32_t end_step, uint32_t count);

#endif
