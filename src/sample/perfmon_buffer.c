#include "sample/perfmon_buffer.h"

#include "base/cursor.h"
#include "base/opts.h"
#include "sample/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    END_AT = 8, /* offsets in the header */
    VERSION_AT = 40,
    MAJOR_VERSION = 2
};

#define KERNEL_START UINT64_C(0xa000000000000000)
#define damaged(why, offset, format, ...)                                                          \
    fail(why, TALLY_E_DAMAGED, "the sample buffer is damaged at offset %zu: " format,              \
         (size_t)(offset), __VA_ARGS__)

struct header {
    uint64_t count;
    uint64_t end; /* where the next entry goes */
};

static int make_layout(struct perfmon_layout *layout, const struct tally_perfmon_opts *opts,
                       struct tally_error *why)
{
    *layout = (struct perfmon_layout){ itanium_records_of(opts->model), .flags = opts->flags };
    if (!layout->model)
        return fail(why, TALLY_E_NOT_FOUND,
                    "perfmon buffers come from merced, itanium2 or montecito, not '%.100s'",
                    opts->model ? opts->model : "");
    if (opts->flags & ~layout->model->flags)
        return fail(why, TALLY_E_INVALID, "the flags %#" PRIx64 " name modes that %s lacks",
                    opts->flags & ~layout->model->flags, layout->model->name);
    for (size_t i = 0; i < opts->counter_count; i++) {
        const struct tally_perfmon_counter *counter = &opts->counters[i];
        uint32_t number = counter->number;
        if (number >= PERFMON_COUNTERS || !(layout->model->counters >> number & 1))
            return fail(why, TALLY_E_INVALID, "%s has no counter %" PRIu32, layout->model->name,
                        number);
        if (layout->counters[number].scale)
            return fail(why, TALLY_E_INVALID, "counter %" PRIu32 " is listed twice", number);
        layout->counters[number].pmds = counter->pmds;
        layout->counters[number].scale = counter->scale ? counter->scale : 1;
        layout->counters[number].event = (uint32_t)i;
    }
    return 0;
}

static struct cursor cursor_at(const struct perfmon_walk *walk, size_t offset)
{
    return cursor_over(walk->bytes + offset, walk->size - offset,
                       __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__);
}

static int read_header(const struct perfmon_walk *walk, struct header *header,
                       struct tally_error *why)
{
    if (walk->size < PERFMON_HEADER_BYTES)
        return damaged(why, 0, "its header takes %d bytes, and there are %zu", PERFMON_HEADER_BYTES,
                       walk->size);
    struct cursor cursor = cursor_at(walk, 0);
    header->count = cursor_u64(&cursor);
    header->end = cursor_u64(&cursor);
    cursor_take(&cursor, 2, sizeof(uint64_t)); /* reserved, and how often it was full */
    uint64_t capacity = cursor_u64(&cursor);
    uint32_t version = cursor_u32(&cursor);
    if (version >> 16 != MAJOR_VERSION)
        return damaged(why, VERSION_AT, "its version is %#" PRIx32 ", not that of perfmon 2.0",
                       version);
    if (header->end < PERFMON_HEADER_BYTES || header->end > capacity)
        return damaged(why, END_AT,
                       "its entries are said to end at %" PRIu64 ", outside %d to %" PRIu64,
                       header->end, PERFMON_HEADER_BYTES, capacity);
    return 0;
}

static int check_room(const struct perfmon_walk *walk, const struct header *header, size_t length,
                      struct tally_error *why)
{
    if (length > header->end - walk->offset)
        return damaged(why, walk->offset,
                       "entry %" PRIu64 " of %" PRIu64 " takes %zu bytes, and the header has the "
                       "entries end at %" PRIu64,
                       walk->taken + 1, header->count, length, header->end);
    if (length > walk->size - walk->offset)
        return damaged(why, walk->offset,
                       "it is cut short in entry %" PRIu64 " of %" PRIu64 ", after %zu bytes",
                       walk->taken + 1, header->count, walk->size);
    return 0;
}

static void read_entry(struct perfmon_walk *walk, struct cursor *cursor,
                       struct tally_sample *sample)
{
    *sample = (struct tally_sample){ .fields = TALLY_SAMPLE_ADDRESS | TALLY_SAMPLE_THREAD |
                                               TALLY_SAMPLE_TIME | TALLY_SAMPLE_CPU };
    sample->tid = cursor_i32(cursor);
    cursor_take(cursor, 3, 1);
    walk->counter = cursor_u8(cursor);
    walk->last_reset = cursor_u64(cursor);
    sample->address = walk->interrupted = cursor_u64(cursor);
    sample->time = cursor_u64(cursor);
    sample->cpu = cursor_u16(cursor);
    cursor_u16(cursor); /* the event set, of which perfmon 2.0 has one */
    sample->pid = cursor_i32(cursor);
}

