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

/* sampler_attr.c. Fills in stream->attr from its variant: what is sampled, and how often. */
int sampler_shape_attr(const struct kernel_sampler *sampler, struct open_event *stream,
                       struct tally_error *why);
/* Asks for less after a refusal, where the event's name allows it. False if there is no less. */
bool sampler_relax_attr(const struct kernel_sampler *sampler, struct open_event *stream);
int sampler_explain(int errno_value, const struct open_event *stream, struct place place,
                    struct tally_error *why);
bool stream_is_clock(const struct open_event *stream);
/* Whether its period is 1 unless a rate is given. */
bool samples_every_hit(const struct perf_event_attr *attr);

/* ibs.c. The backend's `probe`. IBS's names are handled here, and all others by kernel_probe. */
int probe_any_event(const struct target *target, struct counter *counter, struct tally_error *why);
/* Completes the attributes of a stream that IBS will serve, and leaves any other alone. Without
 * `has_rate`, nobody has asked for the period or frequency that they hold. */
int ibs_shape_attr(struct open_event *stream, bool has_rate, struct tally_error *why);
/* 0 unless the refusal has a cause that is particular to IBS. */
int ibs_explain(int errno_value, const struct open_event *stream, struct place place,
                struct tally_error *why);

/* buffers.c. Finds out what this kernel supports, and how large buffers and stack copies should be.
 */
void buffers_choose_sizes(struct kernel_sampler *sampler);
/* The buffers are opened before the sampled events, and connected to them afterwards. */
int buffers_open(struct kernel_sampler *sampler, struct tally_error *why);
int buffers_connect(struct kernel_sampler *sampler, struct tally_error *why);
void buffers_note_stop(struct kernel_sampler *sampler);
void buffers_close(struct kernel_sampler *sampler, bool inherited);
int buffers_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why);
extern const struct perf_feed buffers_feed;

/* overflow.c */
int overflow_open(struct kernel_sampler *sampler, struct tally_error *why);
int overflow_start(struct kernel_sampler *sampler, struct tally_error *why);
int overflow_stop(struct kernel_sampler *sampler, struct tally_error *why);
void overflow_rewind(struct session *base);
void overflow_close(struct kernel_sampler *sampler, bool inherited);

#endif
