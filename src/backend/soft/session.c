#include "backend/soft/session.h"

#include "backend/soft/conditions.h"
#include "backend/soft/failures.h"
#include "backend/soft/settings.h"
#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    USUAL_SAVED_BYTES = 512 << 20
};

static int write_config(struct soft_session *session, const struct soft_component *component,
                        struct tally_error *why)
{
    struct soft_config *config = &session->thread_session.config;
    int status = soft_settings_parse(config, session->target->settings, session->translator, why);
    if (status == 0 && config->repeatable && session->target->scope != TALLY_SCOPE_COMMAND &&
        !component->is_on_virtual_machine)
        return fail(why, TALLY_E_INVALID, "only a command that tally launches can be repeatable");
    for (size_t i = 0; i < session->counter_count; i++)
        config->classes |= soft_event_of(session, i)->classes;
    soft_arm(session);
    config->classes |= config->classes & BYTE_CLASSES ? BYTE_CLASSES : 0;
    if (config->classes & MODELLED_CLASSES) {
        config->classes |= MODELLED_CLASSES & ~WRITE_BACK_CLASSES;
        soft_geometry_complete(config->geometry);
    }
    return status;
}

static int open_memory(struct soft_session *session, const char *translator_path,
                       struct tally_error *why)
{
    const struct soft_translator *translator = session->translator;
    if (session->target->scope == TALLY_SCOPE_COMMAND) {
        int error;
        if (cache_check_limit(why) < 0)
            return TALLY_E_INVALID;
        cache_folder(session->saved_code_folder, sizeof session->saved_code_folder, "translations",
                     true);
        session->command = translator->command_open(
            &session->thread_session.config, &session->thread_session.sampling, translator_path,
            session->saved_code_folder, session->target->flags & TALLY_SET_PER_THREAD, &error);
        if (!session->command) {
            error_set_errno(why, error,
                            "the soft PMU cannot create the memory that holds the counts");
            return error_negative(why ? why->code : TALLY_E_SYSTEM);
        }
        session->ring = translator->command_ring(session->command);
    } else if (soft_needs_scope(session->target)) {
        session->scope = (struct soft_scope){ .translator = translator,
                                              .target = session->target,
                                              .config = &session->thread_session.config };
        return soft_scope_open(&session->scope, why);
    } else if (session->target->sampling) {
        session->ring = session->thread_session.ring = calloc(1, translator->ring_size);
        if (!session->ring)
            return fail_memory(why);
    }
    return 0;
}

int soft_open(struct session **result, const struct target *target, struct counter *const *counters,
              size_t count, struct tally_error *why)
{
    const struct soft_component *component;
    int status = soft_component_load(&component, why);
    if (status < 0)
        return status;
    struct soft_session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_memory(why);
    session->translator = component->translator;
    session->target = target;
    session->counters = counters;
    session->counter_count = count;
    session->highest = calloc(count, sizeof *session->highest);
    status = session->highest ? write_config(session, component, why) : fail_memory(why);
    if (status == 0)
        status = open_memory(session, component->path, why);
    if (status < 0) {
        soft_close(&session->base, false);
        return status;
    }
    *result = &session->base;
    return 0;
}

int soft_start(struct session *base, void *return_slot, struct tally_error *why)
{
    struct soft_session *session = (struct soft_session *)base;
    if (session->scope.target) {
        int status = soft_scope_start(&session->scope, return_slot, why);
        return status < 0 ? status : soft_attach(base, 0, why);
    }
    if (session->target->pid != gettid())
        return fail(why, TALLY_E_STATE, "a soft PMU set has to be started by the thread it counts");
    if (!soft_objects_refresh(&session->objects))
        return fail_memory(why);
    struct soft_process process = { session->objects.list.items, session->objects.list.count,
                                    soft_rseq_area() };
    int status = soft_failure_error(
        session->translator->start(&session->thread_session, &process, return_slot), why);
    if (status == 0)
        session->started_ns = clock_now_ns();
    return status;
}

int soft_attach(struct session *base, pid_t child, struct tally_error *why)
{
    (void)child;
    (void)why;
    ((struct soft_session *)base)->started_ns = clock_now_ns();
    return 0;
}

int soft_exec(struct session *base, const char *path, char *const *argv, char *const *envp)
{
    const struct soft_session *session = (struct soft_session *)base;
    return session->translator->exec(session->command, path, argv, envp);
}

static uint64_t elapsed(const struct soft_session *session)
{
    return session->earlier_ns + (session->started_ns ? clock_now_ns() - session->started_ns : 0);
}

int soft_stop(struct session *base, struct tally_error *why)
{
    (void)why;
    struct soft_session *session = (struct soft_session *)base;
    session->earlier_ns = elapsed(session);
    session->started_ns = 0;
    /* Children of a command may live on, and count on. */
    if (session->command)
        session->thread_session.failure =
            session->translator->command_read(session->command, &session->thread_session.settled);
    else if (session->scope.target)
        soft_scope_stop(&session->scope);
    else
        session->translator->stop(&session->thread_session);
    enum soft_failure failure = session->thread_session.failure;
    session->lacks_counts = session->thread_session.config.is_exact && failure &&
                            failure != SOFT_NO_FUNCTION && failure != SOFT_NO_VARIABLE;
    return 0;
}

