#include "sample/ibs/attach.h"

#include "base/error.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum event_role {
    EVENT_UNSEEN,
    EVENT_OTHER,
    EVENT_FETCH,
    EVENT_OP,
};

struct ibs_stream_event {
    enum event_role role;
    bool is_looked_up;
    bool is_derived; /* it is named after a derived event, which has this index */
    size_t derived;
};

/* For a recording that was cut off before it could name its PMUs and its processor. */
static enum event_role role_by_shape(const struct tally_sample *sample)
{
    uint32_t caps = ibs_raw_caps(sample->raw, sample->raw_size);
    if ((caps & IBS_CAP_BASICS) != IBS_CAP_BASICS || caps >> 24)
        return EVENT_OTHER;
    if (ibs_check_raw(TALLY_IBS_OP, sample->raw, sample->raw_size, NULL) == 0)
        return EVENT_OP;
    bool is_fetch = ibs_check_raw(TALLY_IBS_FETCH, sample->raw, sample->raw_size, NULL) == 0;
    return is_fetch ? EVENT_FETCH : EVENT_OTHER;
}

static enum event_role role_of(const struct tally_origin *origin,
                               const struct tally_sampled_event *event,
                               const struct tally_sample *sample)
{
    const struct perf_event_attr *attr = event->attr;
    if (event->pmu && strcmp(event->pmu, "ibs_op") == 0)
        return EVENT_OP;
    if (event->pmu && strcmp(event->pmu, "ibs_fetch") == 0)
        return EVENT_FETCH;
    if (!attr)
        return EVENT_OTHER;

    /* The kernel hands precise events of the core's PMU to IBS. */
    bool precise =
        attr->precise_ip && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW);
    if (precise && origin->cpu_id)
        return ibs_is_vendor(origin->cpu_id) ? EVENT_OP : EVENT_OTHER;
    bool unnamed = !event->pmu && attr->type >= PERF_TYPE_MAX;
    return precise || unnamed ? role_by_shape(sample) : EVENT_OTHER;
}

/*
 * Linux stored no optional register before 3.19. From then until 5.10, unless it had the fix
 * backported, it put the op's optional registers behind a fetch too, and not the fetch's own.
 * Returns the registers to take from such a sample, or 0 if it is none.
 */
static uint32_t registers_of_old_kernel(const char *release, enum tally_ibs_kind kind,
                                        const struct tally_sample *sample)
{
    uint32_t caps = ibs_raw_caps(sample->raw, sample->raw_size);
    uint32_t basic = ibs_raw_registers(kind, 0);
    uint32_t strays = ibs_raw_registers(TALLY_IBS_OP, caps) ^ ibs_raw_registers(TALLY_IBS_OP, 0);
    if (sample->raw_size == ibs_raw_size(basic))
        return caps && ibs_kernel_is_before(release, 3, 19) ? basic : 0;
    bool has_strays = kind == TALLY_IBS_FETCH && sample->raw_size == ibs_raw_size(basic | strays);
    return has_strays && ibs_kernel_is_before(release, 5, 10) ? basic : 0;
}

static int open_decoder(struct ibs_stream *stream, const char *cpu_id, uint32_t caps,
                        bool is_simulated, struct tally_error *why)
{
    const struct ibs_identity unnamed = { .caps = caps, .is_simulated = is_simulated };
    struct ibs_identity named = unnamed;
    char *rest = ibs_is_vendor(cpu_id) ? strchr(cpu_id, ',') : NULL;
    if (rest)
        named.family = (uint32_t)strtoul(rest + 1, &rest, 10);
    if (rest && *rest)
        named.model = (uint32_t)strtoul(rest + 1, NULL, 10);
    int status = ibs_open_as(&stream->decoder, named, why);
    /* A hypervisor may have made the processor's name up. */
    if (status < 0 && status != TALLY_E_NO_MEMORY)
        status = ibs_open_as(&stream->decoder, unnamed, why);
    if (status < 0)
        return status;
    stream->caps = caps;
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++) {
        stream->registers[kind] = ibs_raw_registers(kind, caps);
        stream->sizes[kind] = ibs_raw_size(stream->registers[kind]);
    }
    return 0;
}

/* Returns an enum event_role. For IBS, it also finds the registers that the sample holds. */
static inline int classify(struct ibs_stream *stream, const struct tally_origin *origin,
                           const struct tally_sampled_event *event,
                           const struct tally_sample *sample, uint32_t *registers,
                           struct tally_error *why)
{
    while (stream->events.count <= sample->event)
        if (!array_push(&stream->events, (struct ibs_stream_event){ .role = EVENT_UNSEEN }))
            return fail_memory(why);
    enum event_role *role = &stream->events.items[sample->event].role;
    if (*role == EVENT_UNSEEN)
        *role = role_of(origin, event, sample);
    if (*role == EVENT_OTHER)
        return EVENT_OTHER;

    enum tally_ibs_kind kind = *role == EVENT_OP ? TALLY_IBS_OP : TALLY_IBS_FETCH;
    uint32_t caps = ibs_raw_caps(sample->raw, sample->raw_size);
    *registers = stream->registers[kind];
    if (stream->decoder && sample->raw_size == stream->sizes[kind] && caps == stream->caps)
        return (int)*role;

