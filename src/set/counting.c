/* Start, stop and the reads. Counters are never reset: the set subtracts, which saves a call. */
#include "set/set.h"

#include "backend/uncounted.h"

#include <stdlib.h>

/* An overflow callback may read the set too, so it is kept out meanwhile. */
static void hold(struct tally_set *set)
{
    if (set->armed)
        callbacks_hold(set);
}

static int release(struct tally_set *set, int result)
{
    if (set->armed)
        callbacks_release(set);
    return result;
}

static void show_difference(struct slot *slot)
{
    slot->shown = count_since(&slot->last, &slot->base);
}

/* In the order of stopping, so that no part counts the reading of those that started earlier. */
static int refresh(struct tally_set *set, struct tally_error *why)
{
    static const char unread[] = "its counter could not be read, as happens when the program "
                                 "closes tally's file descriptors";
    int result = 0;
    for (size_t at = set->part_count; at--;) {
        const struct part *part = &set->parts[at];
        int status = part->backend->read(part->session, part->counts, result ? NULL : why);
        result = result ? result : status;
        for (size_t i = 0; i < part->count; i++) {
            if (status < 0)
                part->slots[i]->last.failure = unread;
            else
                part->slots[i]->last = part->counts[i];
            show_difference(part->slots[i]);
        }
    }
    return result;
}

/* Makes the last read the new zero. `shown` stays, for the metrics of that read. */
static void zero_at_last_read(struct tally_set *set)
{
    for (size_t i = 0; i < set->slots.count; i++)
        set->slots.items[i]->base = set->slots.items[i]->last;
    set_zero_threads(set);
}

static void show_all(const struct tally_set *set)
{
    for (size_t i = 0; i < set->slots.count; i++)
        show_difference(set->slots.items[i]);
}

int set_restart_counts(struct tally_set *set, struct tally_error *why)
{
    int status = set->running ? refresh(set, why) : 0;
    if (status == 0 && set->resolver.target.flags & TALLY_SET_PER_THREAD)
        status = set_refresh_threads(set, why);
    if (status < 0)
        return status;
    zero_at_last_read(set);
    if (set->armed && !set->running)
        set_rewind_periods(set);
    for (size_t i = 0; i < set->slots.count; i++) {
        free(set->slots.items[i]->failure);
        set->slots.items[i]->failure = NULL;
    }
    show_all(set);
    return 0;
}

void set_mark_running(struct tally_set *set)
{
    bool direct = set->is_direct && !set->armed;
    for (size_t i = 0; i < set->slots.count; i++) {
        struct slot *slot = set->slots.items[i];
        slot->has_run = true;
        /* What was carried over from an earlier session may need scaling. */
        direct = direct && !slot->failure && slot->base.enabled_ns == slot->base.running_ns;
    }
    set->running = true;
    set->mark->direct = direct ? set->parts->session : NULL;
}

static int stop_parts(struct tally_set *set, size_t count, struct tally_error *why)
{
    int result = 0;
    while (count--) {
        int status =
            set->parts[count].backend->stop(set->parts[count].session, result ? NULL : why);
        result = result ? result : status;
    }
    if (set->armed)
        callbacks_switch(set, false);
    set->running = false;
    set->mark->direct = NULL;
    return result;
}

int set_start_parts(struct tally_set *set, void *return_slot, struct tally_error *why)
{
    set_mark_running(set);
    if (set->armed)
        callbacks_switch(set, true);
    for (size_t i = 0; i < set->part_count; i++) {
        int status = set->parts[i].backend->start(set->parts[i].session, return_slot, why);
        if (status < 0) {
            stop_parts(set, i, NULL);
            set_forget_run(set);
            return status;
        }
    }
    return 0;
}

void set_forget_run(struct tally_set *set)
{
    refresh(set, NULL);
    for (size_t i = 0; i < set->slots.count; i++)
        set->slots.items[i]->has_run = false;
}

static int begin(struct tally_set *set, bool from_zero, void *return_slot, struct tally_error *why)
{
    int status = set_check(set, SET_STOPPED, why);
    if (status == 0 && set->resolver.target.scope == TALLY_SCOPE_COMMAND)
        status = fail(why, TALLY_E_STATE, "a set for a command starts with tally_set_launch");
    if (status == 0 && !set->is_open)
        status = set_reopen(set, why);
    if (status == 0 && from_zero)
        status = set_restart_counts(set, why);
    return status < 0 ? status : set_start_parts(set, return_slot, why);
}

/* Flattened, as is stop: each return after a system call is mispredicted. */
__attribute__((noinline, flatten)) int tally_set_start(struct tally_set *set,
                                                       struct tally_error *why)
{
    return begin(set, true, RETURN_SLOT(), why);
}

__attribute__((noinline)) int tally_set_resume(struct tally_set *set, struct tally_error *why)
{
    return begin(set, false, RETURN_SLOT(), why);
}

__attribute__((flatten)) int tally_set_stop(struct tally_set *set, struct tally_error *why)
{
    int status = set_check(set, SET_RUNNING, why);
    if (status < 0)
        return status;
    status = stop_parts(set, set->part_count, why);
    int read_status = refresh(set, status < 0 ? NULL : why);
    return status < 0 ? status : read_status;
}

int tally_set_reset(struct tally_set *set, struct tally_error *why)
{
    hold(set);
    int status = set_check(set, SET_ANY_STATE, why);
    return release(set, status < 0 ? status : set_restart_counts(set, why));
}

int set_check_capacity(size_t capacity, size_t needed, struct tally_error *why)
{
    if (capacity >= needed)
        return 0;
    return fail(why, TALLY_E_INVALID, "the set has %zu values, and there is room for %zu", needed,
                capacity);
}

