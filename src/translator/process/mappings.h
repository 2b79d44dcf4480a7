/* Following the calls that map memory, to keep stale code from running and to name samples. */
#ifndef TALLY_TRANSLATOR_PROCESS_MAPPINGS_H
#define TALLY_TRANSLATOR_PROCESS_MAPPINGS_H

#include "translator/core/thread.h"

/* Whether mmap, mprotect, munmap, mremap or brk needs `call_mapping` with these arguments. */
bool mapping_call_matters(const struct guest_thread *thread, const struct system_call *call);
long call_mapping(struct guest_thread *thread, const struct system_call *call);

/* Tells of memory that the launcher or the program has mapped. `fd` is negative without a file. */
void mapping_arrived(struct guest_thread *thread, struct soft_range range, int protection,
                     bool is_private, long fd, uint64_t offset);
/* Announces all that the main thread's stack may grow to. */
void mappings_announce_stack(const struct guest_thread *thread, guest_address top);

#endif
