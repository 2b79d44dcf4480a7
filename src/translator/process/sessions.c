#include "translator/process/sessions.h"

#include "translator/cache/cache.h"
#include "translator/process/retired_caches.h"
#include "translator/process/thread_rows.h"
#include "translator/tools/access_log.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profile.h"
#include "translator/tools/scopes.h"

enum {
    /* When address space is short. A cache takes about four times as much as its code. */
    LARGE_CODE = 4 << 20,
    LEAST_CODE = 512 << 10,
    ROOM_TO_GROW = 16, /* times the code */
};

static uint32_t most_code = UINT32_MAX;

bool sessions_shrink_cache(void)
{
    if (most_code == LEAST_CODE)
        return false;
    most_code = most_code > LARGE_CODE ? LARGE_CODE : most_code / 2;
    return true;
}

/* A cache that has filled up is followed by a larger one, if there is room again. */
static void grow_cache(const struct cache *old)
{
    if (most_code <= LARGE_CODE && old && old == caches_first() && !cache_has_room(old) &&
        sys_has_room((uint64_t)ROOM_TO_GROW * most_code, PROT_WRITE))
        most_code = most_code == LARGE_CODE ? UINT32_MAX : 2 * most_code;
}

/* False if the two cannot be had at once. */
static bool merge(struct soft_config *into, const struct soft_config *other)
{
    if (!filters_equal(&into->filter, &other->filter))
        return false;
    if (other->classes & MODELLED_CLASSES) {
        if (into->classes & MODELLED_CLASSES &&
            memcmp(into->geometry, other->geometry, sizeof into->geometry) != 0)
            return false;
        memcpy(into->geometry, other->geometry, sizeof into->geometry);
    }
    into->classes |= other->classes;
    into->sampled |= other->sampled;
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        into->prompt_classes[i] |= other->prompt_classes[i];
    return true;
}

enum soft_failure sessions_claim_slot(struct guest_thread *thread)
{
    if (!process.job || thread->has_slot)
        return SOFT_OK;
    /* The slot has counted before, and the thread's sessions have counted elsewhere. */
    struct soft_totals before = { 0 };
    struct soft_totals after = { 0 };
    if (thread->sessions)
        thread_add_up(thread, &before);
    enum soft_failure failure = command_claim_slot(thread, NO_SLOT);
    if (thread->sessions)
        thread_add_up(thread, &after);
    for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
        for (size_t i = 0; i < CLASS_COUNT; i++)
            own->base.of[i] += after.of[i] - before.of[i];
    thread_rows_open(thread);
    return failure;
}

bool sessions_have_own_filter(const struct guest_thread *thread)
{
    return thread->sessions && (!process.job || (process.job->is_idle && !scopes_hold(thread)));
}

/* A new cache's filter lies where that of the thread's last one did, or else where the job's
 * does.
 */
static enum soft_failure acquire_cache(struct guest_thread *thread, struct soft_config *config)
{
    static struct filter_ranges ranges;
    bool has_ranges = process.job && (config->filter.code.given || config->filter.data.given);
    if (has_ranges)
        ranges = sessions_have_own_filter(thread) && thread->cache ? thread->cache->ranges
                                                                   : command_ranges;
    enum soft_failure failure;
    while ((failure = cache_acquire(thread, config)) == SOFT_NO_MEMORY && sessions_shrink_cache())
        config->code_bytes = config->code_bytes < most_code ? config->code_bytes : most_code;
    if (failure || !cache_is_empty(thread->cache))
        return failure;
    if (has_ranges)
        thread->cache->ranges = ranges;
    retired_caches_bound(thread);
    return SOFT_OK;
}

enum soft_failure sessions_equip(struct guest_thread *thread)
{
    enum soft_failure failure = sessions_claim_slot(thread);
    if (failure)
        return failure;
    struct soft_config config;
    bool has_own_filter = sessions_have_own_filter(thread);
    const struct soft_command *job = has_own_filter ? process.command : process.job;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it is here for one of the two */
    memcpy(&config, job ? &job->config : &thread->sessions->config, sizeof config);
    if (has_own_filter)
        memcpy(&config.filter, &thread->sessions->config.filter, sizeof config.filter);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next)
        if (!merge(&config, &session->config))
            return SOFT_OTHER_SETTINGS;
    scopes_configure(thread, &config);
    grow_cache(thread->cache);
    config.code_bytes = config.code_bytes < most_code ? config.code_bytes : most_code;
    if (config.is_exact)
        profile_configure(&config, thread);
    else
        countdown_configure(&config, thread);
    if (thread->cache && !cache_can_serve(thread->cache, &config))
        profile_leave_cache(thread);
    failure = acquire_cache(thread, &config);
    thread->config_changed = failure;
    failure = failure ? failure : countdown_equip(thread);
    failure = failure ? failure : profile_equip(thread);
    return failure ? failure : log_equip(thread);
}

void session_add_run(const struct soft_thread_session *session, struct soft_totals *totals)
{
    thread_add_up(session->thread, totals);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        totals->of[i] -= session->base.of[i];
}

void session_end(struct soft_thread_session *session, enum soft_failure failure)
{
    struct guest_thread *thread = session->thread;
    session_add_run(session, &session->settled);
    session->failure = session->failure ? session->failure : failure;
    countdown_end_session(thread, session);
    log_hold(thread);
    struct soft_thread_session **link = &thread->sessions;
    while (*link && *link != session)
        link = &(*link)->next;
    *link = session->next;
    session->thread = NULL;
    thread->config_changed = true;
    log_release(thread);
}

void sessions_end(struct guest_thread *thread, enum soft_failure failure)
{
    for (struct soft_thread_session *session = thread->sessions, *next; session; session = next) {
        next = session->next;
        session_end(session, failure);
    }
}
