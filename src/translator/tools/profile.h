/*
 * The exact profile of a command: each thread's counts at every address, and its call graph.
 *
 * Each increment in translated code has a counter of its own, which stands for one known list of
 * instructions. *Collecting* multiplies those counters out into counts by address. That is done
 * only when the thread ends or leaves its cache, when code is unmapped, and when the program asks.
 * The counts are then *handed over* to the reader as samples, one for each address and event.
 *
 * Events that need the access log are counted as it is replayed, with a counter for each block.
 * All of these do nothing for a thread that has no profile.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_PROFILE_H
#define TALLY_TRANSLATOR_TOOLS_PROFILE_H

#include "translator/tools/call_graph.h"
#include "translator/tools/sampler.h"

/* Has the merged config count by stretches, if those can take all the events. */
void profile_configure(struct soft_config *config, const struct guest_thread *thread);
/* After the thread has been given its cache and its countdowns. */
enum soft_failure profile_equip(struct guest_thread *thread);

/* The thread itself calls these five, with no lock. The first makes room in its log of transfers.
 */
void profile_follow_transfers(struct guest_thread *thread);
/* Makes the profile say exactly what has run. */
void profile_settle(struct guest_thread *thread, const struct cut *cut);
/* The thread is about to go on at its `pc`, where the runtime may have sent it. */
void profile_arrive(struct guest_thread *thread);
void profile_enter_handler(struct guest_thread *thread);
/* While the log is replayed. `is_part` is for some elements of a block's only instruction. */
void profile_observe(struct guest_thread *thread, const struct block_run *run, bool is_part);

/* The rest take the process's lock to be held; the first not for the calling thread. It adds all
 * that any thread has counted, and so collects its profile if it has one. */
void thread_add_up(struct guest_thread *thread, struct soft_totals *totals);
void profile_leave_cache(struct guest_thread *thread);
/* Its counts wait for the process's, since the program may yet ask for them to be dropped. */
void profile_end(struct guest_thread *thread);
/* In the child of a fork, which keeps the survivor's stack and none of the counts. */
void profile_forget(struct guest_thread *thread, bool is_survivor);

/* Hands all counts over, before the process ends or execs; and undoes that if the exec fails. */
void profiles_close(struct guest_thread *own);
void profiles_reopen(struct guest_thread *own);
/* Hands over the counts of code that is being unmapped, while its addresses still name it. */
void profiles_unmap(struct soft_range range);

enum profile_request {
    PROFILE_KEEP, /* the counts so far, whatever is asked for later */
    PROFILE_DROP,
    PROFILE_START, /* these two are for the whole process */
    PROFILE_STOP,
    PROFILE_TOGGLE, /* the calling thread's counting */
};

void profiles_obey(struct guest_thread *own, enum profile_request request);

#endif
