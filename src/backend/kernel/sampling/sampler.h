/* The kernel's events that overflow or are sampled. Private to this folder. */
#ifndef TALLY_BACKEND_KERNEL_SAMPLER_H
#define TALLY_BACKEND_KERNEL_SAMPLER_H

#include "backend/kernel/naming/event.h"
#include "backend/kernel/scheduling/places.h"
#include "backend/sampling.h"
#include "base/arena.h"

/* PERF_FORMAT_LOST, from Linux 6.0. */
enum {
    FORMAT_LOST = 1 << 4
};

/* What a read of one descriptor gives. */
struct tap_count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
};

/* One stream at one place. */
struct tap {
    struct place place;
    int fd; /* -1 if its thread has ended */
};

/* One counter on one PMU. */
struct stream {
    size_t counter;
    const struct variant *variant;
    const struct stream *leader; /* of its {group}, with the same places; NULL if it leads */
    struct perf_event_attr attr;
    struct tap *taps;
    size_t tap_count;
};

struct sampler {
    struct session base;
    const struct target *target;
    struct counter *const *counters;
    size_t counter_count;

    /* What this kernel and its limits allow. Only a sampled target needs them. */
    bool counts_losses;
    bool gives_build_ids;
    size_t buffer_size;
    size_t stack_size;

    struct places places;
    struct stream *streams;
    struct perf_stream *descriptions; /* one for each stream */
    size_t stream_count;
    struct buffers *buffers; /* of a sampled target */
    struct alarms *alarms;   /* of any other */
    struct arena arena;
};

extern const struct backend kernel_sampler;

/* sampler.c */
int sampler_switch(const struct sampler *sampler, bool on, struct tally_error *why);
/* False for a pinned event that has lost its counter. */
bool tap_read(const struct tap *tap, struct tap_count *count);
/* Opens a stream at each place of its PMU. A refusal by the kernel gives 1, and is in `why`. */
int stream_open(struct sampler *sampler, struct stream *stream, const struct places *places,
                struct tally_error *why);
void stream_close(struct stream *stream);

/* sampler_attr.c */
int sampler_probe(const struct target *target, struct counter *counter, struct tally_error *why);
/* Fills in stream->attr from its variant: what is sampled, and how often. */
int sampler_shape_attr(const struct sampler *sampler, struct stream *stream,
                       struct tally_error *why);
/* Asks for less after a refusal, where the event's name allows it. False if there is no less. */
bool sampler_relax_attr(const struct sampler *sampler, struct stream *stream);
int sampler_explain(int errno_value, const struct stream *stream, struct place place,
                    struct tally_error *why);
bool stream_is_clock(const struct stream *stream);
/* Whether its period is 1 unless a rate is given. */
bool samples_every_hit(const struct perf_event_attr *attr);

/* buffers.c. The buffers are opened before the streams, and connected to them afterwards. */
void buffers_survey(struct sampler *sampler);
int buffers_open(struct sampler *sampler, struct tally_error *why);
int buffers_connect(struct sampler *sampler, struct tally_error *why);
void buffers_note_stop(struct sampler *sampler);
void buffers_close(struct sampler *sampler, bool inherited);
int buffers_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why);
int buffers_fd(struct session *session);
extern const struct perf_feed buffers_feed;

/* alarms.c */
int alarms_open(struct sampler *sampler, struct tally_error *why);
int alarms_start(struct sampler *sampler, struct tally_error *why);
int alarms_stop(struct sampler *sampler, struct tally_error *why);
void alarms_rewind(struct session *session);
void alarms_close(struct sampler *sampler, bool inherited);

#endif
