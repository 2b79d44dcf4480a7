/* pprof's profile.proto, packed with gzip. Its parts may come in any order, so each is written when
 * it is ready. */
#include "output/safe_text.h"
#include "perfdata/bytes.h"
#include "report/formats/formats.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* The numbers of the fields that are used, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    ID = 1, /* of a mapping, a location and a function */

    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINED = 10,

    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    LONGEST_NUMBER = 10,
    FLUSH_SIZE = 1 << 16,
};

struct pprof_writer {
    struct report *report;
    gzFile file;
    struct bytes profile;
    struct bytes part;  /* of the profile */
    struct bytes inner; /* of the part */
    struct interner strings;
    struct interner functions;
    struct map mappings; /* the ids of the binaries that have been written */
};

static void put_number(struct bytes *message, uint64_t number)
{
    unsigned char digits[LONGEST_NUMBER], *end = digits;
    for (; number >= 0x80; number >>= 7)
        *end++ = (unsigned char)(number | 0x80);
    *end++ = (unsigned char)number;
    bytes_put(message, digits, (size_t)(end - digits));
}

static void put_field(struct bytes *message, unsigned field, uint64_t number)
{
    put_number(message, field << 3 | WIRE_NUMBER);
    put_number(message, number);
}

static void put_bytes(struct bytes *message, unsigned field, const void *bytes, size_t size)
{
    put_number(message, field << 3 | WIRE_BYTES);
    put_number(message, size);
    bytes_put(message, bytes, size);
}

/* Empties `inner`. */
static void put_message(struct bytes *outer, unsigned field, struct bytes *inner)
{
    put_bytes(outer, field, inner->data.items, inner->data.count);
    require_memory(!outer->exhausted && !inner->exhausted);
    inner->data.count = 0;
}

static void flush(struct pprof_writer *writer)
{
    gzfwrite(writer->profile.data.items, 1, writer->profile.data.count, writer->file);
    writer->profile.data.count = 0;
}

static void end_part(struct pprof_writer *writer, unsigned field)
{
    put_message(&writer->profile, field, &writer->part);
    if (writer->profile.data.count >= FLUSH_SIZE)
        flush(writer);
}

static uint64_t string_of(struct pprof_writer *writer, const char *text)
{
    size_t known = writer->strings.keys.count;
    text = text ? text : "";
    size_t number = pool_intern(writer->report->pool, &writer->strings, text, strlen(text));
    if (number == known) {
        char *valid = safe_utf8(text);
        require_memory(valid);
        put_bytes(&writer->profile, PROFILE_STRING, valid, strlen(valid));
        free(valid);
    }
    return number;
}

static void write_type(struct pprof_writer *writer, const char *name, const char *unit)
{
    put_field(&writer->part, TYPE_NAME, string_of(writer, name));
    put_field(&writer->part, TYPE_UNIT, string_of(writer, unit));
    end_part(writer, PROFILE_SAMPLE_TYPE);
}

/* Each event that has samples gives two values: their number, and their period. */
static void write_types(struct pprof_writer *writer)
{
    struct report *report = writer->report;
    const char *shown = NULL;
    for (size_t i = 0; i < report->events.count; i++) {
        if (!report->events.items[i].samples)
            continue;
        const struct tally_sampled_event *event = report->samples->events.items[i];
        const char *samples = report->sampled_events > 1
                                  ? pool_printf(report->pool, "%s_samples", event->name)
                                  : "samples";
        write_type(writer, samples, "count");
        write_type(writer, event->name, event_counts_time(event) ? "nanoseconds" : "count");
        if (!shown)
            shown = report->events.items[i].period ? event->name : samples;
    }
    if (shown)
        put_field(&writer->profile, PROFILE_DEFAULT_TYPE, string_of(writer, shown));
    else
        write_type(writer, "samples", "count");
}

