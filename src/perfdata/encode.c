/* From the sample model to the records that the kernel would have written. */
#include "perfdata/format.h"
#include "perfdata/writer.h"
#include "sample/perf_fields.h"
#include "sample/perf_record.h"
#include "sample/perf_sample.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
    ENCODED_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY |
                     TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_BRANCHES,
    /* These keep a sample within the 64 KiB of a record. */
    MOST_CALLERS = 4096,
    MOST_BRANCHES = 1024,
};

static uint32_t type_of(const struct tally_sampled_event *event)
{
    if (event->source != TALLY_SOURCE_SIMULATED)
        return event->source == TALLY_SOURCE_SOFT ? PERFDATA_TYPE_SOFT : PERFDATA_TYPE_REGISTERS;
    return strcmp(event->pmu, "ibs_op") == 0      ? PERFDATA_TYPE_SIMULATED_OP
           : strcmp(event->pmu, "ibs_fetch") == 0 ? PERFDATA_TYPE_SIMULATED_FETCH
                                                  : PERFDATA_TYPE_SIMULATED;
}

struct perf_event_attr encode_attr(const struct tally_sampled_event *event, uint64_t fields)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = type_of(event),
        .config = event->quality == TALLY_QUALITY_MODELLED,
        .config1 = (event->is_counted ? PERFDATA_IS_COUNTED : 0U) |
                   (event->has_call_graph ? PERFDATA_HAS_CALL_GRAPH : 0U),
        .sample_period = 1,
        .exclude_kernel = event->source >= TALLY_SOURCE_SOFT,
        .mmap = 1,
        .mmap2 = 1,
        .mmap_data = (fields & TALLY_SAMPLE_DATA_ADDRESS) != 0,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_max_stack = UINT16_MAX, /* truncated chains are marked, not told by their depth */
    };
    fields = event->is_counted ? 0 : fields;
    /* For the notes of sample/data_note.h. */
    bool has_notes = event->source == TALLY_SOURCE_SOFT && fields & TALLY_SAMPLE_DATA_ADDRESS;
    perf_ask_for_fields(
        &attr, (fields & ENCODED_FIELDS) | (has_notes ? TALLY_SAMPLE_RAW : 0) | TALLY_SAMPLE_PERIOD,
        0);
    if (attr.type == PERFDATA_TYPE_SIMULATED_OP || attr.type == PERFDATA_TYPE_SIMULATED_FETCH)
        attr.sample_type |= PERF_SAMPLE_RAW;
    return attr;
}

