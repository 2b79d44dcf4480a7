#include "perfdata/writer.h"

#include "base/error.h"
#include "perfdata/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* Small enough to stay in a cache between the ring and the file. */
    FLUSH_SIZE = 256 << 10,
    KNOWN_FEATURES = 64,
};

struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size;
    struct perfdata_section attrs;
    struct perfdata_section data; /* its size stays 0 until the file is whole */
    struct perfdata_section unused;
    uint64_t features[PERFDATA_FEATURE_BITS / 64];
};

static int write_pending(struct perfdata_writer *writer, struct tally_error *why)
{
    if (writer->pending.exhausted)
        return fail_memory(why);
    for (size_t done = 0; done < writer->pending.data.count;) {
        ssize_t size = TEMP_FAILURE_RETRY(write(writer->fd, writer->pending.data.items + done,
                                                writer->pending.data.count - done));
        if (size < 0)
            return fail_errno(why, "the write failed");
        done += (size_t)size;
        writer->written += (size_t)size;
    }
    writer->pending.data.count = 0;
    return 0;
}

/* The attrs follow the header, their ids follow them, and then comes the data. */
static struct file_header header_of(const struct perfdata_description *description)
{
    struct file_header header = {
        .magic = PERFDATA_MAGIC,
        .size = sizeof header,
        .attr_size = sizeof(struct perf_event_attr) + sizeof(struct perfdata_section),
    };
    header.attrs =
        (struct perfdata_section){ sizeof header, description->event_count * header.attr_size };
    header.data.offset = header.attrs.offset + header.attrs.size;
    for (size_t i = 0; i < description->event_count; i++)
        header.data.offset += description->events[i].id_count * sizeof(uint64_t);
    return header;
}

static void put_file_head(struct bytes *bytes, const struct perfdata_description *description)
{
    struct file_header header = header_of(description);
    bytes_put(bytes, &header, sizeof header);
    struct perfdata_section ids = { header.attrs.offset + header.attrs.size, 0 };
    for (size_t i = 0; i < description->event_count; i++) {
        ids = (struct perfdata_section){ ids.offset + ids.size,
                                         description->events[i].id_count * sizeof(uint64_t) };
        bytes_put(bytes, &description->events[i].attr, sizeof(struct perf_event_attr));
        bytes_put(bytes, &ids, sizeof ids);
    }
    for (size_t i = 0; i < description->event_count; i++)
        bytes_put(bytes, description->events[i].ids,
                  description->events[i].id_count * sizeof(uint64_t));
}

static void put_stream_features(struct bytes *bytes, const struct perfdata_description *description)
{
    for (unsigned feature = PERFDATA_FEATURE_BUILD_ID; feature < KNOWN_FEATURES; feature++) {
        size_t start = bytes_begin_record(bytes, PERFDATA_RECORD_FEATURE, 0);
        bytes_put_u64(bytes, feature);
        size_t body = bytes->data.count;
        describe_feature(bytes, description, feature);
        if (bytes->data.count == body)
            bytes->data.count = start;
        else
            bytes_end_record(bytes, start);
    }
    size_t size = description->tracing.data.count;
    if (!size)
        return;
    size_t start = bytes_begin_record(bytes, PERFDATA_RECORD_TRACING_DATA, 0);
    bytes_put_u32(bytes, (uint32_t)(size + 7) & ~7U);
    bytes_end_record(bytes, start);
    bytes_put(bytes, description->tracing.data.items, size);
    bytes_pad(bytes, start);
}

static int put_stream_head(struct bytes *bytes, const struct perfdata_description *description,
                           struct tally_error *why)
{
    bytes_put(bytes, PERFDATA_MAGIC, strlen(PERFDATA_MAGIC));
    bytes_put_u64(bytes, PERFDATA_PIPE_HEADER_SIZE);
    for (size_t i = 0; i < description->event_count; i++) {
        const struct written_event *event = &description->events[i];
        size_t start = bytes_begin_record(bytes, PERFDATA_RECORD_ATTR, PERFDATA_ATTR_PROMISES_END);
        bytes_put(bytes, &event->attr, sizeof event->attr);
        bytes_put(bytes, event->ids, event->id_count * sizeof *event->ids);
        if (!bytes_end_record(bytes, start))
            return fail(why, TALLY_E_LIMIT,
                        "a pipe cannot describe %zu descriptors of one event; record to a file",
                        event->id_count);
    }
    put_stream_features(bytes, description);
    return 0;
}

