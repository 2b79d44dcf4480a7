/*
 * The buffers of a sampled target: one for each CPU, or one for a single thread. They belong to the
 * tracker, an event that counts nothing and reports mappings, names, forks and exits. It runs on
 * every CPU and from the open on, so that none is missed wherever and whenever sampling is on.
 */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"
#include "backend/kernel/system/ring.h"
#include "base/clock.h"
#include "sample/perf_fields.h"
#include "sample/perf_record.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    USUAL_BUFFER = 512 << 10, /* what the kernel lets every user lock for each CPU */
    BUFFER_FOR_BURSTS = 4 << 20,
    SMALLEST_BUFFER = 64 << 10,
    ALL_BUFFERS = 256 << 20,
    USUAL_STACK = 32 << 10,
    SMALLEST_STACK = 8 << 10,
    USUAL_STACKS_IN_BUFFER = 256,
    FEWEST_STACKS_IN_BUFFER =
        64, /* a smaller buffer gets smaller stacks, rather than lose samples */
};

struct buffer {
    int cpu;
    int fd;
    struct ring ring;
    const struct perf_event_header *head; /* taken from the ring and not yet delivered, or NULL */
    uint64_t head_time;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t lost;
    struct perf_trailer trailer;
};

struct buffers {
    struct variant tracker_variant;
    struct stream tracker;
    struct buffer *items;
    size_t count;
    int epoll_fd;
    struct perf_decoder decoder;

    /* Records are taken from this buffer for as long as they are no younger than the limit. */
    struct buffer *current;
    uint64_t current_limit;

    uint64_t lost_in_rings;
    uint64_t lost_at_stop;
    uint64_t lost_told;
    struct lost_record loss;
};

static struct perf_event_attr tracker_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .sample_type = PERF_COMMON_FIELDS,
        .sample_id_all = 1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void choose_sizes(struct sampler *sampler, size_t buffer_size)
{
    size_t stack = buffer_size / FEWEST_STACKS_IN_BUFFER;
    stack = stack > USUAL_STACK ? USUAL_STACK : stack < SMALLEST_STACK ? SMALLEST_STACK : stack;
    size_t asked = sampler->target->sampling->stack_size;
    sampler->stack_size = asked ? asked : stack;
    sampler->buffer_size = buffer_size;
}

/* With a period, samples come as fast as the events do. */
static bool may_burst(const struct sampler *sampler)
{
    bool bursts = sampler->target->sampling->period;
    for (size_t i = 0; i < sampler->counter_count; i++) {
        const struct kernel_event *event = sampler->counters[i]->encoding;
        bursts |= samples_every_hit(&event->variants->attr);
    }
    return bursts;
}

static size_t default_size(const struct sampler *sampler)
{
    const struct tally_sampling_opts *opts = sampler->target->sampling;
    /* Each thread may open a set of its own, and all share one limit on locked memory. */
    bool of_thread = sampler->target->scope == TALLY_SCOPE_THREAD;
    size_t roomy = !of_thread && may_burst(sampler) ? BUFFER_FOR_BURSTS : 0;
    if (opts->fields & TALLY_SAMPLE_USER_STATE)
        roomy = (of_thread ? FEWEST_STACKS_IN_BUFFER : USUAL_STACKS_IN_BUFFER) *
                (opts->stack_size ? opts->stack_size : USUAL_STACK);
    size_t share = ALL_BUFFERS / (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t size = USUAL_BUFFER;
    while (size < roomy && 2 * size <= share)
        size *= 2;
    return size;
}

void buffers_survey(struct sampler *sampler)
{
    struct perf_event_attr attr = tracker_attr();
    attr.build_id = 1;
    sampler->gives_build_ids = place_accepts(attr, (struct place){ .cpu = -1 });
    attr.read_format |= FORMAT_LOST;
    sampler->counts_losses = place_accepts(attr, (struct place){ .cpu = -1 });

    const struct tally_sampling_opts *opts = sampler->target->sampling;
    size_t wanted = opts->buffer_size ? opts->buffer_size : default_size(sampler);
    /* The largest record must fit. */
    size_t size =
        opts->fields & TALLY_SAMPLE_USER_STATE ? 2 * SMALLEST_BUFFER : (size_t)getpagesize();
    while (size < wanted)
        size *= 2;
    choose_sizes(sampler, size);
}

static void ask_for_tracking(const struct sampler *sampler, struct perf_event_attr *attr)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = fields_need_data_mappings(sampler->target->sampling->fields);
    attr->build_id = sampler->gives_build_ids;
}

