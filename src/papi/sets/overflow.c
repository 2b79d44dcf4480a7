/* Overflow handlers and profiles, on tally's callbacks and histograms. */
#include "papi/sets/eventset.h"

#include "base/map.h"

#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
    MOST_SAMPLED_POSITIONS = 64, /* the bits of an overflow vector */
    CATCH_ALL_SCALE = 2,
    FULL_SCALE = 0x20000,
    /* The flags that make a sample count for more or less than 1. */
    WEIGHING_FLAGS = PAPI_PROFIL_RANDOM | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_COMPRESS,
    PROFILE_FLAGS = WEIGHING_FLAGS | PAPI_PROFIL_BUCKETS | PAPI_PROFIL_FORCE_SW |
                    PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR,
};

/* Handlers take the context apart without a check, so one is made up where no signal gave it. */
static __attribute__((noinline)) void call_without_signal(const struct overflow_action *action,
                                                          const struct tally_overflow *overflow)
{
    ucontext_t context = { 0 };
#if defined(__x86_64__)
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)overflow->address;
#endif
    action->handler(action->handle, (void *)(uintptr_t)overflow->address,
                    (long long)overflow->events, &context);
}

static void call_handler(struct tally_set *set, const struct tally_overflow *overflow,
                         void *context)
{
    (void)set;
    const struct overflow_action *action = context;
    if (overflow->machine_context)
        action->handler(action->handle, (void *)(uintptr_t)overflow->address,
                        (long long)overflow->events, overflow->machine_context);
    else
        call_without_signal(action, overflow);
}

/* Whether COMPRESS drops a sample: the fuller its bucket, the likelier, and always when full. */
static bool is_crowded_out(const struct tally_histogram *histogram, uint64_t address,
                           uint64_t random)
{
    for (size_t i = 0; i < histogram->range_count; i++) {
        const struct tally_histogram_range *range = &histogram->ranges[i];
        double place = (double)(address - range->start) * range->scale / FULL_SCALE;
        if (address < range->start || place >= (double)range->bucket_count)
            continue;
        size_t at = (size_t)place;
        uint64_t count = histogram->bucket_bits == 16   ? ((uint16_t *)range->buckets)[at]
                         : histogram->bucket_bits == 32 ? ((uint32_t *)range->buckets)[at]
                                                        : ((uint64_t *)range->buckets)[at];
        return random >> (64 - histogram->bucket_bits) < count;
    }
    return false;
}

static void add_to_profile(struct tally_set *set, const struct tally_overflow *overflow,
                           void *context)
{
    (void)set;
    struct overflow_action *action = context;
    int flags = action->profile_flags;
    uint64_t address = flags & PAPI_PROFIL_DATA_EAR ? overflow->data_address : overflow->address;
    uint64_t random = hash_word(++action->samples);
    if ((flags & PAPI_PROFIL_RANDOM && random % 4 == 0) ||
        (flags & PAPI_PROFIL_COMPRESS && is_crowded_out(&action->histogram, address, random)))
        return;
    tally_histogram_add(&action->histogram, address,
                        flags & PAPI_PROFIL_WEIGHTED ? overflow->periods : 1);
}

static int find_sampled(int handle, int code, int threshold, struct eventset **set,
                        struct set_member **member)
{
    int status = eventset_find_stopped(handle, set);
    if (status < 0)
        return status;
    if (!(*set)->has_component)
        return failed(PAPI_ENOCMP);
    if ((*set)->options.attached || (*set)->options.cpu >= 0)
        return failed(PAPI_EINVAL);
    *member = eventset_member(*set, code);
    if (!*member)
        return failed(PAPI_ENOEVNT);
    if (threshold < 0 || (threshold == 0 && !(*member)->overflow))
        return failed(PAPI_EINVAL);
    return *member - (*set)->members.items < MOST_SAMPLED_POSITIONS ? PAPI_OK
                                                                    : failed(PAPI_ECNFLCT);
}

static struct overflow_action *new_action(int handle, int threshold, bool by_timer,
                                          size_t range_count)
{
    struct overflow_action *action =
        calloc(1, sizeof *action + range_count * sizeof *action->ranges);
    if (!action)
        return NULL;
    action->handle = handle;
    action->opts = (struct tally_overflow_opts){
        .size = sizeof action->opts,
        .period = (uint64_t)threshold,
        .context = action,
        .timer_ns = (uint64_t)library.timer.ns,
        .flags = (by_timer ? TALLY_OVERFLOW_TIMER : 0U) |
                 (library.timer.itimer_num == ITIMER_REAL ? TALLY_OVERFLOW_WALL_CLOCK : 0U),
        .signal = by_timer ? library.timer.itimer_sig : 0,
    };
    return action;
}

