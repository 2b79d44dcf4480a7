#include "backend/soft/scope.h"

#include "backend/kernel/scheduling/places.h"
#include "backend/soft/component.h"
#include "backend/soft/failures.h"
#include "base/error.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_NAP_NS = 20000,
    LONGEST_NAP_NS = 10000000,
    PATIENCE_SECONDS = 5,
};

bool soft_needs_scope(const struct target *target)
{
    return target->scope == TALLY_SCOPE_PROCESS || target->scope == TALLY_SCOPE_TREE ||
           (target->scope == TALLY_SCOPE_THREAD &&
            (target->pid != gettid() || target->flags & TALLY_SET_INHERIT));
}

static bool is_in_this_process(pid_t tid)
{
    return syscall(SYS_tgkill, getpid(), tid, 0) == 0;
}

static bool has_own_proc(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

int soft_scope_check(const struct target *target, struct tally_error *why)
{
    const struct soft_component *component;
    if (target->scope >= TALLY_SCOPE_SYSTEM)
        return fail(why, TALLY_E_UNSUPPORTED, "it counts programs, and not a CPU or a cgroup");
    if (!soft_needs_scope(target))
        return 0;
    int status = soft_component_load(&component, why);
    if (status == 0 && !is_in_this_process(target->pid) &&
        !component->translator->scope_can_reach(target->pid))
        return soft_failure_error(SOFT_NOT_IN_COMMAND, why);
    if (status == 0 && target->cpus)
        return fail(why, TALLY_E_UNSUPPORTED, "it does not know which CPU a thread runs on");
    if (status == 0 && !has_own_proc())
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it finds threads in /proc; mount that for this PID namespace");
    if (status == 0 && target->sampling)
        return fail(why, TALLY_E_UNSUPPORTED, "it samples a command, or the thread of the set");
    return status;
}

/* Returns the worst answer, which is SOFT_NO_ANSWER while some threads are yet to come. */
static enum soft_failure add_threads(const struct soft_scope *scope)
{
    struct target whom = { .scope = scope->target->scope, .pid = scope->target->pid };
    struct places places;
    enum soft_failure worst =
        places_find(&places, &whom, 0, false, NULL) < 0 ? SOFT_NO_MAPS : SOFT_OK;
    for (size_t i = 0; i < places.threads.count; i++) {
        pid_t tid = places.threads.items[i].tid;
        enum soft_failure answer = scope->translator->scope_add(scope->id, tid);
        worst = answer && (!worst || worst == SOFT_NO_ANSWER) ? answer : worst;
    }
    places_free(&places);
    return worst;
}

/* A thread that has not come yet may start another, so the last look follows a complete one. */
static enum soft_failure gather(const struct soft_scope *scope)
{
    uint64_t waited_ns = 0;
    long nap_ns = FIRST_NAP_NS;
    for (int complete = 0; complete < 2;) {
        enum soft_failure failure = add_threads(scope);
        if (failure && (failure != SOFT_NO_ANSWER || waited_ns / 1000000000 >= PATIENCE_SECONDS))
            return failure;
        complete = failure ? 0 : complete + 1;
        if (!failure)
            continue;
        nanosleep(&(struct timespec){ .tv_nsec = nap_ns }, NULL);
        waited_ns += (uint64_t)nap_ns;
        nap_ns = nap_ns < LONGEST_NAP_NS ? 2 * nap_ns : nap_ns;
    }
    return SOFT_OK;
}

static bool wants_rows(const struct target *target)
{
    return target->flags & TALLY_SET_PER_THREAD && target->scope != TALLY_SCOPE_THREAD;
}

static int create(struct soft_scope *scope, void *return_slot, struct tally_error *why)
{
    const struct target *target = scope->target;
    const struct soft_component *component;
    int status = soft_component_load(&component, why);
    if (status < 0 || !soft_objects_refresh(&scope->objects))
        return status < 0 ? status : fail_memory(why);
    bool is_thread = target->scope == TALLY_SCOPE_THREAD;
    bool is_here = is_in_this_process(target->pid);
    bool into_children = target->scope == TALLY_SCOPE_TREE || target->flags & TALLY_SET_INHERIT;
    struct soft_process process = { scope->objects.list.items, scope->objects.list.count,
                                    soft_rseq_area() };
    struct soft_scope_request request = {
        .config = scope->config,
        .objects = &process,
        .translator_path = component->path,
        .flags = (into_children ? SOFT_INTO_CHILDREN : 0U) |
                 (into_children || !is_thread ? SOFT_INTO_THREADS : 0U) |
                 (wants_rows(target) ? SOFT_WITH_ROWS : 0U),
        .pid = is_thread ? 0
               : is_here ? getpid()
                         : target->pid,
        .tid = is_thread ? target->pid : 0,
        .return_slot = is_here && (!is_thread || target->pid == gettid()) ? return_slot : NULL,
    };
    enum soft_failure failure = scope->translator->scope_open(&request, &scope->id);
    failure = failure ? failure : gather(scope);
    if (failure && scope->id) {
        scope->translator->scope_close(scope->id);
        scope->id = 0;
    }
    return soft_failure_error(failure, why);
}

__attribute__((noinline)) int soft_scope_open(struct soft_scope *scope, struct tally_error *why)
{
    const struct target *target = scope->target;
    if (scope->config->sampled)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "on the soft PMU an event overflows only in a set that counts its own thread");
    if (target->flags & TALLY_SET_PER_THREAD && !is_in_this_process(target->pid))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the soft PMU tells apart the threads of this process or of a command only");
    bool has_descendants = target->scope == TALLY_SCOPE_TREE || target->flags & TALLY_SET_INHERIT;
    return has_descendants || !is_in_this_process(target->pid) ? create(scope, RETURN_SLOT(), why)
                                                               : 0;
}

