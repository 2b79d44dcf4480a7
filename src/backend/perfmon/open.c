/* From a set's counters to a plan, and from its first pass to a context. */
#include "backend/perfmon/perfmon.h"
#include "backend/perfmon/session.h"
#include "backend/planned/placement.h"
#include "plan/itanium/itanium.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_BUFFER = 32768 /* within the smallest common limit on locked memory */
};

int perfmon_open_pmu(struct tally_pmu **pmu, const struct target *target, struct tally_error *why)
{
    return pmu_open_shared(pmu, perfmon_model(target), target->settings, NULL, why);
}

static const struct itanium_event *item_traits(const struct perfmon_session *self,
                                               const struct plan_item *item)
{
    return traits_of(self->pmu, item->spec.event);
}

/* The modes of the recording units in the first pass, which the decoder of the buffer needs. */
static uint64_t record_flags(const struct perfmon_session *self)
{
    const struct itanium *ia64 = self->pmu->family_data;
    const struct plan_problem *problem = &self->plan->problem;
    struct ear_setup ears[EAR_COUNT] = { ia64->settings.ears[UNIT_DEAR],
                                         ia64->settings.ears[UNIT_IEAR] };
    for (size_t i = 0; i < problem->items.count; i++) {
        const struct itanium_event *traits = item_traits(self, &problem->items.items[i]);
        if (traits->capture.on && !problem->items.items[i].pass)
            ears[traits->unit] = traits->capture;
    }
    bool no_targets = field_get(ia64->units[UNIT_BTB]->layout, "ds", ia64->settings.btb_filter);
    return (ears[UNIT_DEAR].mode == EAR_TLB ? TALLY_PERFMON_DEAR_TLB : 0U) |
           (ears[UNIT_DEAR].mode == EAR_ALAT ? TALLY_PERFMON_DEAR_ALAT : 0U) |
           (ears[UNIT_IEAR].mode == EAR_TLB ? TALLY_PERFMON_IEAR_TLB : 0U) |
           (no_targets ? TALLY_PERFMON_NO_TARGETS : 0U) |
           (ia64->settings.ipear ? TALLY_PERFMON_IPEAR : 0U);
}

/* An EAR's record is sampled only with the event that counts it. A branch trace that the settings
 * ask for is sampled with every event. */
static uint64_t sampled_pmds(const struct perfmon_session *self, const struct plan_item *item)
{
    const struct itanium *ia64 = self->pmu->family_data;
    enum unit unit = item_traits(self, item)->unit;
    uint64_t pmds = unit == UNIT_NONE ? 0 : ia64->records[unit];
    if (ia64->settings.btb || ia64->settings.ipear)
        pmds |= ia64->records[UNIT_BTB];
    return pmds & self->context.pass->pmds;
}

static uint64_t period_of(const struct perfmon_session *self, const struct counter *counter,
                          const struct plan_item *item)
{
    if (counter->trigger || !self->target->sampling)
        return counter->trigger ? counter->trigger->period : 0;
    uint64_t events = item->spec.period ? item->spec.period : self->target->sampling->period;
    return events ? (events - 1) / (uint64_t)counter->scale + 1 : 0;
}

/* Equal events share a hardware counter, which has one period. */
static void arm(struct perfmon_session *self, struct counter *counter, const struct plan_item *item)
{
    int number = self->places[item->position].number;
    struct perfmon_counter *hardware = &self->context.counters[number];
    uint64_t period = period_of(self, counter, item);
    if (!period)
        return;
    if (hardware->period && (hardware->period != period || !counter->trigger)) {
        error_set(&counter->refusal, TALLY_E_UNSUPPORTED,
                  "the same event is in the set already, and its counter has one period");
        self->places[item->position].number = 0;
        return;
    }
    hardware->period = period;
    hardware->first = -period;
    self->context.layout.counters[number].pmds = sampled_pmds(self, item) | BIT(number);
    self->context.layout.counters[number].scale = (uint32_t)counter->scale;
    self->context.layout.counters[number].event = (uint32_t)item->position;
    if (counter->trigger) {
        self->trigger_bits[number] |= counter->trigger->bit;
        self->sink = counter->trigger->sink;
        self->listener.signal = counter->trigger->signal;
    }
}

static struct tally_slack slack_of(const struct tally_range_cover *cover)
{
    return cover ? (struct tally_slack){ cover->slack_before, cover->slack_after }
                 : (struct tally_slack){ 0 };
}