static int open_tracker(struct sampler *sampler, struct tally_error *why)
{
    struct buffers *buffers = sampler->buffers;
    struct variant *variant = &buffers->tracker_variant;
    *variant = (struct variant){ .attr = tracker_attr(), .pmu = { .name = "software" } };
    struct perf_event_attr *attr = &variant->attr;
    places_set_inheritance(sampler->target, &variant->pmu, attr);
    /* Old kernels lack it, and it would only spare a few records. */
    attr->inherit_thread = 0;
    attr->disabled = attr->enable_on_exec = sampler->target->scope == TALLY_SCOPE_COMMAND;
    attr->read_format |= sampler->counts_losses ? FORMAT_LOST : 0;
    attr->watermark = 1;
    attr->wakeup_watermark = (uint32_t)(sampler->buffer_size / 4);
    ask_for_tracking(sampler, attr);
    buffers->tracker = (struct stream){ .variant = variant, .attr = *attr };

    struct places everywhere = sampler->places;
    struct tally_error cause;
    if ((everywhere.by_cpu && machine_online_cpus(&everywhere.cpus, &cause) < 0) ||
        stream_open(sampler, &buffers->tracker, &everywhere, &cause) != 0)
        return error_negative(error_copy(why, &cause));
    size_t count = everywhere.by_cpu ? cpus_count(&everywhere.cpus) : 1;
    buffers->items = arena_alloc(&sampler->arena, count, sizeof *buffers->items);
    return buffers->items ? 0 : fail_memory(why);
}

static struct buffer *buffer_of(const struct buffers *buffers, int cpu)
{
    for (size_t i = 0; i < buffers->count; i++)
        if (buffers->items[i].cpu == cpu)
            return &buffers->items[i];
    return NULL;
}

static int map_buffers(struct sampler *sampler, struct tally_error *why)
{
    struct buffers *buffers = sampler->buffers;
    int status = 0;
    for (size_t i = 0; status == 0 && i < buffers->tracker.tap_count; i++) {
        const struct tap *tap = &buffers->tracker.taps[i];
        if (tap->fd < 0 || buffer_of(buffers, tap->place.cpu))
            continue;
        struct buffer *buffer = &buffers->items[buffers->count++];
        *buffer = (struct buffer){ .cpu = tap->place.cpu, .fd = tap->fd };
        status =
            ring_map(&buffer->ring, tap->fd, sampler->buffer_size / (size_t)getpagesize(), why);
    }
    return status;
}

int buffers_open(struct sampler *sampler, struct tally_error *why)
{
    for (;;) {
        sampler->buffers = arena_alloc(&sampler->arena, 1, sizeof *sampler->buffers);
        if (!sampler->buffers)
            return fail_memory(why);
        sampler->buffers->epoll_fd = -1;
        int status = open_tracker(sampler, why);
        if (status < 0)
            return status;
        status = map_buffers(sampler, why);
        /* Other processes use up locked memory too, so only trying tells what is left. */
        if ((status != TALLY_E_LIMIT && status != TALLY_E_NO_MEMORY) ||
            sampler->target->sampling->buffer_size ||
            sampler->buffer_size / 2 < SMALLEST_BUFFER + 2 * sampler->target->sampling->stack_size)
            return status;
        buffers_close(sampler, false);
        choose_sizes(sampler, sampler->buffer_size / 2);
    }
}

/* Sends a stream's records to the buffers, and notes the ids that they will carry. */
static int connect_stream(struct buffers *buffers, const struct stream *stream, uint64_t *ids,
                          size_t *id_count, struct tally_error *why)
{
    for (const struct tap *tap = stream->taps; tap < stream->taps + stream->tap_count; tap++) {
        const struct buffer *buffer = buffer_of(buffers, tap->place.cpu);
        if (tap->fd < 0 || !buffer)
            continue;
        int answer = os_perf_ioctl(tap->fd, PERF_EVENT_IOC_ID, (uintptr_t)&ids[(*id_count)++]);
        if (answer >= 0 && tap->fd != buffer->fd)
            answer = os_perf_ioctl(tap->fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)buffer->fd);
        if (answer < 0) {
            errno = -answer;
            return fail_errno(why, "cannot connect an event to its buffer");
        }
    }
    return 0;
}

