/*
 * Registers are programmed only between start and stop. Meanwhile a timer thread reads the counters
 * often enough to notice every wrap, and multiplexes the passes.
 */
#include "backend/registers/session.h"

#include "backend/planned/placement.h"
#include "backend/registers/core.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* At 15 events a cycle and 4 GHz, 40 bits last for 18 seconds. */
#define COLLECT_NS UINT64_C(1000000000)
#define NO_PASS SIZE_MAX

struct registers_session {
    struct session base;
    struct msr_processor processor;
    struct placement_request placement;
    struct taken taken; /* as the plan knows it */
    struct register_plan *plan;
    struct msr_core *cores;
    size_t core_count;
    bool is_running;
    struct ticker *ticker; /* NULL while stopped, and for a device that stands in */

    pthread_mutex_t lock; /* between the ticker and a read */
    size_t turn;          /* the pass whose turn it is */
    size_t loaded;        /* the same, or NO_PASS if someone else had its registers */
    uint64_t since_ns;    /* when the totals were last brought up to date */
    struct count *totals;
    struct tally_error failure; /* the first, to which failed totals point */
};

int registers_cpus(struct cpus *cpus, const struct msr_processor *processor,
                   const struct target *target, struct tally_error *why)
{
    int status = processor_online_cpus(processor, cpus, why);
    struct cpus asked;
    if (status < 0 || !target->cpus || (status = cpus_parse(&asked, target->cpus, why)) < 0)
        return status;
    cpus_intersect(cpus, &asked);
    if (!cpus_count(cpus))
        return fail(why, TALLY_E_INVALID, "none of the CPUs %.100s is online", target->cpus);
    return 0;
}

/* Hyper-threads share their registers, so the first of a core's CPUs stands for it. */
static int open_cores(struct registers_session *session, const struct target *target,
                      struct tally_error *why)
{
    struct cpus cpus;
    int status = registers_cpus(&cpus, &session->processor, target, why);
    if (status < 0)
        return status;
    session->cores = calloc(cpus_count(&cpus), sizeof *session->cores);
    if (!session->cores)
        return fail_memory(why);
    for (int cpu = cpus_next(&cpus, -1); cpu >= 0 && status >= 0; cpu = cpus_next(&cpus, cpu)) {
        struct cpus siblings;
        processor_siblings(&session->processor, &siblings, cpu);
        cpus_intersect(&siblings, &cpus);
        if (cpus_next(&siblings, -1) == cpu)
            status = core_open(&session->cores[session->core_count++], &session->processor, cpu,
                               &cpus, why);
    }
    return status;
}

static int find_taken(const struct registers_session *session, struct taken *taken,
                      struct tally_error *why)
{
    *taken = session->processor.pmu->taken;
    int status = 0;
    for (size_t i = 0; i < session->core_count && status >= 0 && !session->processor.reclaim; i++)
        status = core_find_taken(&session->cores[i], taken, why);
    return status;
}

static bool is_free(const struct pass *pass, const struct taken *taken)
{
    for (size_t i = 0; i < pass->requests.count; i++)
        if (taken->counters & BIT(pass->assignments[i].counter) ||
            taken->resources & pass->assignments[i].candidate->resources)
            return false;
    return true;
}

static void advise(const struct registers_session *session, struct tally_error *refusal)
{
    if (refusal && refusal->code == TALLY_E_CONFLICT &&
        session->taken.counters & ~session->processor.pmu->taken.counters)
        error_append(refusal, ". If the NMI watchdog has them, run: sudo sysctl "
                              "kernel.nmi_watchdog=0. If a killed run left them, set reclaim=1");
}

static void note_shared_events(const struct registers_session *session)
{
    const struct plan_problem *problem = &session->plan->problem;
    bool is_split = false;
    for (size_t i = 0; i < session->core_count; i++)
        is_split |= session->cores[i].is_split;
    for (size_t i = 0; i < problem->items.count && is_split; i++) {
        const struct plan_item *item = &problem->items.items[i];
        if (list_find(item->spec.event->supports, "shared") >= 0)
            session->placement.counters[item->position]->note =
                "counts all that runs on the core, its other hyper-thread included";
    }
}