static unsigned mode_of(uint32_t ring)
{
    return ring == TALLY_RING_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static void put_call_chain(struct bytes *bytes, const struct tally_sample *sample)
{
    size_t depth = sample->depth < MOST_CALLERS ? sample->depth : MOST_CALLERS;
    size_t in_kernel = sample->kernel_depth < depth ? sample->kernel_depth : depth;
    size_t gap = sample->flags & TALLY_SAMPLE_TRUNCATED ? sample->truncated_at : SIZE_MAX;
    if (depth < sample->depth && gap > depth)
        gap = depth;
    size_t start = bytes->data.count;
    bytes_put_u64(bytes, 0);
    for (size_t i = 0; i < depth; i++) {
        if (i == 0 || i == in_kernel)
            bytes_put_u64(bytes, i < in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
        bytes_put_u64(bytes, sample->call_chain[i]);
        if (i + 1 == gap && i >= in_kernel)
            bytes_put_u64(bytes, PERF_CONTEXT_USER);
    }
    uint64_t words = (bytes->data.count - start) / sizeof words - 1;
    bytes_set(bytes, start, &words, sizeof words);
}

static void put_branches(struct bytes *bytes, const struct tally_sample *sample)
{
    size_t count = sample->branch_count < MOST_BRANCHES ? sample->branch_count : MOST_BRANCHES;
    /* The format knows only branches that were taken. */
    size_t taken = 0;
    for (size_t i = 0; i < count; i++)
        taken += !(sample->branches[i].flags & TALLY_BRANCH_NOT_TAKEN);
    bytes_put_u64(bytes, taken);
    for (size_t i = 0; i < count; i++) {
        const struct tally_branch *branch = &sample->branches[i];
        struct perf_branch_entry entry = {
            .from = branch->from,
            .to = branch->to,
            .mispred = (branch->flags & TALLY_BRANCH_MISPREDICTED) != 0,
            .predicted = (branch->flags & TALLY_BRANCH_PREDICTED) != 0,
            .cycles = (branch->cycles < UINT16_MAX ? branch->cycles : UINT16_MAX) & UINT16_MAX,
        };
        if (!(branch->flags & TALLY_BRANCH_NOT_TAKEN))
            bytes_put(bytes, &entry, sizeof entry);
    }
}

/* With its length, it fills whole words. */
static void put_raw(struct bytes *bytes, const struct tally_sample *sample)
{
    size_t padding = (12 - sample->raw_size % 8) % 8;
    bytes_put_u32(bytes, (uint32_t)(sample->raw_size + padding));
    if (sample->raw_size)
        bytes_put(bytes, sample->raw, sample->raw_size);
    bytes_put(bytes, (uint8_t[8]){ 0 }, padding);
}

static void put_thread(struct bytes *bytes, int32_t pid, int32_t tid)
{
    bytes_put_u32(bytes, (uint32_t)pid);
    bytes_put_u32(bytes, (uint32_t)tid);
}

static void put_sample(struct bytes *bytes, const struct written_event *event,
                       const struct tally_sample *sample)
{
    uint64_t type = event->attr.sample_type;
    unsigned exact = sample->flags & TALLY_SAMPLE_EXACT ? PERF_RECORD_MISC_EXACT_IP : 0;
    size_t start = bytes_begin_record(bytes, PERF_RECORD_SAMPLE, mode_of(sample->ring) | exact);
    bytes_put_u64(bytes, event->ids[0]);
    bytes_put_u64(bytes, sample->address);
    put_thread(bytes, sample->pid, sample->tid);
    bytes_put_u64(bytes, sample->time);
    if (type & PERF_SAMPLE_ADDR)
        bytes_put_u64(bytes, sample->data_address);
    bytes_put_u32(bytes, sample->fields & TALLY_SAMPLE_CPU ? sample->cpu : UINT32_MAX);
    bytes_put_u32(bytes, 0);
    bytes_put_u64(bytes, sample->period);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_call_chain(bytes, sample);
    if (type & PERF_SAMPLE_RAW)
        put_raw(bytes, sample);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        put_branches(bytes, sample);
    if (type & PERF_SAMPLE_WEIGHT)
        bytes_put_u64(bytes, sample->latency);
    if (type & PERF_SAMPLE_DATA_SRC)
        bytes_put_u64(bytes, perf_data_source_bits(&sample->data_source));
    bytes_end_record(bytes, start);
}

static void put_call_graph(struct bytes *bytes, const struct written_event *event,
                           const struct tally_record *record)
{
    const struct tally_sample *sample = &record->sample;
    unsigned misc = record->kind == TALLY_RECORD_CALLS        ? CALL_GRAPH_EDGE
                    : sample->flags & TALLY_SAMPLE_IN_CALLEES ? CALL_GRAPH_IN_CALLEES
                                                              : CALL_GRAPH_CONTEXT;
    size_t start = bytes_begin_record(bytes, CALL_GRAPH_RECORD, misc);
    bytes_put_u64(bytes, event->ids[0]);
    put_thread(bytes, sample->pid, sample->tid);
    bytes_put_u64(bytes, sample->time);
    bytes_put_u64(bytes, sample->period);
    bytes_put_u64(bytes, sample->calls);
    bytes_put_u32(bytes, (uint32_t)sample->depth);
    bytes_put_u32(bytes, (uint32_t)sample->truncated_at);
    bytes_put(bytes, sample->call_chain, sample->depth * sizeof *sample->call_chain);
    bytes_end_record(bytes, start);
}

static void put_identity(struct bytes *bytes, const struct tally_mapping *mapping)
{
    const struct tally_build_id *id = &mapping->build_id;
    if (id->size) {
        bytes_put(bytes, (uint8_t[4]){ id->size }, 4);
        bytes_put(bytes, id->bytes, sizeof id->bytes);
    } else {
        bytes_put_u32(bytes, major(mapping->device));
        bytes_put_u32(bytes, minor(mapping->device));
        bytes_put_u64(bytes, mapping->inode);
        bytes_put_u64(bytes, mapping->stamp);
    }
}

void encode_completed_mapping(struct bytes *bytes, const struct perf_event_header *raw,
                              const struct tally_mapping *mapping)
{
    enum {
        PLACE_SIZE = 32, /* thread, start, size and offset */
        IDENTITY_END = sizeof *raw + PLACE_SIZE + 24,
    };
    size_t start = bytes_begin_record(
        bytes, raw->type,
        raw->misc | (mapping->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    bytes_put(bytes, raw + 1, PLACE_SIZE);
    put_identity(bytes, mapping);
    bytes_put(bytes, (const char *)raw + IDENTITY_END, raw->size - (size_t)IDENTITY_END);
    bytes_end_record(bytes, start);
}

static size_t begin_mapping(struct bytes *bytes, const struct tally_mapping *mapping)
{
    const struct tally_build_id *id = &mapping->build_id;
    size_t start = bytes_begin_record(bytes, PERF_RECORD_MMAP2,
                                      mode_of(mapping->ring) |
                                          (mapping->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
                                          (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    put_thread(bytes, mapping->pid, mapping->pid < 0 ? 0 : mapping->pid);
    bytes_put_u64(bytes, mapping->start);
    bytes_put_u64(bytes, mapping->size);
    bytes_put_u64(bytes, mapping->offset);
    put_identity(bytes, mapping);
    bytes_put_u32(bytes, PROT_READ | (mapping->executable ? PROT_EXEC : PROT_WRITE));
    bytes_put_u32(bytes, MAP_PRIVATE);
    bytes_put_text(bytes, mapping->path);
    return start;
}

static size_t begin_task(struct bytes *bytes, const struct tally_record *record)
{
    const struct tally_task *task = &record->task;
    if (record->kind == TALLY_RECORD_NAME) {
        size_t start = bytes_begin_record(bytes, PERF_RECORD_COMM,
                                          task->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
        put_thread(bytes, task->pid, task->tid);
        bytes_put_text(bytes, task->name);
        return start;
    }
    bool is_fork = record->kind == TALLY_RECORD_FORK;
    size_t start = bytes_begin_record(bytes, is_fork ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
                                      is_fork && task->exec ? PERF_RECORD_MISC_FORK_EXEC : 0);
    put_thread(bytes, task->pid, task->parent_pid);
    put_thread(bytes, task->tid, task->parent_tid);
    bytes_put_u64(bytes, record->time);
    return start;
}

void encode_record(struct bytes *bytes, const struct perfdata_description *description,
                   const struct tally_record *record)
{
    struct perf_trailer trailer = { .time = record->time, .id = description->events->ids[0] };
    size_t start;
    switch (record->kind) {
    case TALLY_RECORD_SAMPLE:
        if (record->sample.event < description->event_count)
            put_sample(bytes, &description->events[record->sample.event], &record->sample);
        return;
    case TALLY_RECORD_CALLS:
    case TALLY_RECORD_CONTEXT:
        if (record->sample.event < description->event_count)
            put_call_graph(bytes, &description->events[record->sample.event], record);
        return;
    case TALLY_RECORD_MAPPING:
        start = begin_mapping(bytes, &record->mapping);
        trailer.pid = trailer.tid = record->mapping.pid;
        break;
    case TALLY_RECORD_LOST:
        start = bytes_begin_record(bytes, PERF_RECORD_LOST, 0);
        bytes_put_u64(bytes, trailer.id);
        bytes_put_u64(bytes, record->lost);
        break;
    case TALLY_RECORD_THROTTLE:
        start = bytes_begin_record(bytes, PERF_RECORD_THROTTLE, 0);
        bytes_put(bytes, (uint64_t[]){ record->time, trailer.id, trailer.id },
                  3 * sizeof(uint64_t));
        break;
    default:
        start = begin_task(bytes, record);
        trailer.pid = record->task.pid;
        trailer.tid = record->task.tid;
    }
    bytes_put(bytes, &trailer, sizeof trailer);
    bytes_end_record(bytes, start);
}
