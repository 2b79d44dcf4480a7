/* Start, stop and the reads. Whatever lies between tally's start and stop is counted: keep it
 * short. */
#include "papi/sets/eventset.h"

#include <string.h>

/* What a program sees for an event without a count. No counter can give it. */
enum {
    NO_COUNT = -1
};

_Static_assert(sizeof(long long) == sizeof(int64_t), "tally writes into the program's array");

static void zero_values(struct eventset *set)
{
    memset(set->values, 0, set->members.count * sizeof *set->values);
    set->reads_plainly = set->is_running;
    set->has_gaps = false;
}

static bool counts_its_starter(const struct eventset *set)
{
    return !set->is_internal && !set->options.attached && set->options.cpu < 0;
}

int PAPI_start(int handle)
{
    struct eventset *set;
    int status = eventset_find_stopped(handle, &set);
    if (status < 0)
        return status;
    struct papi_thread *self = thread_self();
    if (!set->has_component)
        return failed(PAPI_ENOCMP);
    if (!self)
        return failed(PAPI_ENOMEM);
    if (self->running && counts_its_starter(set))
        return failed(PAPI_EISRUN);
    if ((!set->counters || set->opened_by != self->tid) && (status = eventset_apply(set)) < 0)
        return status;
    if (!set->is_announced)
        say_how_counted(set->counters);

    set->is_announced = set->is_running = true;
    zero_values(set);
    if (counts_its_starter(set)) {
        set->runner = self;
        self->running = set;
    }
    struct tally_error why;
    if (tally_set_start(set->counters, &why) == 0)
        return PAPI_OK;
    eventset_mark_stopped(set);
    return refused(&why);
}

/* Adds what was written to tally's counts, and marks the missing ones. `to` may be set->values. */
static int add_written_values(const struct eventset *set, const int64_t *counts, long long *to)
{
    int status = PAPI_OK;
    for (size_t i = 0; i < set->members.count; i++) {
        if (counts[i] == TALLY_NO_COUNT) {
            say_never_ran(set->counters, i);
            status = failed(PAPI_ECLOST);
        }
        to[i] = counts[i] == TALLY_NO_COUNT ? NO_COUNT : counts[i] + set->values[i];
    }
    return status;
}

static __attribute__((noinline)) int finish_stop(struct eventset *set, long long *values)
{
    int64_t counts[MOST_EVENTS_IN_SET];
    struct tally_error why;
    if (tally_set_read_counts(set->counters, counts, &why) < 0)
        return refused(&why);
    int status = add_written_values(set, counts, set->values);
    set->has_gaps = status < 0;
    if (values)
        memcpy(values, set->values, set->members.count * sizeof *values);
    return status;
}

int PAPI_stop(int handle, long long *values)
{
    struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    if (!set->is_running)
        return failed(set->has_component ? PAPI_ENOTRUN : PAPI_ENOCMP);
    struct tally_error why;
    int status = tally_set_stop(set->counters, &why);
    eventset_mark_stopped(set);
    return status < 0 ? refused(&why) : finish_stop(set, values);
}

static int check_access(const struct eventset *set, const long long *values)
{
    if (!set)
        return failed(PAPI_ENOEVST);
    if (!set->has_component)
        return failed(PAPI_ENOCMP);
    return values ? PAPI_OK : failed(PAPI_EINVAL);
}

static __attribute__((noinline)) int read_slowly(const struct eventset *set, long long *values)
{
    int status = check_access(set, values);
    if (status < 0)
        return status;
    if (!set->is_running) {
        memcpy(values, set->values, set->members.count * sizeof *values);
        return set->has_gaps ? failed(PAPI_ECLOST) : PAPI_OK;
    }
    struct tally_error why;
    if (tally_set_read_counts(set->counters, (int64_t *)values, &why) < 0)
        return refused(&why);
    status = add_written_values(set, (int64_t *)values, values);
    /* Programs read a baseline right after the start, when most events have yet to get a turn. */
    return set->options.multiplexes ? PAPI_OK : status;
}

int PAPI_read(int handle, long long *values)
{
    const struct eventset *set = eventset_find(handle);
    if (set && set->reads_plainly && values) {
        int quality = tally_set_read_counts(set->counters, (int64_t *)values, NULL);
        if (quality >= 0 && quality != TALLY_QUALITY_NONE)
            return PAPI_OK;
    }
    return read_slowly(set, values);
}

int PAPI_read_ts(int handle, long long *values, long long *cycles)
{
    int status = cycles ? PAPI_read(handle, values) : failed(PAPI_EINVAL);
    if (status == PAPI_OK)
        *cycles = PAPI_get_real_cyc();
    return status;
}

int PAPI_accum(int handle, long long *values)
{
    struct eventset *set = eventset_find(handle);
    int status = check_access(set, values);
    if (status < 0)
        return status;
    int64_t counts[MOST_EVENTS_IN_SET];
    for (size_t i = 0; i < set->members.count; i++)
        counts[i] = set->has_gaps && set->values[i] == NO_COUNT ? TALLY_NO_COUNT : 0;
    struct tally_error why;
    if (set->is_running && tally_set_accumulate(set->counters, counts, &why) < 0)
        return refused(&why);
    status = add_written_values(set, counts, set->values);
    for (size_t i = 0; i < set->members.count; i++)
        values[i] += counts[i] == TALLY_NO_COUNT ? 0 : set->values[i];
    zero_values(set);
    return status;
}

int PAPI_reset(int handle)
{
    struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    if (!set->has_component)
        return failed(PAPI_ENOCMP);
    zero_values(set);
    struct tally_error why;
    return set->is_running && tally_set_reset(set->counters, &why) < 0 ? refused(&why) : PAPI_OK;
}

int PAPI_write(int handle, long long *values)
{
    struct eventset *set = eventset_find(handle);
    int status = check_access(set, values);
    if (status == PAPI_OK)
        status = PAPI_reset(handle);
    if (status < 0)
        return status;
    memcpy(set->values, values, set->members.count * sizeof *values);
    set->reads_plainly = false;
    return PAPI_OK;
}
