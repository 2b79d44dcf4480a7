/*
 * Linux's perfmon 2.0 over a simulated Itanium. It shares no struct with the perfmon backend, and
 * knows the calls' arguments by their byte offsets. A context's descriptor is a pipe, so its
 * messages and signals are real.
 */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_PERFMON_H
#define TALLY_BACKEND_SIMULATED_CHIPS_PERFMON_H

#include "backend/owned_fd.h"
#include "backend/simulated/chips/itanium.h"

enum {
    PERFMON_CONTEXTS_MOST = 4
};

struct pmd_rules {
    bool notifies;
    uint64_t long_reset, short_reset, last_reset;
    uint64_t sampled, also_reset; /* PMDs, as bits */
};

struct kernel_context {
    bool exists;
    int fd; /* the caller's end */
    struct owned_fd messages;
    struct itanium_chip chip;
    struct pmd_rules rules[64];
    unsigned char *buffer;
    bool is_started;
    bool is_masked; /* by a full buffer, until a restart */
    uint64_t awaiting_reset;
    uint64_t written_pmcs; /* since the load */
    uint64_t written_pmds;
};

/* Give it the family, and zero the rest. */
struct perfmon_kernel {
    enum itanium_family family;
    struct kernel_context contexts[PERFMON_CONTEXTS_MOST];
    struct kernel_context *loaded;
    /* Why a call failed with EPROTO: the real kernel would have taken it, and counted wrongly. */
    const char *violation;
    /* If set, it is told of each register that is written or read. */
    void (*observe)(const struct perfmon_kernel *kernel, const char *verb, const char *file,
                    unsigned number, uint64_t value);
};

/* Where an interrupt found the processor. */
struct perfmon_interrupt {
    uint64_t address;
    uint64_t ticks;
    int32_t pid;
    int32_t tid;
};

/* The perfmonctl system call: -1 and errno on failure. */
int perfmon_kernel_control(struct perfmon_kernel *kernel, int fd, int command, void *requests,
                           int count);
/* Ends the contexts whose descriptors have been closed, and returns how many are left. */
size_t perfmon_kernel_reap(struct perfmon_kernel *kernel);
void perfmon_kernel_free(struct perfmon_kernel *kernel);

/* The chip, if it is counting; else NULL. */
struct itanium_chip *perfmon_kernel_counting(const struct perfmon_kernel *kernel);
/* Handles the overflow of these counters, as bits. */
void perfmon_kernel_interrupt(struct perfmon_kernel *kernel, uint64_t overflowed,
                              const struct perfmon_interrupt *where);

#endif
