/* Keeping the translator's own memory from counting against the program's limits. */
#ifndef TALLY_TRANSLATOR_PROCESS_MEMORY_LIMITS_H
#define TALLY_TRANSLATOR_PROCESS_MEMORY_LIMITS_H

#include "translator/core/thread.h"

enum {
    /* Under a lower `ulimit -v` or -d, the translator would take what the program needs. */
    LEAST_MEMORY_LIMIT = 48 << 20
};

/* The lower of those two limits. It is remembered for `memory_objection`. */
uint64_t memory_limit(void);
/* Whether the thread has to go native, and so give the code cache up, for this call to work. */
enum soft_failure memory_objection(const struct system_call *call);
bool memory_limit_is_set_by(const struct system_call *call);
long call_set_memory_limit(struct guest_thread *thread, const struct system_call *call);
/* mlockall and munlockall. */
long call_lock_all(struct guest_thread *thread, const struct system_call *call);

#endif
