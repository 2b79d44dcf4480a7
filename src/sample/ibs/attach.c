#include "sample/ibs/attach.h"

#include "base/text.h"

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

struct known_event {
    enum event_role role;
    bool is_looked_up;
    bool is_derived; /* it is named after a derived event, which has this index */
    size_t derived;
};

struct ibs_attachment {
    ARRAY(struct known_event) events;
    struct tally_ibs *decoder;
    uint32_t caps;
    uint32_t registers[IBS_KINDS]; /* that a raw sample holds */
    size_t sizes[IBS_KINDS];
    struct tally_ibs_sample sample;
    struct tally_branch branch;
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

static enum event_role role_of(const struct tally_samples *samples,
                               const struct tally_sample *sample)
{
    const struct tally_sampled_event *event = samples->events.items[sample->event];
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
    if (precise && samples->origin.cpu_id)
        return ibs_is_vendor(samples->origin.cpu_id) ? EVENT_OP : EVENT_OTHER;
    bool unnamed = !event->pmu && attr->type >= PERF_TYPE_MAX;
    return precise || unnamed ? role_by_shape(sample) : EVENT_OTHER;
}

/* An enum event_role. */
static int learn_role(struct tally_samples *samples, const struct tally_sample *sample,
                      struct tally_error *why)
{
    if (!samples->ibs && !(samples->ibs = calloc(1, sizeof *samples->ibs)))
        return fail_memory(why);
    while (samples->ibs->events.count <= sample->event)
        if (!array_push(&samples->ibs->events, (struct known_event){ .role = EVENT_UNSEEN }))
            return fail_memory(why);
    struct known_event *event = &samples->ibs->events.items[sample->event];
    if (event->role == EVENT_UNSEEN)
        event->role = role_of(samples, sample);
    return (int)event->role;
}

static bool kernel_is_before(const struct tally_samples *samples, unsigned major, unsigned minor)
{
    return ibs_kernel_is_before(samples->origin.kernel_release, major, minor);
}

/*
 * Linux stored no optional register before 3.19. From then until 5.10, unless it had the fix
 * backported, it put the op's optional registers behind a fetch too, and not the fetch's own.
 * Returns the registers to take from such a sample, or 0 if it is none.
 */
static uint32_t registers_of_old_kernel(const struct tally_samples *samples,
                                        enum tally_ibs_kind kind, const struct tally_sample *sample)
{
    uint32_t caps = ibs_raw_caps(sample->raw, sample->raw_size);
    uint32_t basic = ibs_raw_registers(kind, 0);
    uint32_t strays = ibs_raw_registers(TALLY_IBS_OP, caps) ^ ibs_raw_registers(TALLY_IBS_OP, 0);
    if (sample->raw_size == ibs_raw_size(basic))
        return caps && kernel_is_before(samples, 3, 19) ? basic : 0;
    bool has_strays = kind == TALLY_IBS_FETCH && sample->raw_size == ibs_raw_size(basic | strays);
    return has_strays && kernel_is_before(samples, 5, 10) ? basic : 0;
}

static int open_decoder(struct tally_samples *samples, uint32_t caps, struct tally_error *why)
{
    struct ibs_attachment *own = samples->ibs;
    unsigned long family = 0, model = 0;
    char *rest = ibs_is_vendor(samples->origin.cpu_id) ? strchr(samples->origin.cpu_id, ',') : NULL;
    if (rest)
        family = strtoul(rest + 1, &rest, 10);
    if (rest && *rest)
        model = strtoul(rest + 1, NULL, 10);
    int status = ibs_open(&own->decoder, (uint32_t)family, (uint32_t)model, caps, why);
    /* A hypervisor may have made the processor's name up. */
    if (status < 0)
        status = ibs_open(&own->decoder, 0, 0, caps, why);
    if (status < 0)
        return status;
    own->caps = caps;
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++) {
        own->registers[kind] = ibs_raw_registers(kind, caps);
        own->sizes[kind] = ibs_raw_size(own->registers[kind]);
    }
    return 0;
}

