/* The operations of a session that only counts; backend/backend.h describes them. */
#ifndef TALLY_BACKEND_KERNEL_COUNTING_H
#define TALLY_BACKEND_KERNEL_COUNTING_H

#include "backend/backend.h"

int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why);
int kernel_start(struct session *session, void *return_slot, struct tally_error *why);
int kernel_stop(struct session *session, struct tally_error *why);

extern const struct command_ops kernel_commands;
extern const struct thread_ops kernel_threads;

#endif
