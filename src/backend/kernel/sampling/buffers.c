/*
 * The ring buffers of a sampled target: one for each CPU, or one for a single thread. They belong
 * to the tracker, an event that counts nothing and reports mappings, names, forks and exits. It
 * runs on every CPU and from the open on, so that none is missed wherever and whenever sampling is
 * on.
 */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/counting/read.h"
#include "backend/kernel/diagnosis/diagnosis.h"
#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/ring.h"
#include "base/clock.h"
#include "sample/perf_fields.h"
#include "sample/perf_record.h"

#include <errno.h>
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

struct cpu_buffer {
    const struct event_file *owner; /* of the tracker */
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

struct sample_buffers {
    struct variant tracker_variant;
    struct open_event tracker;
    struct cpu_buffer *items;
    size_t count;
    struct owned_fd epoll;
    struct perf_decoder decoder;

    /* Records are taken from this buffer for as long as they are no younger than the limit. */
    struct cpu_buffer *current;
    uint64_t current_limit;

    uint64_t lost_in_rings;
    uint64_t lost_at_stop;
    uint64_t lost_reported;
    struct lost_record loss;
};

static struct perf_event_attr tracker_attr(void)
{
    struct perf_event_attr attr = DUMMY_ATTR;
    attr.sample_type = PERF_COMMON_FIELDS;
    attr.sample_id_all = attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

/* What the most demanding event asks for. With a period, samples come as fast as the events do. */
static struct tally_sampling_opts largest_demand(const struct kernel_session *session)
{
    struct tally_sampling_opts most = { .buffer_size = session->target->sampling->buffer_size };
    for (size_t i = 0; i < session->counter_count; i++) {
        const struct counter *counter = session->counters[i];
        const struct kernel_event *event = counter->encoding;
        struct tally_sampling_opts own =
            event_sampling(&counter->options, session->target->sampling);
        most.fields |= own.fields;
        most.period |= own.period || samples_every_hit(&event->variants->attr);
        most.stack_size = own.stack_size > most.stack_size ? own.stack_size : most.stack_size;
    }
    return most;
}

/* The stack size is for events that ask for none of their own. */
static void set_buffer_size(struct kernel_sampler *sampler, size_t buffer_size)
{
    size_t stack = buffer_size / FEWEST_STACKS_IN_BUFFER;
    sampler->stack_size = stack > USUAL_STACK      ? USUAL_STACK
                          : stack < SMALLEST_STACK ? SMALLEST_STACK
                                                   : stack;
    sampler->buffer_size = buffer_size;
}

static size_t default_size(const struct target *target, const struct tally_sampling_opts *opts)
{
    /* Each thread may open a set of its own, and all share one limit on locked memory. */
    bool of_thread = target->scope == TALLY_SCOPE_THREAD;
    size_t wanted = !of_thread && opts->period ? BUFFER_FOR_BURSTS : 0;
    if (opts->fields & TALLY_SAMPLE_USER_STATE)
        wanted = (of_thread ? FEWEST_STACKS_IN_BUFFER : USUAL_STACKS_IN_BUFFER) *
                 (opts->stack_size ? opts->stack_size : USUAL_STACK);
    /* Threads can switch far more often than they are sampled. */
    if (target->sampling->flags & SAMPLING_WAITS)
        wanted *= 4;
    size_t share = ALL_BUFFERS / (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t size = USUAL_BUFFER;
    while (size < wanted && 2 * size <= share)
        size *= 2;
    return size;
}

void buffers_choose_sizes(struct kernel_sampler *sampler)
{
    struct perf_event_attr attr = tracker_attr();
    attr.build_id = 1;
    sampler->gives_build_ids = place_accepts(attr, (struct place){ .cpu = -1 });
    attr.read_format |= FORMAT_LOST;
    sampler->counts_losses = place_accepts(attr, (struct place){ .cpu = -1 });

    struct tally_sampling_opts opts = largest_demand(&sampler->session);
    size_t wanted =
        opts.buffer_size ? opts.buffer_size : default_size(sampler->session.target, &opts);
    /* The largest record must fit. */
    size_t size =
        opts.fields & TALLY_SAMPLE_USER_STATE ? 2 * SMALLEST_BUFFER : (size_t)getpagesize();
    while (size < wanted)
        size *= 2;
    set_buffer_size(sampler, size);
}

static void ask_for_tracking(const struct kernel_sampler *sampler, struct perf_event_attr *attr)
{
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = fields_need_data_mappings(sampler->session.target->sampling->fields);
    attr->build_id = sampler->gives_build_ids;
}

static int open_tracker(struct kernel_sampler *sampler, struct tally_error *why)
{
    struct sample_buffers *buffers = sampler->buffers;
    struct variant *variant = &buffers->tracker_variant;
    *variant = (struct variant){ .attr = tracker_attr(), .pmu = { .name = "software" } };
    struct perf_event_attr *attr = &variant->attr;
    places_set_inheritance(sampler->session.target, &variant->pmu, attr);
    /* Old kernels lack it, and it would only spare a few records. */
    attr->inherit_thread = 0;
    attr->disabled = attr->enable_on_exec = sampler->session.target->scope == TALLY_SCOPE_COMMAND;
    attr->read_format |= sampler->counts_losses ? FORMAT_LOST : 0;
    attr->watermark = 1;
    attr->wakeup_watermark = (uint32_t)(sampler->buffer_size / 4);
    ask_for_tracking(sampler, attr);
    buffers->tracker =
        (struct open_event){ .variant = variant, .pmu = &variant->pmu, .attr = *attr };

    struct places everywhere = sampler->session.places;
    struct place place = { 0 };
    int status = everywhere.by_cpu ? machine_online_cpus(&everywhere.cpus, why) : 0;
    if (status == 0)
        status = session_open_event(&sampler->session, &buffers->tracker, &everywhere, &place, why);
    if (status != 0)
        return status < 0 ? status : error_negative(explain_refusal(status, variant, place, why));
    size_t count = everywhere.by_cpu ? cpus_count(&everywhere.cpus) : 1;
    buffers->items = arena_alloc(&sampler->session.arena, count, sizeof *buffers->items);
    return buffers->items ? 0 : fail_memory(why);
}

static struct cpu_buffer *buffer_of(const struct sample_buffers *buffers, int cpu)
{
    for (size_t i = 0; i < buffers->count; i++)
        if (buffers->items[i].owner->place.cpu == cpu)
            return &buffers->items[i];
    return NULL;
}

static int map_buffers(struct kernel_sampler *sampler, struct tally_error *why)
{
    struct sample_buffers *buffers = sampler->buffers;
    int status = 0;
    for (size_t i = 0; status == 0 && i < buffers->tracker.file_count; i++) {
        const struct event_file *file = &buffers->tracker.files[i];
        if (!owned_fd_was_opened(&file->fd) || buffer_of(buffers, file->place.cpu))
            continue;
        struct cpu_buffer *buffer = &buffers->items[buffers->count++];
        *buffer = (struct cpu_buffer){ .owner = file };
        status = ring_map(&buffer->ring, owned_fd_get(&file->fd),
                          sampler->buffer_size / (size_t)getpagesize(), why);
    }
    return status;
}

int buffers_open(struct kernel_sampler *sampler, struct tally_error *why)
{
    for (;;) {
        sampler->buffers = arena_alloc(&sampler->session.arena, 1, sizeof *sampler->buffers);
        if (!sampler->buffers)
            return fail_memory(why);
        int status = open_tracker(sampler, why);
        if (status < 0)
            return status;
        status = map_buffers(sampler, why);
        /* Other processes use up locked memory too, so only trying tells what is left. */
        if ((status != TALLY_E_LIMIT && status != TALLY_E_NO_MEMORY) ||
            sampler->session.target->sampling->buffer_size ||
            sampler->buffer_size / 2 <
                SMALLEST_BUFFER + 2 * largest_demand(&sampler->session).stack_size)
            return status;
        buffers_close(sampler, false);
        set_buffer_size(sampler, sampler->buffer_size / 2);
    }
}

/* Sends a stream's records to the buffers, and notes the ids that they will carry. */
static int connect_stream(struct sample_buffers *buffers, const struct open_event *stream,
                          uint64_t *ids, size_t *id_count, struct tally_error *why)
{
    for (const struct event_file *file = stream->files; file < stream->files + stream->file_count;
         file++) {
        const struct cpu_buffer *buffer = buffer_of(buffers, file->place.cpu);
        if (!owned_fd_was_opened(&file->fd) || !buffer)
            continue;
        ids[(*id_count)++] = file->id;
        if (file == buffer->owner)
            continue;
        errno =
            -event_file_ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)buffer->owner->fd.number);
        if (errno)
            return fail_errno(why, "cannot connect an event to its buffer");
    }
    return 0;
}

/* The tracker's records pass as those of the first stream, so that nobody sees a further event. */
static int describe_stream(struct kernel_sampler *sampler, size_t index, struct tally_error *why)
{
    struct sample_buffers *buffers = sampler->buffers;
    struct open_event *stream = &sampler->session.events[index];
    size_t most = stream->file_count + (index ? 0 : buffers->tracker.file_count);
    uint64_t *ids = arena_alloc(&sampler->session.arena, most, sizeof *ids);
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
    sampler->streams[index].ids = ids;
    sampler->streams[index].id_count = count;
    return status;
}

/* A descriptor hangs up for good when its thread ends, hence all of them, and by their edges. Past
 * the limit on watches there is no descriptor, and the buffers are polled now and then. */
static void watch_buffers(struct sample_buffers *buffers)
{
    bool fine = owned_fd_adopt(&buffers->epoll, epoll_create1(EPOLL_CLOEXEC)) == 0;
    for (size_t i = 0; fine && i < buffers->tracker.file_count; i++) {
        int fd = owned_fd_get(&buffers->tracker.files[i].fd);
        struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
        fine = fd < 0 || epoll_ctl(buffers->epoll.number, EPOLL_CTL_ADD, fd, &wanted) == 0;
    }
    if (!fine)
        owned_fd_close(&buffers->epoll);
}

int buffers_connect(struct kernel_sampler *sampler, struct tally_error *why)
{
    struct sample_buffers *buffers = sampler->buffers;
    int status = 0;
    for (size_t i = 0; status == 0 && i < sampler->session.event_count; i++)
        status = describe_stream(sampler, i, why);
    watch_buffers(buffers);
    return status;
}

void buffers_close(struct kernel_sampler *sampler, bool inherited)
{
    struct sample_buffers *buffers = sampler->buffers;
    if (!buffers)
        return;
    owned_fd_close(&buffers->epoll);
    for (size_t i = 0; i < buffers->count; i++)
        ring_unmap(&buffers->items[i].ring, inherited);
    open_event_close(&buffers->tracker, inherited);
    perf_decoder_free(&buffers->decoder);
    sampler->buffers = NULL;
}

static int buffers_fd(struct session *session)
{
    const struct sample_buffers *buffers = ((struct kernel_sampler *)session)->buffers;
    return buffers ? owned_fd_get(&buffers->epoll) : -1;
}

static uint64_t losses_of(const struct kernel_sampler *sampler, const struct open_event *event)
{
    uint64_t *words = sampler->session.buffer;
    uint64_t lost = 0;
    for (size_t i = 0; i < event->file_count; i++)
        if (event_file_read(event, &event->files[i], false, words) > 0)
            lost += words[id_position(event) + 1];
    return lost;
}

/* A ring tells of losses only with the next record that fits, and after a stop there is none. */
void buffers_note_stop(struct kernel_sampler *sampler)
{
    struct sample_buffers *buffers = sampler->buffers;
    if (!buffers || !sampler->counts_losses)
        return;
    buffers->lost_at_stop = losses_of(sampler, &buffers->tracker);
    for (size_t i = 0; i < sampler->session.event_count; i++)
        buffers->lost_at_stop += losses_of(sampler, &sampler->session.events[i]);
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

static bool has_head(struct cpu_buffer *buffer)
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
static void choose_current(struct sample_buffers *buffers)
{
    uint64_t horizon = 0;
    for (struct cpu_buffer *buffer = buffers->items; buffer < buffers->items + buffers->count;
         buffer++)
        if (has_head(buffer) && buffer->head_time > horizon)
            horizon = buffer->head_time;
    buffers->current = NULL;
    buffers->current_limit = horizon;
    for (struct cpu_buffer *buffer = buffers->items; buffer < buffers->items + buffers->count;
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

static const struct perf_event_header *take_oldest(struct sample_buffers *buffers)
{
    struct cpu_buffer *buffer = buffers->current;
    if (!buffer || !has_head(buffer) || buffer->head_time > buffers->current_limit)
        choose_current(buffers);
    if (!buffers->current) {
        /* Readiness is cleared before the last look, so that none that comes later is missed. */
        struct epoll_event ready[64];
        while (epoll_wait(owned_fd_get(&buffers->epoll), ready, COUNT_OF(ready), 0) ==
               COUNT_OF(ready))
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
static const struct perf_event_header *report_losses(struct sample_buffers *buffers, uint64_t total)
{
    if (total <= buffers->lost_reported)
        return NULL;
    buffers->loss.lost = total - buffers->lost_reported;
    buffers->lost_reported = total;
    return &buffers->loss.header;
}

static const struct perf_event_header *next_raw(struct session *session)
{
    const struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    struct sample_buffers *buffers = sampler->buffers;
    if (!buffers)
        return NULL;
    for (const struct perf_event_header *record; (record = take_oldest(buffers));) {
        if (record->type != PERF_RECORD_LOST)
            return record;
        memcpy(&buffers->loss, record, sizeof buffers->loss);
        buffers->lost_in_rings += buffers->loss.lost;
        if ((record = report_losses(buffers, buffers->lost_in_rings)))
            return record;
    }
    if (buffers->lost_at_stop <= buffers->lost_reported)
        return NULL;
    uint64_t id = sampler->streams->ids[0];
    buffers->loss = (struct lost_record){
        .header = { .type = PERF_RECORD_LOST, .size = sizeof buffers->loss },
        .id = id,
        .trailer = { .pid = -1, .tid = -1, .time = clock_now_ns(), .id = id },
    };
    return report_losses(buffers, buffers->lost_at_stop);
}

int buffers_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why)
{
    const struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    struct sample_buffers *buffers = sampler->buffers;
    int status = 0;
    while (buffers && (status = perf_group_next(&buffers->decoder, record, why)) == 0) {
        const struct perf_event_header *raw = next_raw(session);
        if (!raw)
            return 0;
        status = perf_decode(&buffers->decoder, raw, raw->size, record, why);
        if (status < 0)
            return status;
        /* A sample that holds a whole group's counts becomes one sample for each member. */
        if (status == PERF_DECODED_RECORD && !perf_group_begin(&buffers->decoder, record)) {
            status = 1;
            break;
        }
    }
    if (status > 0 && record->kind == TALLY_RECORD_SAMPLE)
        record->sample.event = (uint32_t)sampler->session.events[record->sample.event].counter;
    return status;
}

static size_t list_streams(struct session *session, const struct perf_stream **streams)
{
    struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    *streams = sampler->streams;
    return sampler->session.event_count;
}

const struct perf_feed buffers_feed = { list_streams, next_raw, buffers_fd };