/* The first sample, and any that is not like it. */
static int examine(struct tally_samples *samples, enum tally_ibs_kind kind,
                   const struct tally_sample *sample, uint32_t *registers, struct tally_error *why)
{
    uint32_t caps = ibs_raw_caps(sample->raw, sample->raw_size);
    *registers = ibs_raw_registers(kind, caps);
    int status = ibs_check_raw(kind, sample->raw, sample->raw_size, why);
    if (status < 0 && !(*registers = registers_of_old_kernel(samples, kind, sample)))
        return status;
    if (!samples->ibs->decoder)
        return open_decoder(samples, caps, why);
    return ibs_check_caps(samples->ibs->decoder, caps, why);
}

/* An enum event_role, and for IBS the registers that the sample holds. */
static inline int classify(struct tally_samples *samples, const struct tally_sample *sample,
                           uint32_t *registers, struct tally_error *why)
{
    int role = learn_role(samples, sample, why);
    if (role < EVENT_FETCH)
        return role;
    const struct ibs_attachment *own = samples->ibs;
    enum tally_ibs_kind kind = role == EVENT_OP ? TALLY_IBS_OP : TALLY_IBS_FETCH;
    *registers = own->registers[kind];
    if (own->decoder && sample->raw_size == own->sizes[kind] &&
        ibs_raw_caps(sample->raw, sample->raw_size) == own->caps)
        return role;
    int status = examine(samples, kind, sample, registers, why);
    return status < 0 ? status : role;
}

int ibs_inspect(struct tally_samples *samples, const struct tally_sample *sample,
                struct tally_error *why)
{
    uint32_t registers;
    int status = classify(samples, sample, &registers, why);
    return status < 0 ? status : 0;
}

/* An event that bears a derived one's name stands for that part of its samples alone. */
static bool narrow(struct tally_samples *samples, struct tally_sample *sample)
{
    struct known_event *event = &samples->ibs->events.items[sample->event];
    if (!event->is_looked_up) {
        const char *name = samples->events.items[sample->event]->name;
        char head[64];
        snprintf(head, sizeof head, "%.*s", (int)strcspn(name, ":/ "), name);
        event->is_derived = ibs_event_find(samples->ibs->decoder, head, &event->derived, NULL) == 0;
        event->is_looked_up = true;
    }
    uint64_t amount = 1;
    if (event->is_derived && !ibs_counts(sample->ibs, event->derived, &amount))
        return false;
    sample->period *= amount;
    return true;
}

bool ibs_is_narrowed(const struct tally_samples *samples, size_t event)
{
    const struct ibs_attachment *own = samples->ibs;
    return own && event < own->events.count && own->events.items[event].is_derived;
}

int ibs_attach(struct tally_samples *samples, struct tally_sample *sample, struct tally_error *why)
{
    uint32_t given;
    int role = classify(samples, sample, &given, why);
    if (role < EVENT_FETCH)
        return role < 0 ? role : 1;

    struct ibs_attachment *own = samples->ibs;
    struct tally_ibs_registers *registers = &own->sample.registers;
    ibs_unpack(sample->raw, given, registers);
    /* On Zen the old kernels' stray register is in the place of this one. It is an address. */
    if (registers->values[TALLY_IBS_FETCH_EXTD_CTL] > UINT16_MAX &&
        kernel_is_before(samples, 5, 10))
        registers->given &= ~(1U << TALLY_IBS_FETCH_EXTD_CTL);
    ibs_decode(own->decoder, role == EVENT_OP ? TALLY_IBS_OP : TALLY_IBS_FETCH, &own->sample);
    ibs_enrich(sample, &own->sample, &own->branch);
    return samples->keeps_all_ibs || narrow(samples, sample);
}

void ibs_attachment_free(struct ibs_attachment *attachment)
{
    if (!attachment)
        return;
    ibs_close(attachment->decoder);
    free(attachment->events.items);
    free(attachment);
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

    /* What the kernel made of the same registers is replaced, since it stores 0 for "none". Only
     * its page size, which comes from the page tables, is better than ours. */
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
