/* Counting threads for sessions of their own process. */
#ifndef TALLY_TRANSLATOR_PROCESS_SESSIONS_H
#define TALLY_TRANSLATOR_PROCESS_SESSIONS_H

#include "translator/core/thread.h"

/* The translator's table has these. */
enum soft_failure session_prepare(unsigned long hardware, void (*const *uncounted)(void),
                                  size_t uncounted_count, void (*const *starters)(void),
                                  size_t starter_count);
const char *session_mnemonic(uint32_t index);
enum soft_failure session_start(struct soft_thread_session *session,
                                const struct soft_process *objects, void *return_slot);
void session_stop(struct soft_thread_session *session);
void session_read(struct soft_thread_session *session, struct soft_totals *totals);

/* The rest take the lock to be held. */

/* Gives the thread the cache, and the tracer, that its sessions and its command need together. */
enum soft_failure sessions_equip(struct guest_thread *thread);
/* Settles and drops all of the thread's sessions. */
void sessions_end(struct guest_thread *thread, enum soft_failure failure);

/* Whether a call to `pc` runs untranslated, and then whether it may install signal handlers. */
bool is_uncounted(uint64_t pc, bool *rescan);
void uncounted_forget(struct soft_range range);

extern const struct soft_translator tally_soft_translator;

#endif
