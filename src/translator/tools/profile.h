/*
 * One thread's exact profile: its counts at every address, and its call graph.
 *
 * Each increment in translated code has a counter of its own, which stands for one known stretch of
 * instructions. Collecting multiplies those counters out into counts by address. That is done only
 * when the thread ends or leaves its cache, when code is unmapped, and when the program asks. The
 * counts are then handed over to the reader as samples, one for each address and event.
 *
 * Events that need the access log are counted as it is replayed, with a counter for each block.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_PROFILE_H
#define TALLY_TRANSLATOR_TOOLS_PROFILE_H

#include "translator/tools/address_counts.h"
#include "translator/tools/call_records.h"
#include "translator/tools/sampler.h"

enum {
    /* The log of transfers ends at a multiple of this, which translated code tests for. */
    TRANSFER_LOG_ALIGNMENT = 1 << 16,
    TRANSFER_LOG_BYTES = 60 << 10,
};

struct thread_profile {
    atomic_int lock;
    bool is_open; /* the reader would miss it if the process were killed now */
    bool is_toggled_off;
    bool is_paused; /* by that, or with the whole process */
    int32_t pid;
    int32_t tid;   /* 0 until the thread has been equipped; negative for a sum of threads */
    char name[16]; /* once the thread has ended */
    struct address_counts counts;
    /* Another thread cannot zero a running one's counters, so it notes how much it has taken. */
    struct buffer taken;
    struct call_graph graph;
    /* What the program has asked to keep, which it can no longer drop. */
    struct address_counts kept_counts;
    struct call_graph kept_graph;
    int64_t countdowns[SOFT_MOST_TRIGGERS]; /* with the access log, in the place of the thread's */
    int64_t followed_countdowns[SOFT_MOST_TRIGGERS]; /* as they were when the log was followed */
    uint8_t *log;
    const uint8_t *followed;
    struct thread_profile *next_ended;
    uint8_t room_for_log[TRANSFER_LOG_BYTES + TRANSFER_LOG_ALIGNMENT];
};

/* Has the merged config count by stretches, if those can take all the events. */
void profile_configure(struct soft_config *config, const struct guest_thread *thread);
/* Before and after the thread is given another cache. Neither needs it to have a profile. */
void profile_leave_cache(struct guest_thread *thread);
enum soft_failure profile_equip(struct guest_thread *thread);
/* Adds all that any thread has counted, and so collects its profile if it has one. For another
 * thread than the caller, the process's lock must be held. */
void thread_add_up(struct guest_thread *thread, struct soft_totals *totals);

/* The thread itself calls these four, with no lock. The first makes room in its log of transfers.
 */
void profile_follow_transfers(struct guest_thread *thread);
/* Makes the profile say exactly what has run. */
void profile_settle(struct guest_thread *thread, const struct cut *cut);
/* The thread goes on at its `pc`, where the runtime may have sent it. These two need no profile. */
void profile_arrive(struct guest_thread *thread);
void profile_enter_handler(struct guest_thread *thread);
/* While the log is replayed. `is_part` is for some elements of a block's only instruction. */
void profile_observe(struct guest_thread *thread, const struct block_run *run, bool is_part);

/* The rest are for profiles.c, which holds the process's lock, and a running thread's profile. */
void profile_hold(struct guest_thread *thread);
void profile_release(struct guest_thread *thread);
void profile_collect(struct guest_thread *thread);
/* Just after collecting, follows a change in whether it is toggled off or stopped. */
void profile_update_pause(struct guest_thread *thread);
/* The counts, calls and contexts that have an address in the range. */
void profile_hand_over(struct thread_profile *profile, struct soft_range range);
void profile_keep(struct thread_profile *profile);
void profile_drop(struct thread_profile *profile);
/* Adds all the counts of `from`, and frees it. */
void profile_merge(struct thread_profile *into, struct thread_profile *from);
/* In the child of a fork: it goes on with the stack, but without the counts. */
void profile_inherit(struct thread_profile *profile);
void profile_set_open(struct thread_profile *profile, bool is_open);
/* While the process is about to end or exec, a new thread's profile does not count as open. */
void profile_set_closing(bool is_closing);
void profile_zero_counters(const struct guest_thread *thread);
void profile_free(struct thread_profile *profile);

#endif