/* The description at the end has the names too, but a file that is cut short lacks it. */
static void put_names(struct bytes *bytes, const struct perfdata_description *description)
{
    for (size_t i = 0; i < description->event_count; i++) {
        size_t start = bytes_begin_record(bytes, PERFDATA_RECORD_EVENT_UPDATE, 0);
        bytes_put_u64(bytes, PERFDATA_UPDATE_NAME);
        bytes_put_u64(bytes, description->events[i].ids[0]);
        bytes_put_text(bytes, description->events[i].name);
        bytes_end_record(bytes, start);
    }
}

int writer_begin(struct perfdata_writer *writer, int fd, bool is_stream,
                 const struct perfdata_description *description, struct tally_error *why)
{
    *writer =
        (struct perfdata_writer){ .fd = fd, .is_stream = is_stream, .description = description };
    int status = 0;
    if (is_stream)
        status = put_stream_head(&writer->pending, description, why);
    else
        put_file_head(&writer->pending, description);
    put_names(&writer->pending, description);
    return status < 0 ? status : writer_flush(writer, why);
}

/* A reader holds records back until the end of a round tells it that no older ones can follow. */
static int end_round(struct perfdata_writer *writer, unsigned misc, struct tally_error *why)
{
    struct bytes *pending = &writer->pending;
    bytes_end_record(pending, bytes_begin_record(pending, PERFDATA_RECORD_FINISHED_ROUND, misc));
    return write_pending(writer, why);
}

int writer_flush(struct perfdata_writer *writer, struct tally_error *why)
{
    return writer->pending.data.count || writer->pending.exhausted ? end_round(writer, 0, why) : 0;
}

int writer_flush_if_full(struct perfdata_writer *writer, struct tally_error *why)
{
    return writer->pending.data.count < FLUSH_SIZE ? 0 : writer_flush(writer, why);
}

int writer_add(struct perfdata_writer *writer, const struct tally_record *record,
               struct tally_error *why)
{
    encode_record(&writer->pending, writer->description, record);
    return writer_flush_if_full(writer, why);
}

/* An index of sections, one for each bit that is set, and then their bodies. */
static void put_file_features(struct perfdata_writer *writer, struct file_header *header)
{
    struct bytes bodies = { 0 };
    struct perfdata_section sections[KNOWN_FEATURES];
    size_t count = 0;
    for (unsigned feature = 0; feature < KNOWN_FEATURES; feature++) {
        size_t start = bodies.data.count;
        describe_feature(&bodies, writer->description, feature);
        if (bodies.data.count == start)
            continue;
        header->features[0] |= UINT64_C(1) << feature;
        sections[count++] = (struct perfdata_section){ start, bodies.data.count - start };
    }
    for (size_t i = 0; i < count; i++)
        sections[i].offset += writer->written + count * sizeof *sections;
    bytes_put(&writer->pending, sections, count * sizeof *sections);
    bytes_put(&writer->pending, bodies.data.items, bodies.data.count);
    writer->pending.exhausted |= bodies.exhausted;
    free(bodies.data.items);
}

int writer_finish(struct perfdata_writer *writer, struct tally_error *why)
{
    int status = end_round(writer, PERFDATA_ROUND_IS_END, why);
    if (status < 0 || writer->is_stream)
        return status;
    uint64_t data_end = writer->written;
    struct file_header header = header_of(writer->description);
    header.data.size = data_end - header.data.offset;
    put_file_features(writer, &header);
    status = write_pending(writer, why);
    if (status == 0 && pwrite(writer->fd, &header, sizeof header, 0) != sizeof header)
        status = fail_errno(why, "the write failed");
    /* In an unfinished file, half a description would be taken for records. */
    if (status < 0 && ftruncate(writer->fd, (off_t)data_end) == 0)
        writer->written = data_end;
    return status;
}

void writer_free(struct perfdata_writer *writer)
{
    free(writer->pending.data.items);
}

bool perfdata_is_unfinished(const char *path)
{
    struct file_header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool has_header = read(fd, &header, sizeof header) == sizeof header;
    close(fd);
    return has_header && memcmp(header.magic, PERFDATA_MAGIC, sizeof header.magic) == 0 &&
           header.size == sizeof header && !header.data.size;
}
