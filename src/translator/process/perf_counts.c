#include "translator/process/perf_counts.h"

#include <time.h>

uint64_t instant_clock(struct instant *now)
{
    struct timespec time = { 0 };
    if (!now->ns && SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time) == 0)
        now->ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return now->ns;
}

struct soft_offer *served_offer_of(const struct served_event *event)
{
    struct soft_service *service = &scope_table()->service;
    return event->offer - 1U < COUNT_OF(service->offers) ? &service->offers[event->offer - 1]
                                                         : NULL;
}

static const struct soft_totals *source_totals(struct instant *now, struct served_event *event)
{
    if (now->scope != event->source)
        now->failure = scope_read(event->source, now->thread, &now->totals);
    now->scope = event->source;
    if (now->failure && event->offer) {
        event->has_failed = true;
        scope_table()->service.failure = now->failure;
    }
    return &now->totals;
}

uint64_t served_source_count(struct instant *now, struct served_event *event)
{
    const struct soft_offer *offer = served_offer_of(event);
    if (!offer || !event->source)
        return 0;
    const struct soft_totals *totals = source_totals(now, event);
    uint64_t count = 0;
    for (uint64_t left = offer->classes % CLASS_BIT(CLASS_COUNT); left; left &= left - 1) {
        int which = __builtin_ctzll(left);
        count += (uint64_t)(int64_t)offer->weights.of[which] * totals->of[which];
    }
    return count;
}

uint64_t served_count_of(struct instant *now, struct served_event *event)
{
    /* Seen from outside, a running thread's counts can be ahead by a part of one block. */
    uint64_t count = event->count + served_source_count(now, event);
    if ((int64_t)(count - event->highest) > 0)
        event->highest = count;
    return event->highest;
}

bool served_is_timed_by_kernel(const struct served_event *event)
{
    return event->is_backed && !process.job->config.repeatable;
}

/* Where the kernel gives no time, the wall clock does; in a repeatable run, the instructions. */
uint64_t served_source_time(struct instant *now, struct served_event *event)
{
    if (!event->source || served_is_timed_by_kernel(event))
        return 0;
    return process.job->config.repeatable ? source_totals(now, event)->of[CLASS_INSTRUCTIONS]
                                          : instant_clock(now);
}
