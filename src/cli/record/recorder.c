#include "cli/record/recorder.h"

#include "base/clock.h"
#include "cli/record/tracing.h"
#include "perfdata/shrink.h"
#include "sample/perf_fields.h"
#include "sample/source.h"
#include "set/live.h"

#include <limits.h>
#include <stdlib.h>

enum {
    /* At most this much of a run is missing from the file after a kill. */
    FLUSH_PERIOD_NS = 80000000
};

/* The kernel may have several streams for one event; other backends get one each, and an id. */
static int describe_events(struct recorder *recorder, const struct record_options *options,
                           struct tally_error *why)
{
    const struct perf_stream *streams;
    size_t count = live_perf_streams(recorder->samples, &streams);
    recorder->from_kernel = count > 0;
    if (!count)
        count = tally_samples_event_count(recorder->samples);
    struct written_event *events = arena_alloc(&recorder->arena, count + 1, sizeof *events);
    uint64_t *ids = arena_alloc(&recorder->arena, count + 1, sizeof *ids);
    if (recorder->arena.exhausted)
        return fail_memory(why);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct perf_stream *stream = recorder->from_kernel ? &streams[i] : NULL;
        const struct tally_sampled_event *event =
            tally_samples_event(recorder->samples, stream ? stream->counter : i);
        ids[i] = i + 1;
        if (!stream)
            events[kept++] =
                (struct written_event){ event->name, event->pmu,
                                        encode_attr(event, options->sampling.fields), &ids[i], 1 };
        else if (stream->id_count)
            events[kept++] = (struct written_event){ event->name, stream->pmu, *stream->attr,
                                                     stream->ids, stream->id_count };
    }
    if (options->off_cpu && !recorder->from_kernel) {
        ids[count] = count + 1;
        struct tally_sampled_event waits = { .source = TALLY_SOURCE_SOFT };
        events[kept++] =
            (struct written_event){ OFF_CPU_EVENT, NULL,
                                    encode_attr(&waits, TALLY_SAMPLE_CALL_CHAIN), &ids[count], 1 };
    }
    /* Without sigtrap this field is unused, so it holds the recording's id. */
    events->attr.sig_data = (uint64_t)time(NULL) << 32 | (uint32_t)hash_word(clock_now_ns());
    for (size_t i = 0; options->unwinds && i < kept; i++)
        events[i].attr.exclude_callchain_user = 0;
    recorder->description.events = events;
    recorder->description.event_count = kept;
    return kept ? 0 : fail(why, TALLY_E_STATE, "the process ended before it could be sampled");
}

static int prepare_decoder(struct recorder *recorder, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < recorder->description.event_count; i++) {
        const struct written_event *event = &recorder->description.events[i];
        status = perf_decoder_add_event(&recorder->decoder, &event->attr, why);
        for (size_t at = 0; status == 0 && at < event->id_count; at++)
            status = perf_decoder_add_id(&recorder->decoder, event->ids[at], i, why);
    }
    return status;
}

/* The kernel's last event is decoded as it is, and described as what is made of it. */
static void follow_switches(struct recorder *recorder)
{
    size_t last = recorder->description.event_count - 1;
    struct written_event *event = (struct written_event *)&recorder->description.events[last];
    const struct perf_event_attr source = event->attr;
    if (!source.context_switch)
        return;
    event->name = OFF_CPU_EVENT;
    event->attr = (struct perf_event_attr){ .type = source.type,
                                            .size = sizeof source,
                                            .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                            .sample_period = 1,
                                            .read_format = source.read_format,
                                            .exclude_kernel = source.exclude_kernel,
                                            .use_clockid = 1,
                                            .clockid = source.clockid,
                                            .sample_max_stack = UINT16_MAX };
    perf_ask_for_fields(&event->attr, TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_PERIOD, 0);
    recorder->off_cpu = (struct off_cpu){ &recorder->writer, recorder->symbols, &recorder->totals,
                                          (uint32_t)last, .gets_stacks = !source.exclude_kernel };
}

int recorder_begin(struct recorder *recorder, struct tally_samples *samples,
                   const struct record_options *options, const struct record_output *destination,
                   struct tally_error *why)
{
    recorder->samples = samples;
    samples->ibs.keeps_all = true; /* a report narrows them to a derived event */
    recorder->options = options;
    recorder->description.origin = tally_samples_origin(samples);
    recorder->description.command = options->arguments;
    int status = describe_events(recorder, options, why);
    if (status == 0)
        status = prepare_decoder(recorder, why);
    if (status == 0)
        status = tally_symbols_open(&recorder->symbols, NULL, why);
    if (status == 0 && options->off_cpu)
        follow_switches(recorder);
    if (status == 0)
        status = tracing_describe(&recorder->description, why);
    if (status == 0)
        status = writer_begin(&recorder->writer, destination->fd, destination->is_stream,
                              &recorder->description, why);
    if (status < 0)
        return status;
    recorder->keeper = keeper_open(recorder->symbols, recorder->description.events->attr.sig_data,
                                   !recorder->from_kernel && options->subject.command);
    return recorder->keeper ? 0 : fail_memory(why);
}

