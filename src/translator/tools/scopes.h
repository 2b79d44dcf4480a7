/*
 * A scope is a set of threads, in any processes of a job, whose counts add up: a thread with
 * all that it starts, say. Sets of the library and served perf events both count scopes.
 *
 * A scope's total is an offset plus the totals of its members' slots. A thread that joins or leaves
 * moves its slot's totals out of the offset or into it. So a member counts on at no cost, and one
 * that is killed loses nothing.
 *
 * All of this takes the process's lock to be held.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_SCOPES_H
#define TALLY_TRANSLATOR_TOOLS_SCOPES_H

#include "translator/tools/command.h"

static inline struct scope_table *scope_table(void)
{
    return &process.job->shared->scopes;
}

static inline struct thread_scope *scope_at(uint32_t id)
{
    return &scope_table()->scopes[id % MOST_SCOPES];
}

/* NULL for a slot past the table. */
static inline struct scope_member *member_at(uint32_t slot)
{
    return slot < MOST_MEMBERS ? &scope_table()->members[slot] : NULL;
}

/* The life of a thread. These take the table's lock themselves. */

/* Before a clone, notes the scopes that the child is to inherit. For a fork they are one struct. */
void scopes_pass_to_child(const struct guest_thread *parent, struct guest_thread *child);
/* The thread has just claimed its slot, or has kept it across an exec. */
void scopes_add_thread(struct guest_thread *thread, bool after_exec);
/* It ends or goes native. A failure voids its scopes. */
void scopes_remove_thread(const struct guest_thread *thread, enum soft_failure failure);
/* Adds what its scopes count to the config that the thread is about to be translated with. */
void scopes_configure(struct guest_thread *thread, struct soft_config *config);
/* Whether it has to stay translated for their sake. These two need no lock. */
bool scopes_hold(const struct guest_thread *thread);
/* ... and across an exec, with which the sets of its own process end. */
bool scopes_hold_past_exec(const struct guest_thread *thread);

/* The rest need the table's lock, which is taken from a holder that keeps it for three seconds. */

void scopes_lock(void);
void scopes_unlock(void);

uint32_t scopes_slot_limit(void);
/* NO_SLOT if the thread is not translated. */
uint32_t scopes_find_thread(int tid);
/* An empty scope with one user, or 0 if the table is full. */
uint32_t scope_open(uint32_t flags, const struct soft_config *config);
/* One of the slot's scopes that has these flags and no past to tell it from a new one, or 0. */
uint32_t scope_find_like(uint32_t slot, uint32_t flags);
void scope_release(uint32_t id);
/* False if the thread is in too many. */
bool scope_join(uint32_t id, uint32_t slot, struct guest_thread *own);
bool scope_has_awake(uint32_t id, uint32_t slot);
/* Whether the calling thread is its only member. */
bool scope_is_only(uint32_t id, const struct guest_thread *own);
/* Notes that the slot's thread has been told of its new scopes. If it runs more than so many
 * instructions without coming to scopes_configure, they fail. */
void scopes_await(uint32_t slot, uint64_t instructions);
/* `own` is the calling thread, or NULL. Without `totals`, it only looks for a failure. */
enum soft_failure scope_read(uint32_t id, struct guest_thread *own, struct soft_totals *totals);

#endif