/* Takes the action over; NULL turns sampling off. After a failure the former one stays. */
static int install(struct eventset *set, struct set_member *member, struct overflow_action *action)
{
    struct overflow_action *former = member->overflow;
    member->overflow = action;
    int status = eventset_apply(set);
    if (status < 0)
        member->overflow = former;
    free(status < 0 ? action : former);
    return status;
}

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    struct eventset *set;
    struct set_member *member;
    int status = find_sampled(handle, code, threshold, &set, &member);
    if (status < 0 || !threshold)
        return status < 0 ? status : install(set, member, NULL);
    if (!handler)
        return failed(PAPI_EINVAL);
    struct overflow_action *action =
        new_action(handle, threshold, flags & PAPI_OVERFLOW_FORCE_SW, 0);
    if (!action)
        return failed(PAPI_ENOMEM);
    action->handler = handler;
    action->opts.callback = call_handler;
    return install(set, member, action);
}

int PAPI_get_overflow_event_index(int handle, long long vector, int *positions, int *count)
{
    if (!vector || !positions || !count || *count < 1)
        return failed(PAPI_EINVAL);
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    if (!set->members.count)
        return failed(PAPI_EINVAL);
    int found = 0;
    for (size_t i = 0; i < set->members.count && i < MOST_SAMPLED_POSITIONS && found < *count; i++)
        if ((unsigned long long)vector >> i & 1)
            positions[found++] = (int)i;
    *count = found;
    return PAPI_OK;
}

static int by_start_downwards(const void *a, const void *b)
{
    uint64_t first = ((const struct tally_histogram_range *)a)->start;
    uint64_t second = ((const struct tally_histogram_range *)b)->start;
    return (first < second) - (first > second);
}

static bool take_ranges(struct overflow_action *action, const PAPI_sprofil_t *ranges, size_t count)
{
    struct tally_histogram *histogram = &action->histogram;
    int flags = action->profile_flags;
    *histogram = (struct tally_histogram){ .size = sizeof *histogram, .ranges = action->ranges };
    histogram->bucket_bits = flags & PAPI_PROFIL_BUCKET_64   ? 64
                             : flags & PAPI_PROFIL_BUCKET_32 ? 32
                                                             : 16;
    for (const PAPI_sprofil_t *range = ranges; range < ranges + count; range++) {
        if (!range->pr_base || !range->pr_scale || range->pr_scale > FULL_SCALE)
            return false;
        if (!range->pr_off && range->pr_scale == CATCH_ALL_SCALE)
            histogram->elsewhere = range->pr_base;
        else
            action->ranges[histogram->range_count++] = (struct tally_histogram_range){
                (uintptr_t)range->pr_off, range->pr_base,
                range->pr_size / (histogram->bucket_bits / CHAR_BIT), range->pr_scale
            };
    }
    /* Where ranges overlap, an address belongs to the one that starts nearest below it. */
    qsort(action->ranges, histogram->range_count, sizeof *action->ranges, by_start_downwards);
    return true;
}

int PAPI_sprofil(PAPI_sprofil_t *ranges, int count, int handle, int code, int threshold, int flags)
{
    struct eventset *set;
    struct set_member *member;
    int status = find_sampled(handle, code, threshold, &set, &member);
    if (status < 0 || !threshold)
        return status < 0 ? status : install(set, member, NULL);
    if (!ranges || count < 1 || flags & ~PROFILE_FLAGS)
        return failed(PAPI_EINVAL);
    struct overflow_action *action =
        new_action(handle, threshold, flags & PAPI_PROFIL_FORCE_SW, (size_t)count);
    if (!action)
        return failed(PAPI_ENOMEM);
    action->profile_flags = flags;
    if (!take_ranges(action, ranges, (size_t)count)) {
        free(action);
        return failed(PAPI_EINVAL);
    }
    action->opts.callback = add_to_profile;
    if (flags & PAPI_PROFIL_DATA_EAR)
        action->opts.flags |= TALLY_OVERFLOW_BY_DATA;
    return install(set, member, action);
}

int PAPI_profil(void *buckets, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags)
{
    PAPI_sprofil_t range = { buckets, size, offset, scale };
    return PAPI_sprofil(&range, 1, handle, code, threshold, flags);
}
