#include "translator/tools/profiles.h"

#include "translator/cache/functions.h"
#include "translator/core/arch.h"
#include "translator/tools/access_log.h"
#include "translator/tools/profile.h"

enum {
    /* Threads that end after so many are added up by name, so that a thread for each task does not
     * make the profile grow with the running time. */
    MOST_ENDED = 256,
    MOST_SUMS = 16,
};

static struct thread_profile *ended; /* the latest first, and so the sums before the rest */
static size_t ended_count;

static void hand_over_ended(void)
{
    for (struct thread_profile *next; ended; ended = next) {
        next = ended->next_ended;
        profile_hand_over(ended, ALL_ADDRESSES);
        profile_free(ended);
    }
    ended_count = 0;
}

static void add_ended(struct thread_profile *profile)
{
    if (ended_count >= MOST_ENDED + MOST_SUMS)
        text_put(profile->name, sizeof profile->name, "[other]");
    for (struct thread_profile *sum = ended; sum && sum->tid < 0; sum = sum->next_ended) {
        if (strcmp(sum->name, profile->name) == 0) {
            profile_merge(sum, profile);
            return;
        }
    }
    /* Readers keep a name for each id, so that of a sum must differ from other processes'. */
    if (ended_count++ >= MOST_ENDED)
        profile->tid = -profile->pid;
    profile->next_ended = ended;
    ended = profile;
}

void profiles_end_thread(struct guest_thread *thread)
{
    struct thread_profile *profile = thread->profile;
    if (!profile)
        return;
    profile_leave_cache(thread);
    thread->profile = NULL;
    if (thread->is_vfork_child) {
        profile_hand_over(profile, ALL_ADDRESSES);
        profile_free(profile);
        return;
    }
    text_put(profile->name, sizeof profile->name, thread->name);
    add_ended(profile);
    if (process.translated == 1 || process.abandoned)
        hand_over_ended();
}

/* The other threads' profiles are not freed, since those may have been changing them. */
void profiles_forget_thread(struct guest_thread *thread, bool is_survivor)
{
    struct thread_profile *profile = thread->profile;
    if (!profile)
        return;
    ended = NULL;
    ended_count = 0;
    profile_set_closing(false);
    functions_unlock();
    profile_zero_counters(thread);
    if (!is_survivor) {
        thread->profile = NULL;
        return;
    }
    profile_inherit(profile);
    thread->config_changed = true;
}

/* A vfork child is a process of its own, in this memory. Without `own`, any thread will do. */
static bool is_in_process(const struct guest_thread *thread, const struct guest_thread *own)
{
    return thread->profile &&
           (!own || thread == own || !(own->is_vfork_child || thread->is_vfork_child));
}

/* Collects the profile of each thread of `own`'s process, and calls `act` with it held. Without
 * `own`, their logs are left as they are. */
static void each_profile(const struct guest_thread *own,
                         void (*act)(struct guest_thread *thread, const void *context),
                         const void *context)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (!is_in_process(thread, own))
            continue;
        /* A session's callbacks would be lost, since only its own thread can make them. */
        if (own && thread != arch_thread_register() && !thread->sessions)
            log_drain_other(thread);
        profile_hold(thread);
        profile_collect(thread);
        act(thread, context);
        profile_release(thread);
    }
}

static void close_one(struct guest_thread *thread, const void *context)
{
    (void)context;
    profile_hand_over(thread->profile, ALL_ADDRESSES);
    profile_set_open(thread->profile, false);
}

void profiles_close(const struct guest_thread *own)
{
    if (!own->profile)
        return;
    each_profile(own, close_one, NULL);
    if (own->is_vfork_child)
        return;
    hand_over_ended();
    profile_set_closing(true);
}

void profiles_reopen(const struct guest_thread *own)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (is_in_process(thread, own))
            profile_set_open(thread->profile, true);
    if (own->is_vfork_child)
        return;
    for (struct thread_profile *profile = ended; profile; profile = profile->next_ended)
        profile_set_open(profile, true);
    profile_set_closing(false);
}

static void unmap_in_one(struct guest_thread *thread, const void *range)
{
    profile_hand_over(thread->profile, *(const struct soft_range *)range);
}

void profiles_find_functions(struct soft_range range)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (!thread->profile)
            continue;
        profile_hold(thread);
        call_graph_find_functions(&thread->profile->graph, range);
        profile_release(thread);
    }
}

void profiles_unmap(struct soft_range range)
{
    each_profile(NULL, unmap_in_one, &range);
    for (struct thread_profile *profile = ended; profile; profile = profile->next_ended)
        profile_hand_over(profile, range);
    functions_forget(range);
    profiles_find_functions(range);
}

static void obey_in_counts(struct thread_profile *profile, enum profile_request request)
{
    if (request == PROFILE_KEEP)
        profile_keep(profile);
    else if (request == PROFILE_DROP)
        profile_drop(profile);
}

static void obey_in_one(struct guest_thread *thread, const void *request)
{
    obey_in_counts(thread->profile, *(const enum profile_request *)request);
    profile_update_pause(thread);
}

void profiles_obey(struct guest_thread *own, enum profile_request request)
{
    static bool has_had_request;
    if (!own->profile || own->cache->config.ignores_requests)
        return;
    if (request == PROFILE_START || request == PROFILE_STOP)
        process.is_profile_stopped = request == PROFILE_STOP;
    /* A program that begins by asking for a start expects that nothing was counted so far. */
    if (request == PROFILE_START && !has_had_request)
        request = PROFILE_DROP;
    has_had_request = true;
    if (request == PROFILE_TOGGLE) {
        profile_hold(own);
        profile_collect(own);
        own->profile->is_toggled_off = !own->profile->is_toggled_off;
        profile_update_pause(own);
        profile_release(own);
        return;
    }
    each_profile(own, obey_in_one, &request);
    for (struct thread_profile *profile = ended; profile; profile = profile->next_ended)
        obey_in_counts(profile, request);
}
