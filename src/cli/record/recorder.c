#include "cli/record/recorder.h"

#include "cli/record/tracing.h"
#include "perfdata/shrink.h"
#include "set/live.h"
#include "symbol/image.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The kernel may have several streams for one event; other backends get one each, and an id. */
static int describe_events(struct recorder *recorder, const struct record_options *options,
                           struct tally_error *why)
{
    const struct perf_stream *streams;
    size_t count = live_perf_streams(recorder->samples, &streams);
    recorder->from_kernel = count > 0;
    if (!count)
        count = tally_samples_event_count(recorder->samples);
    struct written_event *events = arena_alloc(&recorder->arena, count, sizeof *events);
    uint64_t *ids = arena_alloc(&recorder->arena, count, sizeof *ids);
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

int recorder_begin(struct recorder *recorder, struct tally_samples *samples,
                   const struct record_options *options, const struct record_output *destination,
                   struct tally_error *why)
{
    recorder->samples = samples;
    recorder->description.origin = tally_samples_origin(samples);
    recorder->description.command = options->arguments;
    int status = describe_events(recorder, options, why);
    if (status == 0)
        status = prepare_decoder(recorder, why);
    if (status == 0)
        status = tracing_describe(&recorder->description, why);
    if (status == 0)
        status = writer_begin(&recorder->writer, destination->fd, destination->is_stream,
                              &recorder->description, why);
    if (status == 0 && options->unwinds && recorder->from_kernel)
        status = tally_symbols_open(&recorder->symbols, NULL, why);
    return status;
}

static struct tally_build_id read_build_id(const struct tally_mapping *mapping)
{
    /* As the process sees the file, which may be in a container; or as we do, if it has ended. */
    char inside[PATH_MAX + 32];
    snprintf(inside, sizeof inside, "/proc/%d/root%s", mapping->pid, mapping->path);
    struct stat file;
    const char *path = stat(inside, &file) == 0 ? inside : mapping->path;
    bool is_same = stat(path, &file) == 0 && (!mapping->inode || file.st_ino == mapping->inode);
    Elf *elf = is_same ? elf_open(path) : NULL;
    struct tally_build_id id = elf ? elf_build_id(elf) : (struct tally_build_id){ 0 };
    elf_end(elf);
    return id;
}

/* The kernel puts a file's build id in its own records. Ours need it too, so that a report can tell
 * whether the file has changed. */
static void add_build_id(struct recorder *recorder, struct tally_mapping *mapping)
{
    if (mapping->build_id.size || *mapping->path != '/')
        return;
    uint64_t identity = hash_word(mapping->device) ^ mapping->inode;
    const struct tally_build_id *known = map_get_pointer(&recorder->build_ids, identity);
    mapping->build_id = known ? *known : read_build_id(mapping);
    struct tally_build_id *copy =
        known || !mapping->inode ? NULL : arena_alloc(&recorder->arena, 1, sizeof *copy);
    if (copy && map_put_pointer(&recorder->build_ids, identity, copy))
        *copy = mapping->build_id;
}

static void count_record(struct recorder *recorder, const struct tally_record *record)
{
    bool is_sample = record->kind == TALLY_RECORD_SAMPLE;
    recorder->totals.samples += is_sample;
    recorder->totals.lost += record->kind == TALLY_RECORD_LOST ? record->lost : 0;
    recorder->totals.throttled += record->kind == TALLY_RECORD_THROTTLE;
    recorder->too_deep += is_sample && record->sample.flags & TALLY_SAMPLE_TRUNCATED;
    if (recorder->symbols)
        tally_symbols_follow(recorder->symbols, record, NULL);
}

/* A call chain takes a hundredth of the room of the copy of the stack that it is unwound from. */
static void add_kernel_record(struct recorder *recorder, const struct perf_event_header *raw)
{
    struct bytes *bytes = &recorder->writer.pending;
    struct tally_record record;
    const struct tally_sample *sample = &record.sample;
    int decoded = perf_decode(&recorder->decoder, raw, raw->size, &record, NULL);
    if (decoded == PERF_DECODED_RECORD)
        count_record(recorder, &record);
    if (decoded != PERF_DECODED_RECORD || record.kind != TALLY_RECORD_SAMPLE ||
        !sample->user.stack) {
        bytes_put(bytes, raw, raw->size);
        return;
    }
    struct tally_sample unwound;
    enum unwind_end end = recorder->symbols && sample->fields & TALLY_SAMPLE_CALL_CHAIN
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
    if (completed.kind == TALLY_RECORD_MAPPING)
        add_build_id(recorder, &completed.mapping);
    count_record(recorder, &completed);
    status = writer_add(&recorder->writer, &completed, why);
    return status < 0 ? status : 1;
}

int recorder_drain(struct recorder *recorder, int most, struct tally_error *why)
{
    int count = 0, status = 0;
    while (count < most && (status = move_record(recorder, why)) > 0)
        count++;
    if (status >= 0)
        status = writer_flush(&recorder->writer, why);
    return status < 0 ? status : count;
}

void recorder_free(struct recorder *recorder)
{
    writer_free(&recorder->writer);
    free(recorder->description.tracing.data.items);
    tally_symbols_close(recorder->symbols);
    map_free(&recorder->build_ids);
    perf_decoder_free(&recorder->decoder);
    arena_free(&recorder->arena);
}
