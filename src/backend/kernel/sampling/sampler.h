/* A session whose events overflow or are sampled. */
#ifndef TALLY_BACKEND_KERNEL_SAMPLER_H
#define TALLY_BACKEND_KERNEL_SAMPLER_H

#include "backend/kernel/counting/session.h"
#include "backend/sampling.h"

struct kernel_sampler {
    struct kernel_session session;

    /* What this kernel and its limits allow. Only a sampled target needs them. */
    bool counts_losses;
    bool gives_build_ids;
    size_t buffer_size;
    size_t stack_size;

    struct perf_stream *streams;      /* one for each event of the session */
    struct sample_buffers *buffers;   /* of a sampled target */
    struct overflow_signals *signals; /* of any other */
};

extern const struct backend kernel_sampler;

#endif