/* The tracker's records pass as those of the first stream, so that nobody sees a further event. */
static int describe_stream(struct sampler *sampler, size_t index, struct tally_error *why)
{
    struct buffers *buffers = sampler->buffers;
    struct stream *stream = &sampler->streams[index];
    size_t most = stream->tap_count + (index ? 0 : buffers->tracker.tap_count);
    uint64_t *ids = arena_alloc(&sampler->arena, most, sizeof *ids);
    size_t count = 0;
    int status = ids ? connect_stream(buffers, stream, ids, &count, why) : fail_memory(why);
    if (status == 0 && index == 0) {
        ask_for_tracking(sampler, &stream->attr);
        status = connect_stream(buffers, &buffers->tracker, ids, &count, why);
    }
    if (status == 0)
        status = perf_decoder_add_event(&buffers->decoder, &stream->attr, why);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = perf_decoder_add_id(&buffers->decoder, ids[i], index, why);
    sampler->descriptions[index].ids = ids;
    sampler->descriptions[index].id_count = count;
    return status;
}

/* A descriptor hangs up for good when its thread ends, hence all of them, and by their edges. Past
 * the limit on watches there is no descriptor, and the buffers are looked at now and then. */
static void watch_buffers(struct buffers *buffers)
{
    buffers->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    bool fine = buffers->epoll_fd >= 0;
    for (size_t i = 0; fine && i < buffers->tracker.tap_count; i++) {
        int fd = buffers->tracker.taps[i].fd;
        struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
        fine = fd < 0 || epoll_ctl(buffers->epoll_fd, EPOLL_CTL_ADD, fd, &wanted) == 0;
    }
    if (!fine && buffers->epoll_fd >= 0) {
        close(buffers->epoll_fd);
        buffers->epoll_fd = -1;
    }
}

int buffers_connect(struct sampler *sampler, struct tally_error *why)
{
    struct buffers *buffers = sampler->buffers;
    int status = 0;
    for (size_t i = 0; status == 0 && i < sampler->stream_count; i++)
        status = describe_stream(sampler, i, why);
    watch_buffers(buffers);
    return status;
}

void buffers_close(struct sampler *sampler, bool inherited)
{
    struct buffers *buffers = sampler->buffers;
    if (!buffers)
        return;
    if (buffers->epoll_fd >= 0)
        close(buffers->epoll_fd);
    for (size_t i = 0; i < buffers->count; i++)
        ring_unmap(&buffers->items[i].ring, inherited);
    stream_close(&buffers->tracker);
    perf_decoder_free(&buffers->decoder);
    sampler->buffers = NULL;
}

int buffers_fd(struct session *session)
{
    const struct buffers *buffers = ((struct sampler *)session)->buffers;
    return buffers ? buffers->epoll_fd : -1;
}

static uint64_t losses_of(const struct stream *stream)
{
    uint64_t lost = 0;
    struct tap_count count;
    for (size_t i = 0; i < stream->tap_count; i++)
        lost += tap_read(&stream->taps[i], &count) ? count.lost : 0;
    return lost;
}

/* A ring tells of losses only with the next record that fits, and after a stop there is none. */
void buffers_note_stop(struct sampler *sampler)
{
    struct buffers *buffers = sampler->buffers;
    if (!buffers || !sampler->counts_losses)
        return;
    buffers->lost_at_stop = losses_of(&buffers->tracker);
    for (size_t i = 0; i < sampler->stream_count; i++)
        buffers->lost_at_stop += losses_of(&sampler->streams[i]);
}

static uint64_t time_of(const struct perf_event_header *record)
{
    /* A sample starts with its id, address and thread. */
    size_t offset =
        record->type == PERF_RECORD_SAMPLE
            ? sizeof *record + 3 * sizeof(uint64_t)
            : record->size - sizeof(struct perf_trailer) + offsetof(struct perf_trailer, time);
    uint64_t time;
    memcpy(&time, (const char *)record + offset, sizeof time);
    return time;
}

