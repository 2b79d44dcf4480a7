#include "sample/perf_record.h"

#include "base/error.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
    MISC_DROPPED_BY_FILTER = 1 << 15 /* perf's PERF_RECORD_MISC_LOST_SAMPLES_BPF */
};

/* The fields that follow every record but a sample, if sample_id_all is set, after its time. */
static const uint64_t after_time =
    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

int perf_decoder_add_event(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                           struct tally_error *why)
{
    struct perf_layout layout = { *attr, attr->sample_max_stack ? attr->sample_max_stack
                                                                : PERF_MAX_STACK_DEPTH };
    return array_push(&decoder->events, layout) ? 0 : fail_memory(why);
}

int perf_decoder_add_id(struct perf_decoder *decoder, uint64_t id, size_t event,
                        struct tally_error *why)
{
    return map_put(&decoder->event_of_id, id, (uint64_t)event + 1) ? 0 : fail_memory(why);
}

bool perf_decoder_find(const struct perf_decoder *decoder, uint64_t id, uint32_t *event)
{
    uint64_t found = map_get(&decoder->event_of_id, id);
    if (found)
        *event = (uint32_t)(found - 1);
    return found != 0;
}

void perf_decoder_free(struct perf_decoder *decoder)
{
    free(decoder->events.items);
    free(decoder->call_chain.items);
    free(decoder->branches.items);
    map_free(&decoder->event_of_id);
    map_free(&decoder->last_counts);
    *decoder = (struct perf_decoder){ 0 };
}

static size_t words_of(uint64_t sample_type, uint64_t bits)
{
    size_t count = 0;
    for (bits &= sample_type; bits; bits &= bits - 1)
        count++;
    return count;
}

static uint64_t word_from_start(struct cursor body, size_t before)
{
    cursor_take(&body, before, 8);
    return cursor_u64(&body);
}

static uint64_t word_from_end(struct cursor body, size_t after)
{
    size_t size = (after + 1) * 8;
    if (body.left < size)
        return 0;
    cursor_take(&body, body.left - size, 1);
    return cursor_u64(&body);
}

/* All events of a stream keep their id in one place, so the first one's layout finds it. An id of
 * 0, which perf gives to the records that it makes up, stands for the first event. */
static uint64_t id_of(const struct perf_decoder *decoder, struct cursor body, bool is_sample)
{
    const struct perf_event_attr *first = &decoder->events.items[0].attr;
    uint64_t type = first->sample_type;
    if (decoder->events.count == 1 || !(is_sample || first->sample_id_all))
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? word_from_start(body, 0) : word_from_end(body, 0);
    if (!(type & PERF_SAMPLE_ID))
        return 0;
    if (!is_sample)
        return word_from_end(body, words_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    return word_from_start(body, words_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                    PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
}

static uint32_t ring_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return TALLY_RING_KERNEL;
    case PERF_RECORD_MISC_USER:
    case PERF_RECORD_MISC_GUEST_USER:
        return TALLY_RING_USER;
    default:
        return 0;
    }
}

static bool is_guest(uint16_t misc)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static int decode_sample(struct perf_decoder *decoder, uint16_t misc, struct cursor body,
                         bool whole, struct tally_record *record, struct tally_error *why)
{
    if (!decoder->events.count)
        return fail(why, TALLY_E_DAMAGED, "a sample comes before any event is described");
    struct tally_sample *sample = &record->sample;
    *sample = (struct tally_sample){ 0 };
    uint64_t id = id_of(decoder, body, true);
    if (id && !perf_decoder_find(decoder, id, &sample->event))
        return PERF_DECODED_STRAY;
    sample->ring = ring_of(misc);
    sample->flags = (misc & PERF_RECORD_MISC_EXACT_IP ? TALLY_SAMPLE_EXACT : 0U) |
                    (is_guest(misc) ? TALLY_SAMPLE_GUEST : 0U);
    int status =
        perf_sample_read(decoder, &decoder->events.items[sample->event], body, whole, sample, why);
    record->kind = TALLY_RECORD_SAMPLE;
    record->time = sample->time;
    return status < 0 ? status : PERF_DECODED_RECORD;
}