int perfmon_walk_next(struct perfmon_walk *walk, struct tally_sample *sample,
                      struct tally_error *why)
{
    const struct perfmon_layout *layout = walk->layout;
    struct header header;
    int status = read_header(walk, &header, why);
    if (status < 0)
        return status;
    if (!walk->offset)
        walk->offset = PERFMON_HEADER_BYTES;
    if (walk->taken == header.count && walk->offset == header.end)
        return 0;
    if (walk->taken >= header.count || walk->offset > header.end)
        return damaged(why, walk->offset,
                       "the header counts %" PRIu64 " entries, and has them end at %" PRIu64,
                       header.count, header.end);
    if ((status = check_room(walk, &header, PERFMON_ENTRY_BYTES, why)) < 0)
        return status;

    struct cursor cursor = cursor_at(walk, walk->offset);
    read_entry(walk, &cursor, sample);
    uint8_t number = walk->counter;
    if (number >= PERFMON_COUNTERS || !layout->counters[number].scale)
        return damaged(why, walk->offset,
                       "entry %" PRIu64 " is from counter %u, which was not sampled, so its "
                       "length is not known",
                       walk->taken + 1, number);
    struct itanium_pmds *pmds = &walk->pmds;
    pmds->present = layout->counters[number].pmds;
    size_t body = (size_t)__builtin_popcountll(pmds->present) * sizeof(uint64_t);
    if ((status = check_room(walk, &header, PERFMON_ENTRY_BYTES + body, why)) < 0)
        return status;

    sample->event = layout->counters[number].event;
    sample->period = -walk->last_reset * layout->counters[number].scale;
    sample->fields |= (sample->period ? TALLY_SAMPLE_PERIOD : 0U) | (body ? TALLY_SAMPLE_RAW : 0U);
    sample->raw = body ? cursor.at : NULL;
    sample->raw_size = body;
    for (uint64_t left = pmds->present; left; left &= left - 1)
        pmds->values[__builtin_ctzll(left)] = cursor_u64(&cursor);
    itanium_records_read(layout->model, layout->flags, pmds, sample, walk->branches);
    sample->ring = sample->address >= KERNEL_START ? TALLY_RING_KERNEL : TALLY_RING_USER;
    walk->offset += PERFMON_ENTRY_BYTES + body;
    walk->taken++;
    return 1;
}

struct buffer_source {
    struct tally_samples samples;
    struct perfmon_layout layout;
    struct perfmon_walk walk;
};

static int next_record(struct tally_samples *samples, struct tally_record *record,
                       struct tally_error *why)
{
    struct buffer_source *source = (struct buffer_source *)samples;
    int status = perfmon_walk_next(&source->walk, &record->sample, why);
    record->kind = TALLY_RECORD_SAMPLE;
    record->time = record->sample.time;
    samples->bytes_read = source->walk.offset;
    return status;
}

static void close_source(struct tally_samples *samples)
{
    free(samples);
}

static int set_up(struct buffer_source *source, const struct tally_perfmon_opts *opts,
                  struct tally_error *why)
{
    if ((opts->byte_count && !opts->bytes) || (opts->counter_count && !opts->counters))
        return fail(why, TALLY_E_INVALID, "the options count bytes or counters, and give none");
    int status = make_layout(&source->layout, opts, why);
    for (size_t i = 0; status >= 0 && i < opts->counter_count; i++) {
        const char *name = opts->counters[i].event;
        struct tally_sampled_event *event = samples_add_event(&source->samples, name ? name : "");
        if (!event)
            return fail_memory(why);
        event->pmu = source->layout.model->name;
        event->source = TALLY_SOURCE_HARDWARE;
        event->quality = TALLY_QUALITY_EXACT;
    }
    source->walk = (struct perfmon_walk){ &source->layout, opts->bytes, .size = opts->byte_count };
    source->samples.origin = (struct tally_origin){ .architecture = "ia64", .time_in_ticks = true };
    source->samples.bytes_in_all = opts->byte_count;
    return status;
}

int tally_perfmon_open(struct tally_samples **samples, const struct tally_perfmon_opts *opts,
                       struct tally_error *why)
{
    static const struct sample_source operations = { .next = next_record, .close = close_source };
    *samples = NULL;
    struct tally_perfmon_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    if (status < 0)
        return status;
    struct buffer_source *source = calloc(1, sizeof *source);
    if (!source)
        return fail_memory(why);
    source->samples.source = &operations;
    status = set_up(source, &ours, why);
    if (status < 0)
        tally_samples_close(&source->samples);
    else
        *samples = &source->samples;
    return status;
}
