/*
 * The perf.data reader as a sample source. A record is checked when it is read, waits in the sorter
 * for its turn, and is decoded when it is delivered; so damage is found in the order of the file,
 * and exactly what lies before it is delivered.
 */
#include "perfdata/reader.h"

#include "perfdata/format.h"
#include "sample/ibs/attach.h"

#include <inttypes.h>
#include <stdlib.h>

/* How much may wait in the sorter. Without a limit, an old file that marks no rounds would be read
 * into memory whole. */
enum {
    MOST_BLOCKS_WITHOUT_ROUNDS = (32 << 20) / BLOCK_SIZE,
    MOST_BLOCKS = (1 << 30) / BLOCK_SIZE,
};

void reader_note_damage(struct perfdata_reader *reader, const char *name, uint64_t offset,
                        const struct tally_error *cause)
{
    if (reader->damage.code)
        return;
    reader->damage = *cause;
    reader->samples.damage_offset = offset;
    error_prefix(&reader->damage, "%s %s byte %" PRIu64 ": ", name,
                 cause->code == TALLY_E_DAMAGED ? "is damaged at" : "cannot be read from", offset);
}

static int add_piped_event(struct perfdata_reader *reader, struct cursor body,
                           struct tally_error *why)
{
    struct cursor peek = body;
    cursor_u32(&peek);
    uint32_t size = cursor_u32(&peek);
    struct cursor attr = cursor_part(&body, size ? size : PERF_ATTR_SIZE_VER0, 1);
    if (attr.left < PERF_ATTR_SIZE_VER0)
        return fail(why, TALLY_E_DAMAGED, "an event gives its size as %" PRIu32 " bytes", size);
    int status = reader_add_event(reader, attr, why);
    return status < 0 ? status : reader_add_ids(reader, body, why);
}

static int update_event(struct perfdata_reader *reader, struct cursor body, struct tally_error *why)
{
    uint32_t event = 0;
    if (cursor_u64(&body) != PERFDATA_UPDATE_NAME)
        return 0;
    bool known = perf_decoder_find(&reader->decoder, cursor_u64(&body), &event);
    if (!known && reader->samples.events.count != 1)
        return 0;
    return reader_name_event(reader, event, cursor_string(&body), why);
}

/* The records that perf adds to the kernel's have no time, and take effect at once. */
static int apply_tool_record(struct perfdata_reader *reader, struct input *input,
                             const struct raw_record *raw, struct tally_error *why)
{
    struct cursor body = cursor_over(raw->bytes + 8, raw->size - 8U, input->swapped);
    uint64_t number;
    switch (raw->type) {
    case PERFDATA_RECORD_ATTR:
        reader->awaits_end |= raw->misc == PERFDATA_ATTR_PROMISES_END;
        return add_piped_event(reader, body, why);
    case PERFDATA_RECORD_EVENT_UPDATE:
        return update_event(reader, body, why);
    case PERFDATA_RECORD_BUILD_ID:
        return reader_add_build_id(reader, raw->misc, body, why);
    case PERFDATA_RECORD_FEATURE:
        number = cursor_u64(&body);
        return reader_add_feature(reader, number, body, why);
    case PERFDATA_RECORD_TRACING_DATA:
        return input_skip(input, cursor_u32(&body), why);
    case PERFDATA_RECORD_AUXTRACE:
        number = cursor_u64(&body);
        reader->samples.totals.trace_bytes += number;
        return input_skip(input, number, why);
    case PERFDATA_RECORD_THREAD_MAP:
        /* A perf that writes this also marks rounds. Expect them, as the first may be long. */
        reader->has_rounds = reader->streams.count == 1;
        return 0;
    case PERFDATA_RECORD_FINISHED_ROUND:
        reader->awaits_end &= raw->misc != PERFDATA_ROUND_IS_END;
        if (reader->streams.count > 1)
            return 0;
        reader->has_rounds = true;
        return sorter_end_round(&reader->sorter) ? 0 : fail_memory(why);
    default:
        return 0;
    }
}

/* Puts a record into the sorter. Returns 1 if it has no time, and must be delivered at once. */
static int queue_record(struct perfdata_reader *reader, struct record_stream *stream,
                        const struct raw_record *raw, struct tally_error *why)
{
    struct tally_record record;
    int status = perf_inspect(&reader->decoder, raw->bytes, raw->size, &record, why);
    reader->samples.totals.skipped += status == PERF_DECODED_STRAY;
    if (status != PERF_DECODED_RECORD)
        return status < 0 ? status : 0;
    if (record.kind == TALLY_RECORD_SAMPLE && record.sample.fields & TALLY_SAMPLE_RAW &&
        (status = ibs_inspect(&reader->samples.ibs, &reader->samples.origin,
                              reader->samples.events.items[record.sample.event], &record.sample,
                              why)) < 0)
        return status;
    /* Unless mappings have times too, only the order of the file relates them to samples. */
    if (!record.time || !reader->decoder.events.items[0].attr.sample_id_all)
        return 1;

    stream->time = record.time;
    if (!sorter_add(&reader->sorter, (struct sorter_item){ record.time, raw->bytes, raw->block }))
        return fail_memory(why);
    raw->block->references++;
    size_t most =
        reader->has_rounds ? MOST_BLOCKS : MOST_BLOCKS_WITHOUT_ROUNDS * reader->streams.count;
    if (reader->blocks.held > most && !sorter_release_half(&reader->sorter))
        return fail_memory(why);
    return 0;
}