static int decode_call_graph(struct perf_decoder *decoder, uint16_t misc, struct cursor body,
                             bool whole, struct tally_record *record, struct tally_error *why)
{
    struct tally_sample *sample = &record->sample;
    *sample = (struct tally_sample){
        .fields = TALLY_SAMPLE_ADDRESS | TALLY_SAMPLE_THREAD | TALLY_SAMPLE_TIME |
                  TALLY_SAMPLE_PERIOD | TALLY_SAMPLE_CALL_CHAIN,
        .flags = misc == CALL_GRAPH_IN_CALLEES ? TALLY_SAMPLE_IN_CALLEES : 0U,
        .ring = TALLY_RING_USER,
    };
    if (!perf_decoder_find(decoder, cursor_u64(&body), &sample->event))
        return PERF_DECODED_STRAY;
    record->kind = misc == CALL_GRAPH_EDGE ? TALLY_RECORD_CALLS : TALLY_RECORD_CONTEXT;
    sample->pid = cursor_i32(&body);
    sample->tid = cursor_i32(&body);
    record->time = sample->time = cursor_u64(&body);
    sample->period = cursor_u64(&body);
    sample->calls = cursor_u64(&body);
    sample->depth = cursor_u32(&body);
    sample->truncated_at = cursor_u32(&body);
    if (body.overrun || !sample->depth || sample->depth > body.left / sizeof(uint64_t) ||
        sample->truncated_at > sample->depth)
        return fail(why, TALLY_E_DAMAGED, "a record of the call graph does not fit its size");
    if (!whole)
        return PERF_DECODED_RECORD;
    if (!array_reserve(&decoder->call_chain, sample->depth))
        return fail_memory(why);
    for (size_t i = 0; i < sample->depth; i++)
        decoder->call_chain.items[i] = cursor_u64(&body);
    sample->call_chain = decoder->call_chain.items;
    sample->address = *sample->call_chain;
    sample->flags |= sample->truncated_at ? TALLY_SAMPLE_TRUNCATED : 0U;
    return PERF_DECODED_RECORD;
}

static void read_file_identity(struct cursor *body, uint16_t misc, struct tally_mapping *mapping)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(body);
        cursor_take(body, 3, 1);
        cursor_copy(body, mapping->build_id.bytes, TALLY_BUILD_ID_MOST);
        mapping->build_id.size = size <= TALLY_BUILD_ID_MOST ? size : 0;
    } else {
        uint32_t device_major = cursor_u32(body);
        uint32_t device_minor = cursor_u32(body);
        mapping->device = makedev(device_major, device_minor);
        mapping->inode = cursor_u64(body);
        uint64_t generation = cursor_u64(body); /* the kernel's has 32 bits */
        mapping->stamp = generation > UINT32_MAX ? generation : 0;
    }
    mapping->executable = cursor_u32(body) & PROT_EXEC;
    cursor_u32(body);
}

static void read_mapping(struct cursor *body, struct perf_event_header header,
                         struct tally_mapping *mapping)
{
    *mapping = (struct tally_mapping){
        .pid = cursor_i32(body),
        .ring = ring_of(header.misc) == TALLY_RING_KERNEL ? TALLY_RING_KERNEL : TALLY_RING_USER,
        .executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA),
    };
    cursor_u32(body);
    mapping->start = cursor_u64(body);
    mapping->size = cursor_u64(body);
    mapping->offset = cursor_u64(body);
    if (header.type == PERF_RECORD_MMAP2)
        read_file_identity(body, header.misc, mapping);
    mapping->path = cursor_string(body);
}

/* False for one that is being removed: later code at its address replaces it anyway. */
static bool read_kernel_symbol(struct cursor *body, struct tally_mapping *mapping)
{
    *mapping = (struct tally_mapping){
        .pid = -1, .ring = TALLY_RING_KERNEL, .executable = true, .generated = true
    };
    mapping->start = cursor_u64(body);
    mapping->size = cursor_u32(body);
    cursor_u16(body);
    bool removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    mapping->path = cursor_string(body);
    return !removed;
}

static void read_task(struct cursor *body, struct perf_event_header header, struct tally_task *task)
{
    *task = (struct tally_task){ .pid = cursor_i32(body),
                                 .exec = header.misc & PERF_RECORD_MISC_COMM_EXEC };
    if (header.type == PERF_RECORD_COMM) {
        task->tid = cursor_i32(body);
        task->name = cursor_string(body);
    } else {
        task->parent_pid = cursor_i32(body);
        task->tid = cursor_i32(body);
        task->parent_tid = cursor_i32(body);
    }
}