int set_write_readings(const struct tally_set *set, struct tally_reading *readings)
{
    for (size_t i = 0; i < set->events.count; i++)
        node_evaluate(set->events.items[i], &readings[i]);
    return (int)set->events.count;
}

/* A stopped set was read when it stopped. But the processes that outlive a command hand over their
 * counts with their exact profiles, and those are taken afterwards. */
static int update(struct tally_set *set, struct tally_error *why)
{
    int status = set_check(set, SET_ANY_STATE, why);
    if (status < 0)
        return status;
    const struct tally_sampling_opts *sampling = set->resolver.target.sampling;
    if (set->running || (set->is_open && sampling && sampling->flags & TALLY_SAMPLING_EXACT))
        return refresh(set, why);
    show_all(set);
    return 0;
}

int tally_set_read(struct tally_set *set, struct tally_reading *readings, size_t capacity,
                   struct tally_error *why)
{
    hold(set);
    int status = set_check_capacity(capacity, set->events.count, why);
    if (status == 0)
        status = update(set, why);
    return release(set, status < 0 ? status : set_write_readings(set, readings));
}

int tally_set_read_interval(struct tally_set *set, struct tally_reading *readings, size_t capacity,
                            struct tally_error *why)
{
    hold(set);
    int count = tally_set_read(set, readings, capacity, why);
    if (count >= 0)
        zero_at_last_read(set);
    return release(set, count);
}

int tally_set_metrics(struct tally_set *set, struct tally_metric *metrics, size_t capacity,
                      struct tally_error *why)
{
    int status = set_check_capacity(capacity, set->metrics.count, why);
    if (status == 0)
        status = set_check(set, SET_ANY_STATE, why);
    if (status < 0)
        return status;
    for (size_t i = 0; i < set->metrics.count; i++) {
        struct tally_reading reading;
        node_evaluate(set->metrics.items[i], &reading);
        metrics[i] = (struct tally_metric){ reading.name, reading.value, reading.unit,
                                            reading.reason, reading.quality };
    }
    return (int)set->metrics.count;
}

/* The times stay those of the last full read: a peek works only while no time has been missed. */
static bool peek_parts(const struct tally_set *set)
{
    for (size_t at = set->part_count; at--;) {
        const struct part *part = &set->parts[at];
        if (!part->session->peek || !part->session->peek(part->session, part->values))
            return false;
        for (size_t i = 0; i < part->count; i++) {
            struct slot *slot = part->slots[i];
            if (slot->base.enabled_ns != slot->base.running_ns)
                return false;
            show_difference(slot);
            slot->shown.value = part->values[i] - slot->base.value;
        }
    }
    return true;
}

static int64_t whole_count(const struct node *node, enum tally_quality *worst)
{
    struct tally_reading reading;
    node_evaluate(node, &reading);
    if (reading.quality > *worst)
        *worst = reading.quality;
    if (reading.quality == TALLY_QUALITY_NONE)
        return TALLY_NO_COUNT;
    if (reading.has_raw && reading.value == (double)reading.raw)
        return (int64_t)reading.raw;
    if (reading.value >= 0x1p63 || reading.value <= -0x1p63)
        return reading.value < 0 ? -INT64_MAX : INT64_MAX;
    return (int64_t)(reading.value + (reading.value < 0 ? -0.5 : 0.5));
}

static __attribute__((noinline)) int read_any_counts(struct tally_set *set, int64_t *counts,
                                                     struct tally_error *why)
{
    hold(set);
    int status = set->running && set->mark->is_owner && peek_parts(set) ? 0 : update(set, why);
    enum tally_quality worst = TALLY_QUALITY_EXACT;
    for (size_t i = 0; status == 0 && i < set->events.count; i++)
        counts[i] = whole_count(set->events.items[i], &worst);
    return release(set, status < 0 ? status : (int)worst);
}

int tally_set_read_counts(struct tally_set *set, int64_t *counts, struct tally_error *why)
{
    struct session *session = set->mark->direct;
    uint64_t *values = (uint64_t *)counts;
    if (!session || !session->peek || !session->peek(session, values))
        return read_any_counts(set, counts, why);
    struct slot *const *slots = set->parts->slots;
    for (size_t i = set->parts->count; i--;)
        values[i] -= slots[i]->base.value;
    return TALLY_QUALITY_EXACT;
}

int tally_set_accumulate(struct tally_set *set, int64_t *totals, struct tally_error *why)
{
    hold(set);
    int status = update(set, why);
    if (status < 0)
        return release(set, status);
    enum tally_quality worst = TALLY_QUALITY_EXACT;
    for (size_t i = 0; i < set->events.count; i++) {
        int64_t count = whole_count(set->events.items[i], &worst);
        /* A total with a gap in it is no count either. */
        if (count == TALLY_NO_COUNT || totals[i] == TALLY_NO_COUNT ||
            __builtin_add_overflow(totals[i], count, &totals[i])) {
            totals[i] = TALLY_NO_COUNT;
            worst = TALLY_QUALITY_NONE;
        }
    }
    zero_at_last_read(set);
    return release(set, (int)worst);
}

STARTS_TRANSLATION(tally_set_start);
STARTS_TRANSLATION(tally_set_resume);
UNCOUNTED(tally_set_stop);
UNCOUNTED(tally_set_reset);
UNCOUNTED(tally_set_read);
UNCOUNTED(tally_set_read_interval);
UNCOUNTED(tally_set_read_counts);
UNCOUNTED(tally_set_accumulate);
UNCOUNTED(tally_set_metrics);
