/*
 * When the exact profiles of a process's threads are handed over to the reader. All of these take
 * the process's lock to be held, and do nothing unless the command has an exact profile.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_PROFILES_H
#define TALLY_TRANSLATOR_TOOLS_PROFILES_H

#include "translator/core/thread.h"

/* Its counts wait for the process's, since the program may yet ask for them to be dropped. */
void profiles_end_thread(struct guest_thread *thread);
/* In the child of a fork, which keeps the survivor's stack and none of the counts. */
void profiles_forget_thread(struct guest_thread *thread, bool is_survivor);

/* Hands all counts over, before the process ends or execs; and undoes that if the exec fails. */
void profiles_close(const struct guest_thread *own);
void profiles_reopen(const struct guest_thread *own);
/* Hands over the counts of code that is being unmapped, while its addresses still name it. */
void profiles_unmap(struct soft_range range);
/* After the functions of a file have been added there. */
void profiles_find_functions(struct soft_range range);

enum profile_request {
    PROFILE_KEEP, /* the counts so far, whatever is asked for later */
    PROFILE_DROP,
    PROFILE_START, /* these two are for the whole process */
    PROFILE_STOP,
    PROFILE_TOGGLE, /* the calling thread's counting */
};

void profiles_obey(struct guest_thread *own, enum profile_request request);

#endif
