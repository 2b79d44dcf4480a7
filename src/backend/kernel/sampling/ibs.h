/* AMD IBS as a sampled event: its names, its options and the rules of the kernel's driver. */
#ifndef TALLY_BACKEND_KERNEL_IBS_H
#define TALLY_BACKEND_KERNEL_IBS_H

#include "backend/kernel/sampling/sampler.h"

/* The backend's `probe`. IBS's names are handled here, and all others by kernel_probe. */
int probe_any_event(const struct target *target, struct counter *counter, struct tally_error *why);

/* Completes the attributes of a stream that IBS will serve, and leaves any other alone. Without
 * `has_rate`, nobody has asked for the period or frequency that they hold. */
int ibs_shape_attr(struct open_event *stream, bool has_rate, struct tally_error *why);
/* 0 unless the refusal has a cause that is particular to IBS. */
int ibs_explain(int errno_value, const struct open_event *stream, struct place place,
                struct tally_error *why);

#endif
