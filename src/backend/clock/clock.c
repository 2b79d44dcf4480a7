/* perf's three events that need no counter: the elapsed time, and the CPU time in each mode. */
#include "backend/backend.h"

#include "backend/clock/cpu_time.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "catalog/listing.h"

#include <stdlib.h>

enum clock_kind {
    ELAPSED,
    USER,
    SYSTEM,
    CLOCK_KINDS
};

static const struct {
    const char *name;
    uint32_t rings;
    const char *description;
} clocks[CLOCK_KINDS] = {
    [ELAPSED] = { "duration_time", TALLY_RING_BOTH, "Elapsed time, on the wall clock" },
    [USER] = { "user_time", TALLY_RING_USER, "CPU time in user mode, as time(1) shows it" },
    [SYSTEM] = { "system_time", TALLY_RING_KERNEL, "CPU time in kernel mode, as time(1) shows it" },
};

struct stopwatch {
    struct session base;
    const struct target *target;
    pid_t child;
    bool is_running;
    bool reads_cpu_time;
    const char *failure; /* of the CPU times */
    uint64_t totals[CLOCK_KINDS];
    uint64_t latest[CLOCK_KINDS]; /* what the clocks showed when the totals were last updated */
    size_t counter_count;
    enum clock_kind kinds[];
};

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    int status = 0;
    for (size_t i = 0; status == 0 && i < CLOCK_KINDS; i++) {
        struct tally_event_info info = { .name = clocks[i].name,
                                         .description = clocks[i].description,
                                         .kind = TALLY_KIND_SOFTWARE };
        status = listing->add(listing, &info, why);
    }
    return status;
}

/* CLOCK_KINDS if it is none of them. */
static enum clock_kind kind_of(const char *spelling)
{
    struct event_name name = event_take_modifiers(NULL, spelling);
    enum clock_kind kind = 0;
    while (kind < CLOCK_KINDS && !text_equal(name.text, clocks[kind].name))
        kind++;
    return kind;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    enum clock_kind kind = kind_of(counter->name);
    if (kind == CLOCK_KINDS)
        return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    if (kind != ELAPSED && !cpu_time_is_kept(target))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the kernel keeps it for a command, a process, a thread or the whole machine; "
                    "task-clock gives the sum of both modes anywhere");
    event_take_modifiers(&counter->options, counter->name);
    counter->source = TALLY_SOURCE_KERNEL;
    counter->quality = TALLY_QUALITY_EXACT;
    counter->rings = clocks[kind].rings;
    text_copy(counter->unit, sizeof counter->unit, "ns");
    return 0;
}

/* Adds what the clocks have gained to the totals, if the watch is running. */
static void update(struct stopwatch *watch)
{
    struct cpu_time time = { 0 };
    if (watch->reads_cpu_time && !cpu_time_read(&time, watch->target, watch->child))
        watch->failure = "it could not be read from /proc, as when the process or thread has ended";
    const uint64_t now[CLOCK_KINDS] = { clock_now_ns(), time.user_ns, time.system_ns };
    for (size_t i = 0; i < CLOCK_KINDS; i++) {
        /* A time in clock ticks can lie behind an earlier one in microseconds. */
        if (now[i] <= watch->latest[i])
            continue;
        watch->totals[i] += watch->is_running ? now[i] - watch->latest[i] : 0;
        watch->latest[i] = now[i];
    }
}

static bool peek(struct session *session, uint64_t *values)
{
    struct stopwatch *watch = (struct stopwatch *)session;
    update(watch);
    for (size_t i = 0; i < watch->counter_count; i++)
        values[i] = watch->totals[watch->kinds[i]];
    return !watch->failure;
}

static int open_watch(struct session **session, const struct target *target,
                      struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct stopwatch *watch = malloc(sizeof *watch + count * sizeof *watch->kinds);
    if (!watch)
        return fail_memory(why);
    *watch = (struct stopwatch){ .base.peek = peek, .target = target, .counter_count = count };
    for (size_t i = 0; i < count; i++) {
        watch->kinds[i] = kind_of(counters[i]->name);
        watch->reads_cpu_time |= watch->kinds[i] != ELAPSED;
    }
    *session = &watch->base;
    return 0;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    (void)why;
    struct stopwatch *watch = (struct stopwatch *)session;
    update(watch);
    watch->is_running = true;
    return 0;
}

static int attach(struct session *session, pid_t child, struct tally_error *why)
{
    ((struct stopwatch *)session)->child = child;
    return start(session, NULL, why);
}

static int stop(struct session *session, struct tally_error *why)
{
    (void)why;
    struct stopwatch *watch = (struct stopwatch *)session;
    update(watch);
    watch->is_running = false;
    return 0;
}

static int read_watch(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)why;
    struct stopwatch *watch = (struct stopwatch *)session;
    if (watch->is_running)
        update(watch);
    for (size_t i = 0; i < watch->counter_count; i++)
        counts[i] = (struct count){ .value = watch->totals[watch->kinds[i]],
                                    .enabled_ns = watch->totals[ELAPSED],
                                    .running_ns = watch->totals[ELAPSED],
                                    .failure = watch->kinds[i] == ELAPSED ? NULL : watch->failure };
    return 0;
}

static void close_watch(struct session *session, bool inherited)
{
    (void)inherited;
    free(session);
}

static const struct command_ops commands = { .attach = attach };

const struct backend clock_backend = {
    .list = list,
    .probe = probe,
    .open = open_watch,
    .start = start,
    .stop = stop,
    .read = read_watch,
    .close = close_watch,
    .commands = &commands,
};
