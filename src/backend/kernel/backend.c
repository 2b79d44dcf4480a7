/* The kernel backend: Linux's perf_event. */
#include "backend/kernel/counting/counting.h"
#include "backend/kernel/counting/read.h"
#include "backend/kernel/naming/event.h"
#include "backend/kernel/sampling/sampler.h"

const struct backend kernel_backend = {
    .has_pmu = kernel_has_pmu,
    .list = kernel_list,
    .probe = probe_any_event,
    .open = kernel_open,
    .start = kernel_start,
    .stop = kernel_stop,
    .read = session_read,
    .close = session_close,
    .sampler = &kernel_sampler,
    .commands = &(const struct command_ops){ .attach = kernel_attach },
    .threads = &(const struct thread_ops){ .read = kernel_read_threads },
};
