/* Overflow handlers and profiles, on tally's callbacks and histograms. */
#include "papi/eventset.h"

#include "base/map.h"

#include <stdlib.h>
#include <sys/time.h>
#include <tally/overflow.h>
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

struct sampler {
    struct tally_overflow_opts opts;
    int handle;
    PAPI_overflow_handler_t handler; /* NULL for a profile */
    int profile_flags;
    uint64_t samples;
    struct tally_histogram histogram;
    struct tally_histogram_range ranges[];
};

/* Handlers take the context apart without a check, so one is made up where no signal gave it. */
static __attribute__((noinline)) void call_without_signal(const struct sampler *sampler,
                                                          const struct tally_overflow *overflow)
{
    ucontext_t context = { 0 };
#if defined(__x86_64__)
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)overflow->address;
#endif
    sampler->handler(sampler->handle, (void *)(uintptr_t)overflow->address,
                     (long long)overflow->events, &context);
}

static void call_handler(struct tally_set *set, const struct tally_overflow *overflow,
                         void *context)
{
    (void)set;
    const struct sampler *sampler = context;
    if (overflow->machine_context)
        sampler->handler(sampler->handle, (void *)(uintptr_t)overflow->address,
                         (long long)overflow->events, overflow->machine_context);
    else
        call_without_signal(sampler, overflow);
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
    struct sampler *sampler = context;
    int flags = sampler->profile_flags;
    uint64_t address = flags & PAPI_PROFIL_DATA_EAR ? overflow->data_address : overflow->address;
    uint64_t random = hash_word(++sampler->samples);
    if ((flags & PAPI_PROFIL_RANDOM && random % 4 == 0) ||
        (flags & PAPI_PROFIL_COMPRESS && is_crowded_out(&sampler->histogram, address, random)))
        return;
    tally_histogram_add(&sampler->histogram, address,
                        flags & PAPI_PROFIL_WEIGHTED ? overflow->periods : 1);
}

int samplers_arm(struct eventset *set, struct tally_error *why)
{
    for (size_t i = 0; i < set->members.count; i++) {
        const struct sampler *sampler = set->members.items[i].sampler;
        int status = sampler ? tally_set_overflow(set->counters, i, &sampler->opts, why) : 0;
        if (status < 0)
            return status;
    }
    return 0;
}

int samplers_state(const struct eventset *set)
{
    int state = 0;
    for (size_t i = 0; i < set->members.count; i++) {
        const struct sampler *sampler = set->members.items[i].sampler;
        if (sampler)
            state |= sampler->handler ? PAPI_OVERFLOWING : PAPI_OVERFLOWING | PAPI_PROFILING;
    }
    return state;
}

static int find_sampled(int handle, int code, int threshold, struct eventset **set,
                        struct member **member)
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
    if (threshold < 0 || (threshold == 0 && !(*member)->sampler))
        return failed(PAPI_EINVAL);
    return *member - (*set)->members.items < MOST_SAMPLED_POSITIONS ? PAPI_OK
                                                                    : failed(PAPI_ECNFLCT);
}

static struct sampler *new_sampler(int handle, int threshold, bool by_timer, size_t range_count)
{
    struct sampler *sampler = calloc(1, sizeof *sampler + range_count * sizeof *sampler->ranges);
    if (!sampler)
        return NULL;
    sampler->handle = handle;
    sampler->opts = (struct tally_overflow_opts){
        .size = sizeof sampler->opts,
        .period = (uint64_t)threshold,
        .context = sampler,
        .timer_ns = (uint64_t)library.timer.ns,
        .flags = (by_timer ? TALLY_OVERFLOW_TIMER : 0U) |
                 (library.timer.itimer_num == ITIMER_REAL ? TALLY_OVERFLOW_WALL_CLOCK : 0U),
        .signal = by_timer ? library.timer.itimer_sig : 0,
    };
    return sampler;
}

/* Takes the sampler over; NULL turns sampling off. After a failure the former one stays. */
static int install(struct eventset *set, struct member *member, struct sampler *sampler)
{
    struct sampler *former = member->sampler;
    member->sampler = sampler;
    int status = eventset_apply(set);
    if (status < 0)
        member->sampler = former;
    free(status < 0 ? sampler : former);
    return status;
}

int PAPI_overflow(int handle, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    struct eventset *set;
    struct member *member;
    int status = find_sampled(handle, code, threshold, &set, &member);
    if (status < 0 || !threshold)
        return status < 0 ? status : install(set, member, NULL);
    if (!handler)
        return failed(PAPI_EINVAL);
    struct sampler *sampler = new_sampler(handle, threshold, flags & PAPI_OVERFLOW_FORCE_SW, 0);
    if (!sampler)
        return failed(PAPI_ENOMEM);
    sampler->handler = handler;
    sampler->opts.callback = call_handler;
    return install(set, member, sampler);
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

static bool take_ranges(struct sampler *sampler, const PAPI_sprofil_t *ranges, size_t count)
{
    struct tally_histogram *histogram = &sampler->histogram;
    int flags = sampler->profile_flags;
    *histogram = (struct tally_histogram){ .size = sizeof *histogram, .ranges = sampler->ranges };
    histogram->bucket_bits = flags & PAPI_PROFIL_BUCKET_64   ? 64
                             : flags & PAPI_PROFIL_BUCKET_32 ? 32
                                                             : 16;
    for (const PAPI_sprofil_t *range = ranges; range < ranges + count; range++) {
        if (!range->pr_base || !range->pr_scale || range->pr_scale > FULL_SCALE)
            return false;
        if (!range->pr_off && range->pr_scale == CATCH_ALL_SCALE)
            histogram->elsewhere = range->pr_base;
        else
            sampler->ranges[histogram->range_count++] = (struct tally_histogram_range){
                (uintptr_t)range->pr_off, range->pr_base,
                range->pr_size / (histogram->bucket_bits / CHAR_BIT), range->pr_scale
            };
    }
    /* Where ranges overlap, an address belongs to the one that starts nearest below it. */
    qsort(sampler->ranges, histogram->range_count, sizeof *sampler->ranges, by_start_downwards);
    return true;
}

int PAPI_sprofil(PAPI_sprofil_t *ranges, int count, int handle, int code, int threshold, int flags)
{
    struct eventset *set;
    struct member *member;
    int status = find_sampled(handle, code, threshold, &set, &member);
    if (status < 0 || !threshold)
        return status < 0 ? status : install(set, member, NULL);
    if (!ranges || count < 1 || flags & ~PROFILE_FLAGS)
        return failed(PAPI_EINVAL);
    struct sampler *sampler =
        new_sampler(handle, threshold, flags & PAPI_PROFIL_FORCE_SW, (size_t)count);
    if (!sampler)
        return failed(PAPI_ENOMEM);
    sampler->profile_flags = flags;
    if (!take_ranges(sampler, ranges, (size_t)count)) {
        free(sampler);
        return failed(PAPI_EINVAL);
    }
    sampler->opts.callback = add_to_profile;
    if (flags & PAPI_PROFIL_DATA_EAR)
        sampler->opts.flags |= TALLY_OVERFLOW_BY_DATA;
    return install(set, member, sampler);
}

int PAPI_profil(void *buckets, unsigned size, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags)
{
    PAPI_sprofil_t range = { buckets, size, offset, scale };
    return PAPI_sprofil(&range, 1, handle, code, threshold, flags);
}