int registers_open(struct session **opened, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct registers_session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_memory(why);
    pthread_mutex_init(&session->lock, NULL);
    session->loaded = NO_PASS;
    session->totals = calloc(count, sizeof *session->totals);
    int status = session->totals
                     ? processor_open(&session->processor, target->msr, target->settings, why)
                     : fail_memory(why);
    session->placement =
        (struct placement_request){ .pmu = session->processor.pmu,
                                    .taken = &session->taken,
                                    .counters = counters,
                                    .count = count,
                                    .one_pass = target->flags & TALLY_SET_NO_MULTIPLEX };
    if (status >= 0)
        status = open_cores(session, target, why);
    if (status >= 0)
        status = find_taken(session, &session->taken, why);
    if (status >= 0)
        status = place_counters(&session->plan, &session->placement, why);
    if (status < 0) {
        registers_close(&session->base, false);
        return status;
    }
    for (size_t i = 0; i < count; i++)
        advise(session, &counters[i]->refusal);
    note_shared_events(session);
    *opened = &session->base;
    return 0;
}

/* Others may have started counters since the plan was made. */
static int plan_again(struct registers_session *session, struct tally_error *why)
{
    int status = find_taken(session, &session->taken, why);
    bool fits = true;
    for (size_t i = 0; i < session->plan->shown.pass_count; i++)
        fits &= is_free(session->plan->passes[i], &session->taken);
    if (status < 0 || fits)
        return status;

    const struct plan_problem *old = &session->plan->problem;
    struct register_plan *plan = plan_new(old->pmu);
    if (!plan)
        return fail_memory(why);
    plan->problem.taken = session->taken;
    for (size_t i = 0; i < old->items.count && status >= 0; i++)
        status = problem_add_copy(&plan->problem, &old->items.items[i], why);
    if (status >= 0)
        status = plan_solve(plan, why);
    if (status >= 0 && plan->shown.conflict && session->placement.one_pass)
        status = fail(why, TALLY_E_CONFLICT, "multiplexing is off, and %s",
                      plan->shown.conflict->reason);
    if (status < 0)
        advise(session, why);
    plan_free(status < 0 ? plan : session->plan);
    if (status >= 0)
        session->plan = plan;
    return status;
}

/* Moves what the cores have counted into the totals. */
static void account(struct registers_session *session, const struct tally_error *failure)
{
    uint64_t now = device_now_ns();
    if (failure && !session->failure.code)
        session->failure = *failure;
    const struct plan_problem *problem = &session->plan->problem;
    for (size_t i = 0; i < problem->items.count; i++) {
        const struct plan_item *item = &problem->items.items[i];
        struct count *total = &session->totals[item->position];
        total->enabled_ns += now - session->since_ns;
        if (item->pass != session->loaded)
            continue;
        total->running_ns += now - session->since_ns;
        int counter = session->plan->passes[item->pass]->assignments[item->index_in_pass].counter;
        for (size_t core = 0; core < session->core_count; core++)
            total->value += session->cores[core].counted[counter];
        if (failure)
            total->failure = session->failure.message;
    }
    for (size_t core = 0; core < session->core_count; core++)
        memset(session->cores[core].counted, 0, sizeof session->cores[core].counted);
    session->since_ns = now;
}

static void collect(struct registers_session *session, bool unload)
{
    struct tally_error failure;
    bool failed = false;
    for (struct msr_core *core = session->cores; core < session->cores + session->core_count;
         core++) {
        failed |= core_collect(core, failed ? NULL : &failure) < 0;
        if (unload)
            failed |= core_load(core, NULL, failed ? NULL : &failure) < 0;
    }
    account(session, failed ? &failure : NULL);
    if (unload)
        session->loaded = NO_PASS;
}

