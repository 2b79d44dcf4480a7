#include "sample/perfmon_buffer.h"

#include "base/bits.h"
#include "base/opts.h"
#include "sample/source.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_START UINT64_C(0xa000000000000000)
#define damaged(why, offset, format, ...)                                                          \
    fail(why, TALLY_E_DAMAGED, "the sample buffer is damaged at offset %zu: " format,              \
         (size_t)(offset), __VA_ARGS__)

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

static int read_header(const struct perfmon_walk *walk, struct perfmon_header *header,
                       struct tally_error *why)
{
    if (walk->size < sizeof *header)
        return damaged(why, 0, "its header takes %zu bytes, and there are %zu", sizeof *header,
                       walk->size);
    memcpy(header, walk->bytes, sizeof *header);
    header->count = le64toh(header->count);
    header->end = le64toh(header->end);
    if (le32toh(header->version) >> 16 != PERFMON_MAJOR_VERSION)
        return damaged(why, offsetof(struct perfmon_header, version),
                       "its version is %#" PRIx32 ", not that of perfmon 2.0",
                       le32toh(header->version));
    if (header->end < sizeof *header || header->end > le64toh(header->size))
        return damaged(why, offsetof(struct perfmon_header, end),
                       "its entries are said to end at %" PRIu64 ", outside %zu to %" PRIu64,
                       header->end, sizeof *header, le64toh(header->size));
    return 0;
}

static int check_room(const struct perfmon_walk *walk, const struct perfmon_header *header,
                      size_t length, struct tally_error *why)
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

static struct tally_sample sample_of(const struct perfmon_entry *entry)
{
    return (struct tally_sample){ .fields = TALLY_SAMPLE_ADDRESS | TALLY_SAMPLE_THREAD |
                                            TALLY_SAMPLE_TIME | TALLY_SAMPLE_CPU,
                                  .pid = (int32_t)le32toh((uint32_t)entry->pid),
                                  .tid = (int32_t)le32toh((uint32_t)entry->tid),
                                  .address = le64toh(entry->address),
                                  .time = le64toh(entry->ticks),
                                  .cpu = le16toh(entry->cpu) };
}

int perfmon_walk_next(struct perfmon_walk *walk, struct tally_sample *sample,
                      struct tally_error *why)
{
    const struct perfmon_layout *layout = walk->layout;
    struct perfmon_header header;
    int status = read_header(walk, &header, why);
    if (status < 0)
        return status;
    if (!walk->offset)
        walk->offset = sizeof header;
    if (walk->taken == header.count && walk->offset == header.end)
        return 0;
    if (walk->taken >= header.count || walk->offset > header.end)
        return damaged(why, walk->offset,
                       "the header counts %" PRIu64 " entries, and has them end at %" PRIu64,
                       header.count, header.end);
    if ((status = check_room(walk, &header, sizeof walk->entry, why)) < 0)
        return status;

    memcpy(&walk->entry, walk->bytes + walk->offset, sizeof walk->entry);
    uint8_t number = walk->entry.counter;
    if (number >= PERFMON_COUNTERS || !layout->counters[number].scale)
        return damaged(why, walk->offset,
                       "entry %" PRIu64 " is from counter %u, which was not sampled, so its "
                       "length is not known",
                       walk->taken + 1, number);
    struct itanium_pmds *pmds = &walk->pmds;
    pmds->present = layout->counters[number].pmds;
    size_t body = bits_count(pmds->present) * sizeof(uint64_t);
    if ((status = check_room(walk, &header, sizeof walk->entry + body, why)) < 0)
        return status;

    *sample = sample_of(&walk->entry);
    sample->event = layout->counters[number].event;
    sample->period = -le64toh(walk->entry.last_reset) * layout->counters[number].scale;
    sample->fields |= (sample->period ? TALLY_SAMPLE_PERIOD : 0U) | (body ? TALLY_SAMPLE_RAW : 0U);
    const unsigned char *raw = walk->bytes + walk->offset + sizeof walk->entry;
    sample->raw = body ? raw : NULL;
    sample->raw_size = body;
    EACH_BIT (pmd, pmds->present) {
        uint64_t value;
        memcpy(&value, raw, sizeof value);
        pmds->values[pmd] = le64toh(value);
        raw += sizeof value;
    }
    itanium_records_read(layout->model, layout->flags, pmds, sample, walk->branches);
    sample->ring = sample->address >= KERNEL_START ? TALLY_RING_KERNEL : TALLY_RING_USER;
    walk->offset += sizeof walk->entry + body;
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
