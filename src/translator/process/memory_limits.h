/* Keeping the translator's own memory from counting against the program's limits. */
#ifndef TALLY_TRANSLATOR_PROCESS_MEMORY_LIMITS_H
#define TALLY_TRANSLATOR_PROCESS_MEMORY_LIMITS_H

#include "translator/core/thread.h"

enum {
    /* Under a lower `ulimit -v` or -d, the translator would take what the program needs. */
    LEAST_MEMORY_LIMIT = 48 << 20
};

/* Looks up the lower of those two limits, and sets process.is_memory_limited. */
uint64_t memory_limit(void);
/* Whether the thread has to go native before this call, which sets too low a limit. */
enum soft_failure memory_objection(const struct system_call *call);
bool memory_limit_is_set_by(const struct system_call *call);
long call_set_memory_limit(struct guest_thread *thread, const struct system_call *call);
/* A call that maps or protects memory. The translator gives its own up rather than let it fail. */
long call_mapping_within_limit(struct guest_thread *thread, const struct system_call *call);
/* Leaves room for a new thread, a new cache and the main stack. Sets thread->failure if it cannot.
 */
void memory_keep_margin(struct guest_thread *thread);

/* mlockall and munlockall. */
long call_lock_all(struct guest_thread *thread, const struct system_call *call);

#endif
