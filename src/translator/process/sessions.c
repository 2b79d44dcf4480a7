#include "translator/process/sessions.h"

#include "translator/cache/cache.h"
#include "translator/tools/access_log.h"
#include "translator/tools/command.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profile.h"

/* What sessions on the whole process have asked all its threads to count. */
static struct soft_config process_config;
static bool has_process_config;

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

enum soft_failure sessions_equip(struct guest_thread *thread)
{
    struct soft_config config;
    memcpy(&config, process.command ? &process.command->config : &thread->sessions->config,
           sizeof config);
    if (has_process_config)
        merge(&config, &process_config);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next)
        if (!merge(&config, &session->config))
            return SOFT_OTHER_SETTINGS;
    if (config.is_exact)
        profile_configure(&config, thread);
    else
        countdown_configure(&config, thread);
    if (thread->cache && !cache_can_serve(thread->cache, &config))
        profile_leave_cache(thread);
    enum soft_failure failure = cache_acquire(thread, &config);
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

enum soft_failure sessions_widen_process(const struct soft_config *config)
{
    struct soft_config before;
    struct soft_config after;
    memcpy(&before, has_process_config ? &process_config : &process.command->config, sizeof before);
    memcpy(&after, &before, sizeof after);
    if (!merge(&after, config))
        return SOFT_OTHER_SETTINGS;
    if (after.classes == before.classes)
        return SOFT_OK;
    memcpy(&process_config, &after, sizeof after);
    has_process_config = true;
    caches_retire();
    return SOFT_OK;
}
