/*
 * The ring buffers of a sampled target: one for each CPU, or one for a single thread. They belong
 * to the tracker, an event that counts nothing and reports mappings, names, forks and exits. It
 * runs on every CPU and from the open on, so that none is missed wherever and whenever sampling is
 * on.
 */
#ifndef TALLY_BACKEND_KERNEL_BUFFERS_H
#define TALLY_BACKEND_KERNEL_BUFFERS_H

#include "backend/kernel/sampling/sampler.h"

/* Finds out what this kernel supports, and how large buffers and stack copies should be. */
void buffers_choose_sizes(struct kernel_sampler *sampler);
/* The buffers are opened before the sampled events, and connected to them afterwards. */
int buffers_open(struct kernel_sampler *sampler, struct tally_error *why);
int buffers_connect(struct kernel_sampler *sampler, struct tally_error *why);
void buffers_note_stop(struct kernel_sampler *sampler);
void buffers_close(struct kernel_sampler *sampler, bool inherited);

int buffers_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why);
extern const struct perf_feed buffers_feed;

#endif