/* Returns whether the model has a use for the record. */
static bool read_other(struct cursor *body, struct perf_event_header header,
                       struct tally_record *record)
{
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record->kind = TALLY_RECORD_MAPPING;
        read_mapping(body, header, &record->mapping);
        return !is_guest(header.misc);
    case PERF_RECORD_KSYMBOL:
        record->kind = TALLY_RECORD_MAPPING;
        return read_kernel_symbol(body, &record->mapping);
    case PERF_RECORD_COMM:
        record->kind = TALLY_RECORD_NAME;
        read_task(body, header, &record->task);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header.type == PERF_RECORD_FORK ? TALLY_RECORD_FORK : TALLY_RECORD_EXIT;
        read_task(body, header, &record->task);
        return true;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = TALLY_RECORD_LOST;
        if (header.type == PERF_RECORD_LOST)
            cursor_u64(body);
        record->lost = cursor_u64(body);
        return !(header.misc & MISC_DROPPED_BY_FILTER);
    case PERF_RECORD_THROTTLE:
        record->kind = TALLY_RECORD_THROTTLE;
        return true;
    default:
        return false;
    }
}

static uint64_t trailing_time(const struct perf_decoder *decoder, struct cursor body)
{
    if (!decoder->events.count)
        return 0;
    uint32_t event = 0;
    perf_decoder_find(decoder, id_of(decoder, body, false), &event);
    const struct perf_event_attr *attr = &decoder->events.items[event].attr;
    if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    uint64_t time = word_from_end(body, words_of(attr->sample_type, after_time));
    return time == UINT64_MAX ? 0 : time;
}

static int decode(struct perf_decoder *decoder, const void *bytes, size_t size, bool whole,
                  struct tally_record *record, struct tally_error *why)
{
    struct cursor body = cursor_over(bytes, size, decoder->swapped);
    struct perf_event_header header = { .type = cursor_u32(&body) };
    header.misc = cursor_u16(&body);
    header.size = cursor_u16(&body);
    record->time = 0;
    if (body.overrun)
        return fail(why, TALLY_E_DAMAGED, "a record of %zu bytes is shorter than a header", size);
    if (header.type == PERF_RECORD_SAMPLE)
        return decode_sample(decoder, header.misc, body, whole, record, why);
    if (is_call_graph_record(header.type, header.misc))
        return decode_call_graph(decoder, header.misc, body, whole, record, why);

    record->time = trailing_time(decoder, body);
    bool useful = read_other(&body, header, record);
    if (body.overrun)
        return fail(why, TALLY_E_DAMAGED, "a record of type %u does not fit its %zu bytes",
                    header.type, size);
    return useful ? PERF_DECODED_RECORD : PERF_DECODED_NOTHING;
}

int perf_decode(struct perf_decoder *decoder, const void *bytes, size_t size,
                struct tally_record *record, struct tally_error *why)
{
    return decode(decoder, bytes, size, true, record, why);
}

int perf_inspect(struct perf_decoder *decoder, const void *bytes, size_t size,
                 struct tally_record *record, struct tally_error *why)
{
    return decode(decoder, bytes, size, false, record, why);
}

bool perf_group_begin(struct perf_decoder *decoder, const struct tally_record *record)
{
    struct perf_counts *counts = &decoder->counts;
    if (record->kind != TALLY_RECORD_SAMPLE || !(counts->read_format & PERF_FORMAT_ID))
        counts->values.left = 0;
    if (counts->values.left)
        decoder->group_sample = record->sample;
    return counts->values.left;
}

int perf_group_next(struct perf_decoder *decoder, struct tally_record *record,
                    struct tally_error *why)
{
    uint64_t format = decoder->counts.read_format;
    for (struct cursor *values = &decoder->counts.values; values->left;) {
        uint64_t value = cursor_u64(values);
        cursor_take(values, format & PERF_FORMAT_GROUP ? 0 : perf_time_words(format), 8);
        uint64_t id = cursor_u64(values);
        cursor_take(values, !!(format & COUNTS_HAVE_LOST), 8);
        *record = (struct tally_record){ .kind = TALLY_RECORD_SAMPLE,
                                         .time = decoder->group_sample.time,
                                         .sample = decoder->group_sample };
        struct tally_sample *sample = &record->sample;
        if (!perf_decoder_find(decoder, id, &sample->event))
            continue;
        /* An inherited counter has a total for each thread. */
        bool by_thread = decoder->events.items[sample->event].attr.inherit;
        uint64_t counter = by_thread ? hash_word(id) ^ (uint32_t)sample->tid : id;
        uint64_t before = map_get(&decoder->last_counts, counter);
        if (value <= before)
            continue;
        sample->period = value - before;
        sample->fields |= TALLY_SAMPLE_PERIOD;
        return map_put(&decoder->last_counts, counter, value) ? 1 : fail_memory(why);
    }
    return 0;
}
