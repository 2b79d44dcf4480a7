/*
 * A system call that may block cannot be made in the runtime, where signals are blocked. A feature
 * that has to change such a call, or learn its result, watches it instead: the call runs in the
 * code cache with the changed arguments, and the thread comes back straight afterwards.
 */
#ifndef TALLY_TRANSLATOR_CORE_WATCH_H
#define TALLY_TRANSLATOR_CORE_WATCH_H

#include "translator/core/arch.h"

/* While a call is being routed, in the place of a handler: this returns NULL. `changed` must be in
 * the form that the program used. The hook does not run if a signal keeps the call from ending.
 */
syscall_handler *watch_call(struct guest_thread *thread, const struct system_call *changed,
                            return_hook *on_return);

/* Gives the thread the changed arguments. `next` is the address behind the call. */
void watch_begin(struct guest_thread *thread, guest_address next);
/* For a thread that has left the cache at `pc` with these registers, which are put right. Returns
 * where it goes on: a call that has moved some bytes is over, even if its rest has not run. */
guest_address watch_end(struct guest_thread *thread, uint64_t registers[REGISTER_COUNT],
                        guest_address pc);
/* The same for an interrupt, after which the thread goes on with a call that is not over. */
void watch_pause(struct guest_thread *thread, uint64_t registers[REGISTER_COUNT], guest_address pc);

#endif