static bool has_head(struct buffer *buffer)
{
    if (!buffer->head && (buffer->head = ring_next(&buffer->ring)))
        buffer->head_time = time_of(buffer->head);
    return buffer->head != NULL;
}

/*
 * Finds the buffer with the oldest record. Its run ends at the next buffer's oldest, and also at
 * the newest that was seen before the scan: a buffer that was empty then can only get records that
 * did not cause those, such as the mapping that a sample lies in.
 */
static void choose_current(struct buffers *buffers)
{
    uint64_t horizon = 0;
    for (struct buffer *buffer = buffers->items; buffer < buffers->items + buffers->count; buffer++)
        if (has_head(buffer) && buffer->head_time > horizon)
            horizon = buffer->head_time;
    buffers->current = NULL;
    buffers->current_limit = horizon;
    for (struct buffer *buffer = buffers->items; buffer < buffers->items + buffers->count;
         buffer++) {
        if (!has_head(buffer) || buffer->head_time > buffers->current_limit)
            continue;
        if (buffers->current && buffers->current->head_time <= buffer->head_time) {
            buffers->current_limit = buffer->head_time;
            continue;
        }
        if (buffers->current)
            buffers->current_limit = buffers->current->head_time;
        buffers->current = buffer;
    }
}

static const struct perf_event_header *take_oldest(struct buffers *buffers)
{
    struct buffer *buffer = buffers->current;
    if (!buffer || !has_head(buffer) || buffer->head_time > buffers->current_limit)
        choose_current(buffers);
    if (!buffers->current) {
        /* Readiness is cleared before the last look, so that none that comes later is missed. */
        struct epoll_event ready[64];
        while (epoll_wait(buffers->epoll_fd, ready, COUNT_OF(ready), 0) == COUNT_OF(ready))
            continue;
        choose_current(buffers);
    }
    if (!(buffer = buffers->current))
        return NULL;
    const struct perf_event_header *record = buffer->head;
    buffer->head = NULL;
    return record;
}

/* Rings and counters tell of the same losses, so only what is new is passed on. */
static const struct perf_event_header *tell_losses(struct buffers *buffers, uint64_t total)
{
    if (total <= buffers->lost_told)
        return NULL;
    buffers->loss.lost = total - buffers->lost_told;
    buffers->lost_told = total;
    return &buffers->loss.header;
}

static const struct perf_event_header *next_raw(struct session *session)
{
    const struct sampler *sampler = (struct sampler *)session;
    struct buffers *buffers = sampler->buffers;
    if (!buffers)
        return NULL;
    for (const struct perf_event_header *record; (record = take_oldest(buffers));) {
        if (record->type != PERF_RECORD_LOST)
            return record;
        memcpy(&buffers->loss, record, sizeof buffers->loss);
        buffers->lost_in_rings += buffers->loss.lost;
        if ((record = tell_losses(buffers, buffers->lost_in_rings)))
            return record;
    }
    if (buffers->lost_at_stop <= buffers->lost_told)
        return NULL;
    uint64_t id = sampler->descriptions->ids[0];
    buffers->loss = (struct lost_record){
        .header = { .type = PERF_RECORD_LOST, .size = sizeof buffers->loss },
        .id = id,
        .trailer = { .pid = -1, .tid = -1, .time = clock_now_ns(), .id = id },
    };
    return tell_losses(buffers, buffers->lost_at_stop);
}

int buffers_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why)
{
    const struct sampler *sampler = (struct sampler *)session;
    struct buffers *buffers = sampler->buffers;
    for (const struct perf_event_header *raw; (raw = next_raw(session));) {
        int status = perf_decode(&buffers->decoder, raw, raw->size, record, why);
        if (status < 0)
            return status;
        if (status != PERF_DECODED_RECORD)
            continue;
        if (record->kind == TALLY_RECORD_SAMPLE)
            record->sample.event = (uint32_t)sampler->streams[record->sample.event].counter;
        return 1;
    }
    return 0;
}

static size_t list_streams(struct session *session, const struct perf_stream **streams)
{
    struct sampler *sampler = (struct sampler *)session;
    *streams = sampler->descriptions;
    return sampler->stream_count;
}

const struct perf_feed buffers_feed = { list_streams, next_raw, buffers_fd };
