/* From an event that can be counted to one that interrupts: its period, precision and fields. */
#ifndef TALLY_BACKEND_KERNEL_SAMPLER_ATTR_H
#define TALLY_BACKEND_KERNEL_SAMPLER_ATTR_H

#include "backend/kernel/sampling/sampler.h"

/* Fills in stream->attr from its variant: what is sampled, and how often. */
int sampler_shape_attr(const struct kernel_sampler *sampler, struct open_event *stream,
                       struct tally_error *why);
/* Asks for less after a refusal, where the event's name allows it. False if there is no less. */
bool sampler_relax_attr(const struct kernel_sampler *sampler, struct open_event *stream);
int sampler_explain(int errno_value, const struct open_event *stream, struct place place,
                    struct tally_error *why);
bool stream_is_clock(const struct open_event *stream);
/* Whether its period is 1 unless a rate is given. */
bool samples_every_hit(const struct perf_event_attr *attr);

#endif