static void add(struct soft_totals *sum, const struct soft_totals *term, int sign)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        sum->of[i] += (uint64_t)(int64_t)sign * term->of[i];
}

static bool has_rows(const struct soft_scope *scope)
{
    return wants_rows(scope->target) && scope->id;
}

/* The translator's rows count on for ever; a session's own are those plus an offset. */
static bool fetch_rows(struct soft_scope *scope, enum soft_failure *failure)
{
    size_t count = 0;
    do {
        if (!array_reserve(&scope->rows, count))
            return false;
        *failure = scope->translator->read_threads(scope->id, scope->rows.items,
                                                   scope->rows.capacity, &count);
    } while (count > scope->rows.capacity);
    scope->rows.count = count;
    while (scope->row_offsets.count < count)
        if (!array_push(&scope->row_offsets, (struct soft_totals){ 0 }))
            return false;
    return true;
}

/* Adds the present totals to the offsets at a stop, and subtracts them at a start. */
static void turn(struct soft_scope *scope, int sign)
{
    struct soft_totals totals;
    enum soft_failure failure = scope->translator->scope_read(scope->id, &totals, sign > 0);
    add(&scope->settled, &totals, sign);
    scope->is_running = sign < 0;
    scope->failure = scope->failure ? scope->failure : failure;
    if (has_rows(scope) && !fetch_rows(scope, &failure))
        scope->failure = SOFT_NO_MEMORY;
    for (size_t i = 0; i < scope->rows.count && i < scope->row_offsets.count; i++)
        add(&scope->row_offsets.items[i], &scope->rows.items[i].totals, sign);
}

int soft_scope_start(struct soft_scope *scope, void *return_slot, struct tally_error *why)
{
    int status = scope->id ? 0 : create(scope, return_slot, why);
    if (status == 0)
        turn(scope, -1);
    return status;
}

void soft_scope_stop(struct soft_scope *scope)
{
    turn(scope, 1);
}

enum soft_failure soft_scope_read(struct soft_scope *scope, struct soft_totals *totals)
{
    *totals = (struct soft_totals){ 0 };
    enum soft_failure failure =
        scope->is_running ? scope->translator->scope_read(scope->id, totals, false) : SOFT_OK;
    add(totals, &scope->settled, 1);
    return scope->failure ? scope->failure : failure;
}

bool soft_scope_read_rows(struct soft_scope *scope, enum soft_failure *failure)
{
    *failure = scope->failure;
    if (!has_rows(scope))
        return true;
    size_t at_stop = scope->row_offsets.count;
    if (!fetch_rows(scope, failure))
        return false;
    if (!*failure)
        *failure = scope->is_running && !scope->failure
                       ? scope->translator->scope_read(scope->id, NULL, false)
                       : scope->failure;
    if (!scope->is_running)
        scope->rows.count = scope->row_offsets.count = at_stop;
    for (size_t i = 0; i < scope->rows.count; i++) {
        if (!scope->is_running)
            scope->rows.items[i].totals = (struct soft_totals){ 0 };
        add(&scope->rows.items[i].totals, &scope->row_offsets.items[i], 1);
    }
    return true;
}

void soft_scope_close(struct soft_scope *scope, bool inherited)
{
    if (scope->id && !inherited)
        scope->translator->scope_close(scope->id);
    free(scope->objects.list.items);
    free(scope->rows.items);
    free(scope->row_offsets.items);
}
