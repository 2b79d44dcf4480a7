/* The system calls that the translator has to see. All others run in the cache. */
#ifndef TALLY_TRANSLATOR_PROCESS_SYSCALLS_H
#define TALLY_TRANSLATOR_PROCESS_SYSCALLS_H

#include "translator/cache/cache.h"

/* Sets the entries for the low bytes of their numbers. */
void syscalls_mark_intercepted(uint8_t intercepted[256]);
/* The thread is about to make the call that is `block`. */
_Noreturn void syscalls_handle(struct guest_thread *thread, const struct fragment *block);

/* Makes the call as the registers have it. */
long syscalls_pass(const uint64_t *registers);

/* The handlers in other files. Each returns the call's result. */
long call_mapping(struct guest_thread *thread);
/* thread->pc is already behind the call. */
long call_clone(struct guest_thread *thread);

/* From own_path.c. The argument by which a call names /proc/self/exe and follows it, or NULL. */
uint64_t *own_path_argument(uint64_t *registers);
bool is_own_path(uint64_t path);
long call_on_own_path(struct guest_thread *thread);

/* Tells of code that the launcher or the program has mapped. `fd` is negative without a file. */
void mapping_arrived(struct guest_thread *thread, struct soft_range range, int protection,
                     bool is_private, long fd, uint64_t offset);

#endif
