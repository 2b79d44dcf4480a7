/*
 * The kernel's side of one perfmon 2.0 context, on a simulated Itanium. The context's descriptor is
 * a pipe, so its messages and signals are real.
 */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_PERFMON_H
#define TALLY_BACKEND_SIMULATED_CHIPS_PERFMON_H

#include "backend/owned_fd.h"
#include "backend/perfmon/system.h"
#include "backend/simulated/chips/itanium.h"
#include "sample/perfmon_buffer.h"

/* What the kernel does with a PMD at an overflow. */
struct pmd_rules {
    bool notifies;
    uint64_t long_reset, short_reset, last_reset;
    uint64_t sampled, also_reset; /* PMDs, as bits */
};

struct perfmon_kernel {
    struct perfmon_device device;
    const char *traced_as; /* see chip_trace */
    struct itanium_chip chip;
    struct pmd_rules rules[ITANIUM_PMD_COUNT];
    int fd; /* the caller's end of the pipe */
    struct owned_fd messages;
    struct perfmon_header *buffer; /* or NULL */
    bool is_started;
    bool is_masked; /* by a full buffer, until a restart */
    uint64_t awaiting_reset;
};

void perfmon_kernel_boot(struct perfmon_kernel *kernel, enum itanium_family family);
void perfmon_kernel_free(struct perfmon_kernel *kernel);
/* Whether the caller's descriptor has been closed, or was never opened. */
bool perfmon_kernel_is_closed(const struct perfmon_kernel *kernel);

static inline bool perfmon_kernel_is_counting(const struct perfmon_kernel *kernel)
{
    return kernel->is_started && !kernel->is_masked;
}

/* Handles the overflow of these counters, as bits. `where` has the place, time and thread. */
void perfmon_kernel_interrupt(struct perfmon_kernel *kernel, uint64_t overflowed,
                              struct perfmon_entry where);

#endif
