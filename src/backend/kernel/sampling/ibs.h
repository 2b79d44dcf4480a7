/* AMD IBS as a sampled event: its names, its options and the rules of the kernel's driver. */
#ifndef TALLY_BACKEND_KERNEL_IBS_H
#define TALLY_BACKEND_KERNEL_IBS_H

#include "backend/kernel/sampling/sampler.h"

/* Whether the name starts as ibs_op, ibs_fetch and the derived events do. */
bool ibs_is_named(const char *name);

static inline int ibs_refuse_counting(struct tally_error *why)
{
    return fail(why, TALLY_E_UNSUPPORTED,
                "IBS takes samples and counts nothing; use tally record, then tally report --ibs");
}

/* For such a name, in the place of kernel_probe. */
int ibs_probe(const struct target *target, struct counter *counter, struct tally_error *why);

/* Completes the attributes of a stream that IBS will serve, and leaves any other alone. Without
 * `has_rate`, nobody has asked for the period or frequency that they hold. */
int ibs_shape_attr(struct open_event *stream, bool has_rate, struct tally_error *why);
/* 0 unless the refusal has a cause that is particular to IBS. */
int ibs_explain(int errno_value, const struct open_event *stream, struct place place,
                struct tally_error *why);

#endif
