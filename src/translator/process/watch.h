/* Counting threads for sessions of their own process. */
#ifndef TALLY_TRANSLATOR_PROCESS_WATCH_H
#define TALLY_TRANSLATOR_PROCESS_WATCH_H

#include "translator/core/thread.h"

/* The engine's table has these. */
enum soft_failure watch_prepare(unsigned long hardware, void (*const *uncounted)(void),
                                size_t uncounted_count, void (*const *starters)(void),
                                size_t starter_count);
const char *watch_mnemonic(uint32_t index);
enum soft_failure watch_start(struct soft_watch *watch, const struct soft_process *objects,
                              void *return_slot);
void watch_stop(struct soft_watch *watch);
void watch_read(struct soft_watch *watch, struct soft_totals *totals);

/* The rest take the lock to be held. */

/* Gives the thread the cache, and the tracer, that its watches and its command need together. */
enum soft_failure watches_equip(struct guest_thread *thread);
/* Settles and drops all of the thread's watches. */
void watches_end(struct guest_thread *thread, enum soft_failure failure);

/* Whether a call to `pc` runs untranslated, and then whether it may install signal handlers. */
bool is_uncounted(uint64_t pc, bool *rescan);
void uncounted_forget(struct soft_range range);

extern const struct soft_engine tally_soft_engine;

#endif