static void assign_counters(struct perfmon_session *self, struct counter *const *counters)
{
    struct plan_problem *problem = &self->plan->problem;
    const struct tally_conflict *conflict = self->plan->shown.conflict;
    const struct pass *pass = self->plan->passes[0];
    self->context.device = self->target->perfmon;
    self->context.pass = &pass->shown;
    self->context.layout = (struct perfmon_layout){ itanium_records_of(self->pmu->model->name),
                                                    .flags = record_flags(self) };
    const char *waiting =
        conflict ? arena_printf(&problem->arena,
                                "it needs a pass of its own, since perfmon cannot multiplex: %s",
                                conflict->reason)
                 : NULL;
    for (size_t i = 0; i < problem->items.count; i++) {
        const struct plan_item *item = &problem->items.items[i];
        struct counter_place *place = &self->places[item->position];
        counters[item->position]->irange_slack = slack_of(pass->shown.irange);
        counters[item->position]->drange_slack = slack_of(pass->shown.drange);
        if (item->pass) {
            place->failure = waiting;
        } else if (pass->shown.irange &&
                   itanium_misses_range(item_traits(self, item), pass->shown.irange)) {
            place->failure = "its IBR pair holds no part of the range; the other tagged events "
                             "count all of it";
        } else {
            place->number = pass->assignments[item->index_in_pass].counter;
            self->context.used |= BIT32(place->number);
            arm(self, counters[item->position], item);
        }
    }
}

/* The smallest buffer is full after one entry, so that each overflow sends its signal at once. */
static size_t buffer_size(const struct perfmon_session *self, struct counter *const *counters)
{
    const struct tally_sampling_opts *sampling = self->target->sampling;
    if (sampling && sampling->buffer_size)
        return PERFMON_SMALLEST_BUFFER + sampling->buffer_size;
    for (size_t i = 0; i < self->count; i++)
        if (counters[i]->trigger && !counters[i]->trigger->may_wait)
            return PERFMON_SMALLEST_BUFFER;
    return sampling || self->sink ? USUAL_BUFFER : 0;
}

static int listen_for_overflows(struct perfmon_session *self, struct tally_error *why)
{
    self->listener.thread = self->target->pid;
    self->listener.handle = perfmon_hear;
    int status = listener_add(&self->listener, why);
    if (status < 0)
        return status;
    errno = -owned_fd_send_signals(&self->context.fd, self->listener.signal, self->listener.thread);
    int fd = owned_fd_get(&self->context.fd);
    if (errno || fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) < 0)
        return fail_errno(why, "cannot have perfmon send a signal at each overflow");
    return 0;
}

/* Left out of the probe, since a listing probes for the whole system. */
static void refuse_other_scopes(const struct target *target, struct counter *const *counters,
                                size_t count)
{
    bool is_own = target->scope == TALLY_SCOPE_THREAD && target->pid == gettid() &&
                  !(target->flags & TALLY_SET_INHERIT);
    for (size_t i = 0; i < count && !is_own; i++)
        error_set(&counters[i]->refusal, TALLY_E_UNSUPPORTED,
                  "on an Itanium a set counts only the thread that opens it, so the program must "
                  "open one in each of its threads");
}

static int set_up(struct perfmon_session *self, struct counter *const *counters,
                  struct tally_error *why)
{
    const struct target *target = self->target;
    refuse_other_scopes(target, counters, self->count);
    int status = perfmon_open_pmu(&self->pmu, target, why);
    const struct placement_request placement = {
        .pmu = self->pmu,
        .counters = counters,
        .count = self->count,
        .one_pass = target->flags & TALLY_SET_NO_MULTIPLEX || target->sampling,
    };
    if (status == 0)
        status = place_counters(&self->plan, &placement, why);
    if (status < 0)
        return status;
    struct arena *arena = &self->plan->problem.arena;
    self->places = arena_alloc(arena, self->count, sizeof *self->places);
    if (self->places)
        assign_counters(self, counters);
    if (arena->exhausted)
        return fail_memory(why);
    if (!self->context.used)
        return 0;
    status = context_create(&self->context, buffer_size(self, counters), why);
    return status == 0 && self->sink ? listen_for_overflows(self, why) : status;
}

int perfmon_open(struct session **session, const struct target *target,
                 struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct perfmon_session *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory(why);
    self->target = target;
    self->count = count;

    int status = set_up(self, counters, why);
    if (status < 0)
        perfmon_close(&self->session, false);
    else
        *session = &self->session;
    return status;
}

void perfmon_close(struct session *session, bool inherited)
{
    struct perfmon_session *self = (struct perfmon_session *)session;
    listener_remove(&self->listener, inherited);
    owned_fd_close(&self->context.fd);
    plan_free(self->plan);
    tally_pmu_close(self->pmu);
    free(self);
}
