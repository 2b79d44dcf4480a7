/*
 * The access log. With a data range, the model, or sampling that a countdown cannot serve, each
 * fragment is one basic block and counts nothing itself. It appends a record of its addresses to
 * the thread's log instead, and all counts come from replaying the log in the runtime.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_ACCESS_LOG_H
#define TALLY_TRANSLATOR_TOOLS_ACCESS_LOG_H

#include "translator/cache/cache.h"

/* Gives the thread the log, the model and the sampler that its cache needs, if any. */
enum soft_failure log_equip(struct guest_thread *thread);
/* Gives a new thread its model before it starts, so that it is known what happened before that. The
 * kernel will clear `exit_word`, unless it is 0, when the thread ends. */
void log_inherit(struct guest_thread *child, const struct guest_thread *parent,
                 guest_address exit_word);
void log_free(struct guest_thread *thread);
/* Keeps the thread from replaying while its sessions change. */
void log_hold(struct guest_thread *thread);
void log_release(struct guest_thread *thread);

/* Replays the calling thread's log up to the cut, and makes the callbacks that fall due. */
void log_drain(struct guest_thread *thread, const struct cut *cut);
/* Replays another thread's whole blocks, with the process's lock held. */
void log_drain_other(struct guest_thread *thread);
/* Does that for all other threads, before the process ends. This one takes the lock. */
void log_drain_others(const struct guest_thread *own);
/* Replays a thread's log as far as it has blocks from the range, with the process's lock held. It
 * goes no farther, since the way that the last block's branch took is not known yet. */
void log_drain_range(struct guest_thread *thread, struct soft_range code);
/* Tells translated code how many events may pass before the next callback is due. */
void log_set_countdowns(struct guest_thread *thread);

#endif