static void count_record(struct recorder *recorder, struct tally_record *record)
{
    bool is_sample = record->kind == TALLY_RECORD_SAMPLE;
    recorder->totals.samples += is_sample;
    recorder->totals.lost += record->kind == TALLY_RECORD_LOST ? record->lost : 0;
    recorder->totals.throttled += record->kind == TALLY_RECORD_THROTTLE;
    recorder->too_deep += is_sample && record->sample.flags & TALLY_SAMPLE_TRUNCATED;
    keeper_follow(recorder->keeper, record);
}

/* A call chain takes a hundredth of the room of the copy of the stack that it is unwound from. */
static void add_kernel_record(struct recorder *recorder, const struct perf_event_header *raw)
{
    struct bytes *bytes = &recorder->writer.pending;
    struct tally_record record;
    const struct tally_sample *sample = &record.sample;
    int decoded = perf_decode(&recorder->decoder, raw, raw->size, &record, NULL);
    if (recorder->off_cpu.writer &&
        off_cpu_take(&recorder->off_cpu, raw, decoded == PERF_DECODED_RECORD ? &record : NULL))
        return;
    if (decoded == PERF_DECODED_RECORD)
        count_record(recorder, &record);
    if (decoded == PERF_DECODED_RECORD && raw->type == PERF_RECORD_MMAP2) {
        encode_completed_mapping(bytes, raw, &record.mapping);
        return;
    }
    if (decoded != PERF_DECODED_RECORD || record.kind != TALLY_RECORD_SAMPLE ||
        !sample->user.stack) {
        bytes_put(bytes, raw, raw->size);
        return;
    }
    struct tally_sample unwound;
    enum unwind_end end = recorder->options->unwinds && sample->fields & TALLY_SAMPLE_CALL_CHAIN
                              ? symbols_unwind(recorder->symbols, sample, &unwound)
                              : UNWIND_IMPOSSIBLE;
    recorder->too_deep += end == UNWIND_TOO_DEEP;
    if (end == UNWIND_IMPOSSIBLE)
        put_trimmed(bytes, raw, &sample->user);
    else
        put_unwound(bytes, raw, &sample->user, recorder->decoder.stored_chain, &unwound);
}

/* Returns 1, or 0 if none is waiting. */
static int move_record(struct recorder *recorder, struct tally_error *why)
{
    int status;
    if (recorder->from_kernel && !live_has_snapshot_records(recorder->samples)) {
        const struct perf_event_header *raw = live_next_perf_record(recorder->samples);
        if (raw)
            add_kernel_record(recorder, raw);
        status = writer_flush_if_full(&recorder->writer, why);
        return status < 0 ? status : raw != NULL;
    }
    const struct tally_record *record;
    status = tally_samples_next_record(recorder->samples, &record, why);
    if (status <= 0)
        return status;
    struct tally_record completed = *record;
    count_record(recorder, &completed);
    const struct tally_set_opts *subject = &recorder->options->subject.set;
    if (recorder->off_cpu.writer && record->kind == TALLY_RECORD_NAME && subject->pid &&
        (subject->scope != TALLY_SCOPE_THREAD || subject->pid == record->task.tid))
        off_cpu_add_thread(&recorder->off_cpu, record->task.pid, record->task.tid);
    status = writer_add(&recorder->writer, &completed, why);
    return status < 0 ? status : 1;
}

int recorder_drain(struct recorder *recorder, int most, struct tally_error *why)
{
    int count = 0, status = 0;
    while (count < most && (status = move_record(recorder, why)) > 0)
        count++;
    if (status == 0)
        off_cpu_look(&recorder->off_cpu);
    uint64_t now = clock_now_ns();
    if (status >= 0 && now >= recorder->next_flush_ns) {
        recorder->next_flush_ns = now + FLUSH_PERIOD_NS;
        status = writer_flush(&recorder->writer, why);
    }
    return status < 0 ? status : count;
}

int recorder_finish(struct recorder *recorder, struct tally_error *why)
{
    uint64_t end = clock_now_ns();
    int status = recorder_drain(recorder, INT_MAX, why);
    if (recorder->off_cpu.writer)
        off_cpu_finish(&recorder->off_cpu, end);
    if (status >= 0)
        status = writer_finish(&recorder->writer, why);
    keeper_finish(recorder->keeper);
    return status;
}

void recorder_free(struct recorder *recorder)
{
    writer_free(&recorder->writer);
    free(recorder->description.tracing.data.items);
    off_cpu_free(&recorder->off_cpu);
    keeper_close(recorder->keeper);
    tally_symbols_close(recorder->symbols);
    perf_decoder_free(&recorder->decoder);
    arena_free(&recorder->arena);
}
