#include "translator/tools/profiles.h"

#include "translator/cache/functions.h"
#include "translator/core/arch.h"
#include "translator/tools/access_log.h"
#include "translator/tools/profile.h"

enum {
    MOST_ENDED = 256
};

static const struct soft_range everywhere = { 0, UINT64_MAX };
static struct thread_profile *ended;
static size_t ended_count;

static void empty_ended(bool keeps_counts)
{
    for (struct thread_profile *next; ended; ended = next) {
        next = ended->next_ended;
        if (keeps_counts)
            profile_hand_over(ended, everywhere);
        profile_free(ended);
    }
    ended_count = 0;
}

void profiles_end_thread(struct guest_thread *thread)
{
    struct thread_profile *profile = thread->profile;
    if (!profile)
        return;
    profile_leave_cache(thread);
    thread->profile = NULL;
    if (thread->is_vfork_child) {
        profile_hand_over(profile, everywhere);
        profile_free(profile);
        return;
    }
    profile->next_ended = ended;
    ended = profile;
    if (++ended_count == MOST_ENDED || process.translated == 1 || process.abandoned)
        empty_ended(true);
}

/* The other threads' profiles are not freed, since those may have been changing them. */
void profiles_forget_thread(struct guest_thread *thread, bool is_survivor)
{
    struct thread_profile *profile = thread->profile;
    if (!profile)
        return;
    ended = NULL;
    ended_count = 0;
    functions_unlock();
    profile_zero_counters(thread);
    if (!is_survivor) {
        thread->profile = NULL;
        return;
    }
    buffer_free(&profile->taken);
    profile_drop(profile);
    profile->is_open = false;
    profile->tid = 0;
    thread->config_changed = true;
}

/* A vfork child is a process of its own, in this memory. Without `own`, any thread will do. */
static bool is_in_process(const struct guest_thread *thread, const struct guest_thread *own)
{
    return thread->profile &&
           (!own || thread == own || !(own->is_vfork_child || thread->is_vfork_child));
}

/* Collects the profile of each thread of `own`'s process, and calls `act` with it held. */
static void each_profile(const struct guest_thread *own,
                         void (*act)(struct guest_thread *thread, const void *context),
                         const void *context)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (!is_in_process(thread, own))
            continue;
        /* A session's callbacks would be lost, since only its own thread can make them. */
        if (thread != arch_thread_register() && !thread->sessions)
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
    profile_hand_over(thread->profile, everywhere);
    profile_set_open(thread->profile, false);
}

void profiles_close(const struct guest_thread *own)
{
    if (!own->profile)
        return;
    each_profile(own, close_one, NULL);
    if (!own->is_vfork_child)
        empty_ended(true);
}

void profiles_reopen(const struct guest_thread *own)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (is_in_process(thread, own))
            profile_set_open(thread->profile, true);
}

static void unmap_in_one(struct guest_thread *thread, const void *range)
{
    profile_hand_over(thread->profile, *(const struct soft_range *)range);
    call_graph_forget(&thread->profile->graph, *(const struct soft_range *)range);
}

void profiles_unmap(struct soft_range range)
{
    each_profile(NULL, unmap_in_one, &range);
    for (struct thread_profile *profile = ended; profile; profile = profile->next_ended)
        profile_hand_over(profile, range);
    functions_forget(range);
}

static void obey_in_one(struct guest_thread *thread, const void *request)
{
    if (*(const enum profile_request *)request == PROFILE_KEEP)
        profile_hand_over(thread->profile, everywhere);
    else if (*(const enum profile_request *)request == PROFILE_DROP)
        profile_drop(thread->profile);
    profile_update_pause(thread);
}

void profiles_obey(struct guest_thread *own, enum profile_request request)
{
    static bool has_had_request;
    if (!own->profile)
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
    if (request == PROFILE_KEEP || request == PROFILE_DROP)
        empty_ended(request == PROFILE_KEEP);
}
