#include "translator/process/perf_read.h"

#include "translator/core/arch.h"

enum {
    /* For so long, about 20 microseconds, a time is worked out from the ticks and not asked for. */
    FRESH_TICKS = 1 << 16,
    RATE_BITS = 16,
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

static enum {
    TICKS_UNKNOWN,
    TICKS_ALLOWED,
    TICKS_FORBIDDEN
} ticks;
static uint64_t ns_per_tick; /* with RATE_BITS after the point */

/* 0 if they cannot be read, or their rate is not known yet. */
static uint64_t read_ticks(struct instant *now)
{
    if (ticks == TICKS_UNKNOWN)
        ticks = arch_may_read_ticks() ? TICKS_ALLOWED : TICKS_FORBIDDEN;
    if (ticks == TICKS_FORBIDDEN)
        return 0;
    if (ns_per_tick)
        return arch_read_ticks();
    const struct scope_table *table = scope_table();
    uint64_t ns = instant_clock(now) - table->first_ns;
    uint64_t passed = (arch_read_ticks() - table->first_ticks) >> RATE_BITS;
    ns_per_tick = table->first_ticks && passed > 100 ? ns / passed : 0;
    return 0;
}

void served_recheck_ticks(void)
{
    ticks = TICKS_UNKNOWN;
}

/* Whether the read takes in an event that is served, or else one that is not. */
static bool reads_any(uint32_t event, bool served)
{
    if (!(served_at(event)->read_format & PERF_FORMAT_GROUP))
        return !!served_at(event)->offer == served;
    FOR_GROUP(member, served_at(event)->leader)
    if (!!served_at(member)->offer == served)
        return true;
    return false;
}

bool served_is_read_here(uint32_t event)
{
    return reads_any(event, true);
}

/* A time that was asked for a moment ago, of a thread that has been running since. */
static bool estimate_time(const struct instant *now, struct served_event *event, uint64_t at,
                          uint64_t *time)
{
    if (!at || !event->known_ticks || process.job->config.repeatable)
        return false;
    uint64_t passed = event->source ? at - event->known_ticks : 0;
    *time = event->known_ns + (passed * ns_per_tick >> RATE_BITS);
    return passed < FRESH_TICKS && (!event->source || scope_is_only(event->source, now->thread));
}

static long ask_kernel(struct instant *now, uint32_t event, long fd, uint64_t *words)
{
    long size = SYS(SYS_read, fd, words, LARGEST_READ);
    /* A member may have been closed by the end of a process. */
    if (size > 0 && (size_t)size != served_read_size(event))
        served_sweep(now->thread, fd, 0);
    return size <= 0 || (size_t)size == served_read_size(event) ? size : -EIO;
}

long served_read(struct guest_thread *thread, uint32_t event, long fd, uint64_t *words)
{
    struct instant now;
    instant_begin(&now, thread);
    uint64_t format = served_at(event)->read_format;
    bool is_group = format & PERF_FORMAT_GROUP;
    if (is_group && scope_table()->has_unseen_closes) {
        scope_table()->has_unseen_closes = false;
        served_sweep(thread, fd, 0);
    }
    uint32_t first = is_group ? served_at(event)->leader : event;
    struct served_event *timed = served_at(first);
    bool is_mixed = reads_any(event, false);

    uint64_t time = 0;
    uint64_t at = format & TIMES && !is_mixed ? read_ticks(&now) : 0;
    bool needs_time = format & TIMES && !estimate_time(&now, timed, at, &time);
    if (is_mixed || (needs_time && served_is_timed_by_kernel(timed))) {
        long size = ask_kernel(&now, event, fd, words);
        if (size <= 0)
            return size;
        time = words[1];
        first = is_group ? served_at(event)->leader : event;
    }
    if (needs_time) {
        bool has_run = !timed->source || scope_at(timed->source)->has_begun;
        if (!served_is_timed_by_kernel(timed))
            time = has_run ? timed->time + served_source_time(&now, timed) : 0;
        timed->known_ns = time;
        timed->known_ticks = at ? arch_read_ticks() : 0;
    }
    timed->shown_ns = time > timed->shown_ns ? time : timed->shown_ns;
    for (size_t i = 1;
         (!is_mixed || !served_is_timed_by_kernel(timed)) && i <= words_of_times(format); i++)
        words[i] = timed->shown_ns;

    /* Without a group, the times stand between the count and the id. */
    uint64_t *next = words + words_of_times(format) + is_group;
    uint64_t members = 0;
    bool has_failed = false;
    FOR_GROUP(number, first)
    {
        struct served_event *member = served_at(number);
        if (next + words_of_member(format) > words + LARGEST_READ / sizeof *words)
            return -E2BIG;
        if (member->offer) {
            *(is_group ? next : words) = served_count_of(&now, member);
            has_failed |= member->has_failed;
            if (format & FORMAT_LOST)
                next[words_of_member(format) - 1] = 0;
            if (format & PERF_FORMAT_ID)
                next[1] = member->id;
        }
        next += words_of_member(format);
        members++;
        if (!is_group)
            break;
    }
    if (is_group)
        *words = members;
    /* The end of the file is how the kernel says that an event could not be counted. */
    return has_failed ? 0 : (long)((size_t)(next - words) * sizeof *words);
}