static int load_turn(struct registers_session *session, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; i < session->core_count && status >= 0; i++)
        status = core_load(&session->cores[i], session->plan->passes[session->turn], why);
    if (status < 0)
        collect(session, true);
    else
        session->loaded = session->turn;
    return status;
}

/* A pass is skipped if someone else has taken its registers. Its running time shows that. */
static void tick(void *context)
{
    struct registers_session *session = context;
    size_t passes = session->plan->shown.pass_count;
    pthread_mutex_lock(&session->lock);
    collect(session, passes > 1);
    if (passes > 1) {
        session->turn = (session->turn + 1) % passes;
        struct taken taken;
        bool may_load = find_taken(session, &taken, NULL) >= 0 &&
                        is_free(session->plan->passes[session->turn], &taken);
        account(session, NULL);
        if (may_load)
            load_turn(session, NULL);
    }
    pthread_mutex_unlock(&session->lock);
}

static void reopen_cores(struct registers_session *session)
{
    for (size_t i = 0; i < session->core_count; i++)
        core_reopen(&session->cores[i]);
}

int registers_start(struct session *base, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    struct registers_session *session = (struct registers_session *)base;
    reopen_cores(session);
    /* A stop without the device has left the registers running. */
    for (struct msr_core *core = session->cores; core < session->cores + session->core_count;
         core++) {
        core_load(core, NULL, NULL);
        memset(core->counted, 0, sizeof core->counted);
    }
    int status = plan_again(session, why);
    if (status < 0)
        return status;
    size_t passes = session->plan->shown.pass_count;
    session->turn %= passes;
    /* The ticker is made first, so that making it is not counted. */
    pthread_mutex_lock(&session->lock);
    session->is_running = true;
    errno =
        session->processor.device
            ? 0
            : -ticker_start(&session->ticker, passes > 1 ? session->processor.turn_ns : COLLECT_NS,
                            tick, session);
    status = errno ? fail_errno(why, "cannot start the thread that collects the counters") : 0;
    session->since_ns = device_now_ns();
    if (status >= 0)
        status = load_turn(session, why);
    pthread_mutex_unlock(&session->lock);
    if (status < 0)
        registers_stop(base, NULL);
    return status;
}

int registers_stop(struct session *base, struct tally_error *why)
{
    (void)why;
    struct registers_session *session = (struct registers_session *)base;
    if (!session->is_running)
        return 0;
    if (session->ticker)
        ticker_stop(session->ticker, false);
    session->ticker = NULL;
    session->is_running = false;
    reopen_cores(session);
    collect(session, true);
    return 0;
}

int registers_read(struct session *base, struct count *counts, struct tally_error *why)
{
    (void)why;
    struct registers_session *session = (struct registers_session *)base;
    pthread_mutex_lock(&session->lock);
    if (session->is_running) {
        reopen_cores(session);
        collect(session, false);
    }
    memcpy(counts, session->totals, session->placement.count * sizeof *counts);
    pthread_mutex_unlock(&session->lock);
    return 0;
}

int registers_interrupt(struct session *base, struct tally_error *why)
{
    const struct registers_session *session = (struct registers_session *)base;
    const struct pass *pass = session->plan->passes[session->turn];
    int overflowed = 0;
    for (size_t i = 0; i < pass->requests.count; i++) {
        int counter = pass->assignments[i].counter;
        int status = pass->specs[i].period ? core_rearm(session->cores, counter, why) : 0;
        if (status < 0)
            return status;
        overflowed |= status << counter;
    }
    return overflowed;
}

void registers_close(struct session *base, bool inherited)
{
    struct registers_session *session = (struct registers_session *)base;
    if (!inherited)
        registers_stop(base, NULL);
    else if (session->ticker)
        ticker_stop(session->ticker, true);
    for (size_t i = 0; i < session->core_count; i++)
        core_close(&session->cores[i]);
    free(session->cores);
    free(session->totals);
    plan_free(session->plan);
    tally_pmu_close(session->processor.pmu);
    free(session);
}