static struct record_stream *earliest_stream(struct perfdata_reader *reader)
{
    struct record_stream *earliest = NULL;
    for (size_t i = 0; i < reader->streams.count; i++) {
        struct record_stream *stream = &reader->streams.items[i];
        if (!stream->ended && (!earliest || stream->time < earliest->time))
            earliest = stream;
    }
    return earliest;
}

/* Reads one record. Returns its bytes if it is to be delivered now. */
static const void *read_ahead(struct perfdata_reader *reader, struct record_stream *stream)
{
    struct tally_error cause;
    struct raw_record raw;
    uint64_t before = stream->input.offset;
    int status = input_next(&stream->input, &raw, &cause);
    stream->ended = status == 0;
    if (stream->ended && (reader->awaits_end || !reader->samples.events.count))
        status = fail(&cause, TALLY_E_DAMAGED, NEVER_FINISHED);
    else if (status > 0 && raw.type >= PERFDATA_FIRST_RECORD &&
             !is_call_graph_record(raw.type, raw.misc))
        status = apply_tool_record(reader, &stream->input, &raw, &cause);
    else if (status > 0)
        status = queue_record(reader, stream, &raw, &cause);
    reader->samples.bytes_read += stream->input.offset - before;
    if (status < 0) {
        stream->ended = true;
        reader_note_damage(reader, stream->name, stream->input.record_offset, &cause);
    }
    return status > 0 ? raw.bytes : NULL;
}

/* 1 with the bytes of the record whose turn it is, or 0 at the end. */
static int next_in_order(struct perfdata_reader *reader, const void **bytes,
                         struct tally_error *why)
{
    if (reader->delivered)
        block_release(&reader->blocks, reader->delivered);
    reader->delivered = NULL;
    for (*bytes = NULL; !*bytes;) {
        const struct sorter_item *item = sorter_take(&reader->sorter);
        struct record_stream *stream = item ? NULL : earliest_stream(reader);
        if (item) {
            reader->delivered = item->owner;
            *bytes = item->record;
        } else if (stream) {
            *bytes = read_ahead(reader, stream);
        } else if (reader->drained) {
            return reader->damage.code ? error_copy(why, &reader->damage) : 0;
        } else {
            reader->drained = true;
            if (!sorter_release_all(&reader->sorter))
                return fail_memory(why);
        }
    }
    return 1;
}

/* A newer perf ends with each event's total of lost samples, without a time; the rings have already
 * reported most of those. */
static void count_losses_once(struct perfdata_reader *reader, uint32_t type,
                              struct tally_record *record)
{
    bool is_total = type == PERF_RECORD_LOST_SAMPLES && !record->time;
    if (type != PERF_RECORD_LOST && !is_total)
        return;
    uint64_t *own = is_total ? &reader->lost_by_final_count : &reader->lost_in_rings;
    uint64_t other = is_total ? reader->lost_in_rings : reader->lost_by_final_count;
    uint64_t known = *own > other ? *own : other;
    *own += record->lost;
    record->lost = *own > known ? *own - known : 0;
}

/* 1 if the bytes give the caller a record. */
static int deliver(struct perfdata_reader *reader, const void *bytes, struct tally_record *record,
                   struct tally_error *why)
{
    struct cursor header = cursor_over(bytes, 8, reader->decoder.swapped);
    uint32_t type = cursor_u32(&header);
    cursor_u16(&header);
    int status = perf_decode(&reader->decoder, bytes, cursor_u16(&header), record, why);
    if (status != PERF_DECODED_RECORD)
        return status < 0 ? status : 0;

    /* An exact count is stored with the time when it was handed over, which says nothing. */
    if (record->kind == TALLY_RECORD_SAMPLE &&
        reader->samples.events.items[record->sample.event]->is_counted)
        record->sample.fields &= ~(uint64_t)TALLY_SAMPLE_TIME;
    if (record->kind == TALLY_RECORD_MAPPING)
        reader_find_build_id(reader, &record->mapping);
    else if (record->kind == TALLY_RECORD_LOST)
        count_losses_once(reader, type, record);
    return !perf_group_begin(&reader->decoder, record);
}

static int reader_next(struct tally_samples *samples, struct tally_record *record,
                       struct tally_error *why)
{
    struct perfdata_reader *reader = (struct perfdata_reader *)samples;
    reader->decoder.skips_call_chains = samples->needs_no_call_chains;
    int status;
    while ((status = perf_group_next(&reader->decoder, record, why)) == 0) {
        const void *bytes;
        status = next_in_order(reader, &bytes, why);
        if (status <= 0)
            break;
        status = deliver(reader, bytes, record, why);
        if (status != 0)
            break;
    }
    return status;
}

static void reader_close(struct tally_samples *samples)
{
    struct perfdata_reader *reader = (struct perfdata_reader *)samples;
    for (size_t i = 0; i < reader->streams.count; i++)
        input_close(&reader->streams.items[i].input);
    free(reader->streams.items);
    block_pool_free(&reader->blocks);
    perf_decoder_free(&reader->decoder);
    sorter_free(&reader->sorter);
    interner_free(&reader->build_id_paths);
    free(reader->build_ids.items);
    map_free(&reader->pmu_names);
    map_free(&reader->early_names);
    free(reader);
}

const struct sample_source perfdata_source = { reader_next, reader_close };