    /* The first sample, or one that is not like it. */
    *registers = ibs_raw_registers(kind, caps);
    int status = ibs_check_raw(kind, sample->raw, sample->raw_size, why);
    if (status < 0 && !(*registers = registers_of_old_kernel(origin->kernel_release, kind, sample)))
        return status;
    status = stream->decoder ? ibs_check_caps(stream->decoder, caps, why)
                             : open_decoder(stream, origin->cpu_id, caps,
                                            event->source == TALLY_SOURCE_SIMULATED, why);
    return status < 0 ? status : (int)*role;
}

int ibs_inspect(struct ibs_stream *stream, const struct tally_origin *origin,
                const struct tally_sampled_event *event, const struct tally_sample *sample,
                struct tally_error *why)
{
    uint32_t registers;
    int status = classify(stream, origin, event, sample, &registers, why);
    return status < 0 ? status : 0;
}

/* An event with a derived event's name keeps only the samples that count towards that. */
static bool narrow(struct ibs_stream *stream, const char *name, struct tally_sample *sample)
{
    struct ibs_stream_event *event = &stream->events.items[sample->event];
    if (!event->is_looked_up) {
        char head[64];
        snprintf(head, sizeof head, "%.*s", (int)strcspn(name, ":/ "), name);
        event->is_derived = tally_ibs_event_find(stream->decoder, head, &event->derived, NULL) == 0;
        event->is_looked_up = true;
    }
    uint64_t amount = 1;
    if (event->is_derived && !tally_ibs_counts(sample->ibs, event->derived, &amount))
        return false;
    sample->period *= amount;
    return true;
}

bool ibs_is_narrowed(const struct ibs_stream *stream, size_t event)
{
    return event < stream->events.count && stream->events.items[event].is_derived;
}

int ibs_attach(struct ibs_stream *stream, const struct tally_origin *origin,
               const struct tally_sampled_event *event, struct tally_sample *sample,
               struct tally_error *why)
{
    uint32_t given;
    int role = classify(stream, origin, event, sample, &given, why);
    if (role < EVENT_FETCH)
        return role < 0 ? role : 1;

    struct tally_ibs_registers *registers = &stream->sample.registers;
    ibs_unpack(sample->raw, given, registers);
    /* On Zen, old kernels store the op's branch target here. That is wider than 16 bits. */
    if (registers->values[TALLY_IBS_FETCH_EXTD_CTL] > UINT16_MAX &&
        ibs_kernel_is_before(origin->kernel_release, 5, 10))
        registers->given &= ~(1U << TALLY_IBS_FETCH_EXTD_CTL);
    ibs_decode(stream->decoder, role == EVENT_OP ? TALLY_IBS_OP : TALLY_IBS_FETCH, &stream->sample);
    ibs_enrich(sample, &stream->sample, &stream->branch);
    return stream->keeps_all || narrow(stream, event->name, sample);
}

void ibs_stream_free(struct ibs_stream *stream)
{
    tally_ibs_close(stream->decoder);
    free(stream->events.items);
}

static uint64_t field_if(uint32_t has, enum tally_ibs_member member, enum tally_sample_field field)
{
    return has & member ? field : 0;
}

void ibs_enrich(struct tally_sample *sample, const struct tally_ibs_sample *ibs,
                struct tally_branch *branch)
{
    sample->ibs = ibs;
    sample->fields |= TALLY_SAMPLE_IBS;

    /* The kernel decodes the same registers, but stores 0 for "none", so its values are replaced.
     * Its page size is kept, since that comes from the page tables. */
    sample->fields &= ~(uint64_t)(TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_PHYSICAL_ADDRESS |
                                  TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE);
    bool accesses = ibs->has & TALLY_IBS_HAS_DATA_SOURCE;
    uint32_t has = accesses ? ibs->has : 0;
    sample->fields |= field_if(has, TALLY_IBS_HAS_DATA_ADDRESS, TALLY_SAMPLE_DATA_ADDRESS) |
                      field_if(has, TALLY_IBS_HAS_PHYSICAL_ADDRESS, TALLY_SAMPLE_PHYSICAL_ADDRESS) |
                      field_if(has, TALLY_IBS_HAS_LATENCY, TALLY_SAMPLE_LATENCY) |
                      field_if(has, TALLY_IBS_HAS_DATA_SOURCE, TALLY_SAMPLE_DATA_SOURCE) |
                      field_if(has, TALLY_IBS_HAS_PAGE_SIZE, TALLY_SAMPLE_PAGE_SIZE);
    sample->data_address = accesses ? ibs->data_address : 0;
    sample->physical_address = accesses ? ibs->physical_address : 0;
    sample->latency = accesses ? ibs->latency : 0;
    sample->data_source = ibs->data_source;
    if (accesses && !sample->page_size)
        sample->page_size = ibs->page_size;

    if (ibs->has & TALLY_IBS_HAS_BRANCH && !ibs->void_reason) {
        *branch = (struct tally_branch){ ibs->address, ibs->branch_target, ibs->branch, 0 };
        sample->branches = branch;
        sample->branch_count = 1;
        sample->fields |= TALLY_SAMPLE_BRANCHES;
    }
}