static enum soft_failure read_totals(struct soft_session *session, struct soft_totals *totals)
{
    if (session->command && session->started_ns)
        return session->translator->command_read(session->command, totals);
    if (session->scope.target)
        return soft_scope_read(&session->scope, totals);
    session->translator->read(&session->thread_session, totals);
    return session->thread_session.failure;
}

static void fill_counts(const struct soft_session *session, const struct soft_totals *totals,
                        enum soft_failure failure, struct count *counts)
{
    uint64_t time = elapsed(session);
    for (size_t i = 0; i < session->counter_count; i++) {
        counts[i] = (struct count){ soft_event_value(soft_event_of(session, i), totals), time, time,
                                    soft_failure_text(failure) };
        if (session->counters[i]->refusal.code)
            counts[i] = (struct count){ 0 };
    }
}

int soft_read(struct session *base, struct count *counts, struct tally_error *why)
{
    (void)why;
    struct soft_session *session = (struct soft_session *)base;
    struct soft_totals totals;
    enum soft_failure failure = read_totals(session, &totals);
    fill_counts(session, &totals, failure, counts);
    /* Seen from outside, a running thread's counts can be ahead by a part of one block. */
    for (size_t i = 0; i < session->counter_count; i++) {
        if ((int64_t)(counts[i].value - session->highest[i]) > 0)
            session->highest[i] = counts[i].value;
        counts[i].value = session->highest[i];
    }
    return 0;
}

static bool add_row(struct soft_session *session, const struct soft_thread_row *row,
                    enum soft_failure failure)
{
    struct tally_thread thread = { .pid = row->pid, .tid = row->tid };
    memcpy(thread.comm, row->name, sizeof thread.comm - 1);
    size_t used = session->threads.count * session->counter_count;
    if (!array_reserve(&session->thread_counts, used + session->counter_count) ||
        !array_push(&session->threads, thread))
        return false;
    fill_counts(session, &row->totals, failure, session->thread_counts.items + used);
    return true;
}

static bool add_own_threads(struct soft_session *session)
{
    /* What is in a tree's total and in no row belongs to its other processes. */
    struct soft_thread_row rest = { 0 };
    enum soft_failure failure;
    if (!soft_scope_read_rows(&session->scope, &failure))
        return false;
    bool has_rest = session->target->scope != TALLY_SCOPE_PROCESS && !session->started_ns;
    if (has_rest)
        soft_scope_read(&session->scope, &rest.totals);
    for (size_t i = 0; i < session->scope.rows.count; i++) {
        if (!add_row(session, &session->scope.rows.items[i], failure))
            return false;
        for (size_t which = 0; which < CLASS_COUNT; which++)
            rest.totals.of[which] -= session->scope.rows.items[i].totals.of[which];
    }
    return !has_rest || (int64_t)rest.totals.of[CLASS_INSTRUCTIONS] <= 0 ||
           add_row(session, &rest, failure);
}

static bool add_command_threads(struct soft_session *session)
{
    /* What is in the total and in no row belongs to the threads past the command's last row. */
    struct soft_thread_row rest = { 0 };
    enum soft_failure failure = read_totals(session, &rest.totals);
    struct soft_thread_row row;
    size_t index = 0;
    for (; session->command && session->translator->command_thread(session->command, index, &row);
         index++) {
        if (!row.tid)
            continue;
        if (!add_row(session, &row, failure))
            return false;
        for (size_t i = 0; i < CLASS_COUNT; i++)
            rest.totals.of[i] -= row.totals.of[i];
    }
    if (index == SOFT_MOST_ROWS && (int64_t)rest.totals.of[CLASS_INSTRUCTIONS] > 0 &&
        !add_row(session, &rest, failure))
        return false;
    return true;
}

int soft_read_threads(struct session *base, struct thread_counts *result, struct tally_error *why)
{
    struct soft_session *session = (struct soft_session *)base;
    session->threads.count = 0;
    if (!(session->scope.target ? add_own_threads(session) : add_command_threads(session)))
        return fail_memory(why);
    *result = (struct thread_counts){ session->threads.items, session->thread_counts.items,
                                      session->threads.count };
    return 0;
}

struct soft_run soft_run_of(struct session *base)
{
    struct soft_session *session = (struct soft_session *)base;
    if (!session->command)
        return (struct soft_run){ 0 };
    enum soft_failure failure = read_totals(session, &(struct soft_totals){ 0 });
    return (struct soft_run){ session->translator->command_conditions(session->command),
                              session->thread_session.config.repeatable,
                              failure && failure != SOFT_NO_FUNCTION &&
                                  failure != SOFT_NO_VARIABLE };
}

static bool is_translation(const char *name)
{
    return !name[strspn(name, "0123456789.")];
}

void soft_close(struct session *base, bool inherited)
{
    struct soft_session *session = (struct soft_session *)base;
    if (session->command && !inherited && session->translator->command_has_saved(session->command))
        cache_trim(session->saved_code_folder, cache_limit(USUAL_SAVED_BYTES), is_translation);
    if (session->command)
        session->translator->command_close(session->command, inherited);
    else if (session->thread_session.thread)
        session->translator->stop(&session->thread_session);
    free(session->thread_session.ring);
    thinning_free(&session->thinning);
    free(session->objects.list.items);
    soft_scope_close(&session->scope, inherited);
    free(session->threads.items);
    free(session->thread_counts.items);
    free(session->highest);
    free(session);
}
