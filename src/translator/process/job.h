/*
 * A job is the processes that count into one shared memory: a command, or else a process whose
 * sets count more than their own thread, with the children that inherit those. This is how threads
 * come to be in the job's scopes. All of it takes the process's lock to be held.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_JOB_H
#define TALLY_TRANSLATOR_PROCESS_JOB_H

#include "translator/core/thread.h"

/* Makes the job if there is none, and gives its scopes the request's filter. */
enum soft_failure job_prepare(const struct soft_scope_request *request);
/* In an interrupt: has the calling thread, which is native, be translated. NULL if it cannot be. */
struct guest_thread *job_take_over(void);
/* Whether an exec by this thread is to be followed. This needs no lock. */
bool job_follows_exec(const struct guest_thread *thread);
/* Whether a process that asks to be traced is a copy of one that uses counters, and so not of a
 * debugger. It can then stay translated. */
bool job_is_traced_for_counts(void);

/* For the reader of a command that has ended: asks the processes that live on for their exact
 * profiles. Returns whether any has yet to answer. This needs no lock. */
bool job_collect_profiles(struct soft_command *command);
/* For a thread that has been interrupted: answers that, if it is being asked. */
void job_hand_over_profiles(const struct guest_thread *own);

/* For the library's sets. `own` is the calling thread, or NULL. See struct soft_translator. */
enum soft_failure job_open_scope(const struct soft_scope_request *request, struct guest_thread *own,
                                 uint32_t *scope);
enum soft_failure job_add_thread(uint32_t scope, int tid, struct guest_thread *own);
void job_close_scope(uint32_t scope, struct guest_thread *own);

/* These also need the lock of the scopes. */

/* Whether the thread lives, and is translated or is a command's newborn that is about to be. */
bool job_has_thread(int tid);
/* Puts one of those into the scope, now or as it arrives. */
bool job_join_scope(uint32_t scope, int tid, struct guest_thread *own);
/* Has the members that count too few classes for the scope change their translation. */
void job_widen_scope(uint32_t scope, struct guest_thread *own);
/* The scope is about to need less. Its members give up the model or its filter, or go native. */
void job_narrow_scope(uint32_t scope, struct guest_thread *own);

#endif
