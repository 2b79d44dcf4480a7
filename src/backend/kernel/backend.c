/* The kernel backend: Linux's perf_event. */
#include "backend/kernel/counting/counting.h"
#include "backend/kernel/counting/read.h"
#include "backend/kernel/diagnosis/probe.h"
#include "backend/kernel/naming/listing.h"
#include "backend/kernel/sampling/ibs.h"
#include "backend/kernel/sampling/sampler.h"

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    return ibs_is_named(counter->name) ? ibs_refuse_counting(why)
                                       : kernel_probe(target, counter, why);
}

const struct backend kernel_backend = {
    .has_pmu = kernel_has_pmu,
    .list = kernel_list,
    .probe = probe,
    .open = kernel_open,
    .start = kernel_start,
    .stop = kernel_stop,
    .read = session_read,
    .close = kernel_close,
    .sampler = &kernel_sampler,
    .commands = &kernel_commands,
    .threads = &kernel_threads,
};
