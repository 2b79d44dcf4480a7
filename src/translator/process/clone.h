/* New threads and processes. A command's are translated too; those of a single thread are not. */
#ifndef TALLY_TRANSLATOR_PROCESS_CLONE_H
#define TALLY_TRANSLATOR_PROCESS_CLONE_H

#include "translator/core/thread.h"

/* thread->pc is already behind the call. */
long call_clone(struct guest_thread *thread, const struct system_call *call);
/* The first thing that the new thread or process does. */
void clone_adopt_child(struct guest_thread *child);
/* Before an exit or an exec, with the lock held. Vfork children live on in this memory, and would
 * find the lock taken for ever. No new ones start meanwhile. Returns whether all have gone. */
bool clone_await_vfork_children(void);

#endif