static uint64_t mapping_of(struct pprof_writer *writer, const struct binary *binary)
{
    uint64_t id = map_get(&writer->mappings, (uintptr_t)binary);
    if (id)
        return id;
    id = writer->mappings.count + 1;
    pool_put(writer->report->pool, &writer->mappings, (uintptr_t)binary, id);
    struct bytes *mapping = &writer->inner;
    put_field(mapping, ID, id);
    put_field(mapping, MAPPING_LIMIT, UINT64_MAX);
    put_field(mapping, MAPPING_FILE, string_of(writer, binary->path));
    put_field(mapping, MAPPING_BUILD_ID, string_of(writer, build_id_text(&binary->build_id).text));
    /* These keep pprof from looking the names up again, perhaps in a file that has changed. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        put_field(mapping, field, true);
    put_message(&writer->profile, PROFILE_MAPPING, mapping);
    return id;
}

static uint64_t function_of(struct pprof_writer *writer, const struct site_frame *frame)
{
    uint64_t key[] = { string_of(writer, frame->name->shown), string_of(writer, frame->file) };
    size_t known = writer->functions.keys.count;
    size_t number = pool_intern(writer->report->pool, &writer->functions, key, sizeof key);
    if (number == known) {
        put_field(&writer->inner, ID, number + 1);
        put_field(&writer->inner, FUNCTION_NAME, key[0]);
        put_field(&writer->inner, FUNCTION_FILE, key[1]);
        put_message(&writer->profile, PROFILE_FUNCTION, &writer->inner);
    }
    return number + 1;
}

static void write_location(struct pprof_writer *writer, size_t label)
{
    const struct report *report = writer->report;
    const struct site *site =
        report->symbols->sites.items[*key_groups_values(&report->stacks->labels, label)];
    put_field(&writer->part, ID, label + 1);
    put_field(&writer->part, LOCATION_MAPPING, mapping_of(writer, site->binary));
    put_field(&writer->part, LOCATION_ADDRESS, site->offset);
    for (const struct site_frame *frame = site->frames; frame < site->frames + site->frame_count;
         frame++) {
        if (!frame->name || (frame->inlined && report_has_call_graph(report)))
            continue;
        uint64_t function = function_of(writer, frame);
        put_field(&writer->inner, LINE_FUNCTION, function);
        put_field(&writer->inner, LINE_NUMBER, frame->line);
        put_message(&writer->part, LOCATION_LINE, &writer->inner);
    }
    end_part(writer, PROFILE_LOCATION);
}

static void write_sample(struct pprof_writer *writer, struct labelled_stack stack)
{
    const struct report *report = writer->report;
    const struct key_groups *groups = &report->stacks->groups;
    for (uint32_t i = 0; i < stack.depth; i++)
        put_number(&writer->inner, (uint64_t)stack.labels[i] + 1);
    put_message(&writer->part, SAMPLE_LOCATIONS, &writer->inner);

    uint64_t event = key_groups_event(groups, stack.group);
    for (size_t i = 0; i < report->events.count; i++) {
        if (!report->events.items[i].samples)
            continue;
        put_number(&writer->inner, i == event ? stack.weight.samples : 0);
        put_number(&writer->inner, i == event ? stack.weight.period : 0);
    }
    put_message(&writer->part, SAMPLE_VALUES, &writer->inner);

    for (size_t i = 0; i < groups->keys.count; i++) {
        const struct report_key *key = groups->keys.keys[i];
        struct number room;
        const char *text = key_text(report, key, key_groups_values(groups, stack.group)[i], &room);
        if (!text || key->column.roles & COLUMN_SECTION)
            continue;
        put_field(&writer->inner, LABEL_KEY, string_of(writer, key->column.name));
        put_field(&writer->inner, LABEL_TEXT, string_of(writer, text));
        put_message(&writer->part, SAMPLE_LABEL, &writer->inner);
    }
    end_part(writer, PROFILE_SAMPLE);
}

static void write_profile(struct pprof_writer *writer)
{
    struct report *report = writer->report;
    string_of(writer, "");
    write_types(writer);
    if (!report->samples->origin.time_in_ticks)
        put_field(&writer->profile, PROFILE_DURATION, report->last_time - report->first_time);
    if (report->damage.code) {
        const char *text = pool_printf(report->pool, "partial: %s", report->damage.message);
        put_field(&writer->profile, PROFILE_COMMENT, string_of(writer, text));
    }
    for (size_t i = 0; i < report->notes.list.count; i++)
        put_field(&writer->profile, PROFILE_COMMENT,
                  string_of(writer, report->notes.list.items[i]));
    /* pprof takes the first mapping for the program's, which the kernel maps first too. */
    for (size_t i = 0; i < report->symbols->binaries.count; i++) {
        const struct binary *binary = report->symbols->binaries.items[i];
        if (binary->kind == BINARY_FILE && binary->loaded)
            mapping_of(writer, binary);
    }
    for (size_t i = 0; i < key_groups_count(&report->stacks->labels); i++)
        write_location(writer, i);
    for (size_t i = 0; i < report->stacks->weights.count; i++)
        write_sample(writer, stacks_at(report->stacks, i));
    flush(writer);
}

int pprof_write(struct report *report, struct tally_error *why)
{
    int fd = dup(fileno(report->out->file));
    struct pprof_writer writer = { .report = report, .file = fd < 0 ? NULL : gzdopen(fd, "wb1") };
    if (!writer.file) {
        int status = fail_errno(why, "cannot write the profile");
        close(fd);
        return status;
    }
    write_profile(&writer);
    int failure;
    gzerror(writer.file, &failure);
    int status = gzclose(writer.file) != Z_OK || failure != Z_OK
                     ? fail_errno(why, "cannot write the profile")
                     : 0;
    require_memory(!writer.profile.exhausted);
    free(writer.profile.data.items);
    free(writer.part.data.items);
    free(writer.inner.data.items);
    return status;
}
