/* The one event that needs no counter: duration_time, which lets a formula state a rate. */
#include "backend/backend.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/listing.h"

#include <stdlib.h>
#include <string.h>

static const char event_name[] = "duration_time";

struct stopwatch {
    struct session base;
    size_t counter_count;
    uint64_t earlier_ns;
    uint64_t started_ns; /* 0 while it is stopped */
};

static bool has_pmu(const struct target *target, const char *name)
{
    (void)target;
    (void)name;
    return false;
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    struct tally_event_info info = { .name = event_name,
                                     .description = "Time on the wall clock",
                                     .kind = TALLY_KIND_SOFTWARE };
    return listing->add(listing, &info, why);
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    (void)target;
    uint32_t rings;
    if (!text_starts(counter->name, event_name) ||
        event_strip_rings(counter->name, &rings) != strlen(event_name))
        return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    counter->source = TALLY_SOURCE_KERNEL;
    counter->quality = TALLY_QUALITY_EXACT;
    counter->rings = TALLY_RING_BOTH;
    text_copy(counter->unit, sizeof counter->unit, "ns");
    return 0;
}

static uint64_t elapsed(const struct stopwatch *watch)
{
    return watch->earlier_ns + (watch->started_ns ? clock_now_ns() - watch->started_ns : 0);
}

static bool peek(struct session *session, uint64_t *values)
{
    const struct stopwatch *watch = (struct stopwatch *)session;
    uint64_t time = elapsed(watch);
    for (size_t i = 0; i < watch->counter_count; i++)
        values[i] = time;
    return true;
}

static int open_watch(struct session **session, const struct target *target,
                      struct counter *const *counters, size_t count, struct tally_error *why)
{
    (void)target;
    (void)counters;
    struct stopwatch *watch = malloc(sizeof *watch);
    if (!watch)
        return fail_memory(why);
    *watch = (struct stopwatch){ .base.peek = peek, .counter_count = count };
    *session = &watch->base;
    return 0;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    (void)why;
    ((struct stopwatch *)session)->started_ns = clock_now_ns();
    return 0;
}

static int attach(struct session *session, pid_t child, struct tally_error *why)
{
    (void)child;
    return start(session, NULL, why);
}

static int stop(struct session *session, struct tally_error *why)
{
    (void)why;
    struct stopwatch *watch = (struct stopwatch *)session;
    watch->earlier_ns = elapsed(watch);
    watch->started_ns = 0;
    return 0;
}

static int read_watch(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)why;
    const struct stopwatch *watch = (struct stopwatch *)session;
    uint64_t time = elapsed(watch);
    for (size_t i = 0; i < watch->counter_count; i++)
        counts[i] = (struct count){ .value = time, .enabled_ns = time, .running_ns = time };
    return 0;
}

static void close_watch(struct session *session, bool inherited)
{
    (void)inherited;
    free(session);
}

static const struct command_ops commands = { .attach = attach };

const struct backend clock_backend = {
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = open_watch,
    .start = start,
    .stop = stop,
    .read = read_watch,
    .close = close_watch,
    .commands = &commands,
};
