/* From seats to the values of ESCRs, CCCRs and the PEBS registers, and to Linux's config. */
#include "plan/netburst/netburst.h"

/* Under Linux, an event counts for the thread that it is scheduled on. */
static enum thread thread_of(const struct tally_pmu *pmu, const struct spec *spec)
{
    const struct netburst *own = pmu->own;
    if (own->thread)
        return own->thread;
    return pmu->within_linux ? THREAD_0 : (enum thread)spec->values[THREAD];
}

/* The fields that the ESCR and Linux's config have in common. */
static uint64_t pack_masks(const struct layout *layout, const struct spec *spec)
{
    uint32_t tags = spec_mask_value(spec, MASK_TAG);
    return field_put(layout, "event_mask", spec_mask_value(spec, MASK_BIT)) |
           field_put(layout, "tag_value", tags) | field_put(layout, "tag_enable", tags != 0);
}

uint64_t netburst_escr(const struct tally_pmu *pmu, const struct spec *spec)
{
    const struct layout *layout = ((const struct netburst *)pmu->own)->escr;
    enum thread thread = thread_of(pmu, spec);
    bool user = spec->rings & TALLY_RING_USER;
    bool kernel = spec->rings & TALLY_RING_KERNEL;
    return field_put(layout, "event_select", spec->event->code) | pack_masks(layout, spec) |
           field_put(layout, "t0_usr", user && thread != THREAD_1) |
           field_put(layout, "t0_os", kernel && thread != THREAD_1) |
           field_put(layout, "t1_usr", user && thread != THREAD_0) |
           field_put(layout, "t1_os", kernel && thread != THREAD_0);
}

/* The fields that the CCCR and Linux's config have in common. */
static uint64_t pack_filter(const struct layout *layout, const struct spec *spec)
{
    const uint8_t *values = spec->values;
    bool compare = values[COMPARE] || values[EDGE] || values[COMPLEMENT] || values[THRESHOLD];
    return field_put(layout, "active_thread", values[ACTIVE] ^ ACTIVE_ANY) |
           field_put(layout, "compare", compare) |
           field_put(layout, "complement", values[COMPLEMENT]) |
           field_put(layout, "threshold", values[THRESHOLD]) |
           field_put(layout, "edge", values[EDGE]);
}

static uint64_t pack_cccr(const struct tally_pmu *pmu, const struct spec *spec, uint8_t variant)
{
    const struct layout *layout = pmu->control_layout;
    const char *start = "enable";
    if (spec->values[CASCADE])
        start = variant == EXTENDED_CASCADE ? "extended_cascade" : "cascade";
    uint64_t cccr = field_bits(layout, start) | pack_filter(layout, spec) | spec_fields(pmu, spec) |
                    field_put(layout, "escr_select", wiring_of(pmu, spec->event)->select);
    if (pmu->within_linux)
        cccr |=
            field_bits(layout, thread_of(pmu, spec) == THREAD_1 ? "interrupt_t1" : "interrupt_t0");
    return cccr;
}

const char *netburst_linux_objection(const struct tally_pmu *pmu, const struct spec *spec)
{
    if (spec_mask_value(spec, MASK_BIT) & ~wiring_of(pmu, spec->event)->linux_mask)
        return "Linux refuses this mask, although the processor has it";
    if (spec->values[CASCADE] || spec->values[FORCE] || spec->values[PEBS])
        return "Linux has no cascades, forced overflows or PEBS on this processor";
    if (spec->values[THREAD])
        return "Linux counts for the thread that the event is scheduled on";
    return NULL;
}

static uint64_t pack_config(const struct tally_pmu *pmu, const struct spec *spec)
{
    const struct layout *layout = ((const struct netburst *)pmu->own)->config;
    return field_put(layout, "linux_index", spec->event->row) | pack_masks(layout, spec) |
           pack_filter(layout, spec) |
           field_put(layout, "metric", spec_mask_value(spec, MASK_METRIC));
}

struct spec netburst_alias(const struct tally_pmu *pmu, const struct spec *cycles)
{
    const struct spec *alias = &((const struct netburst *)pmu->own)->cycles_alias;
    struct spec spec = *cycles;
    spec.event = alias->event;
    spec.masks = alias->masks;
    spec.values[COMPLEMENT] = alias->values[COMPLEMENT];
    spec.values[THRESHOLD] = alias->values[THRESHOLD];
    return spec;
}

static void write_pebs(struct draft *draft, const struct spec *spec, int counter)
{
    const struct netburst *own = draft->pmu->own;
    const struct metric *metric = &own->metrics[spec_mask_value(spec, MASK_METRIC)];
    uint64_t enable = metric->pebs_enable;
    if (spec->values[PEBS]) {
        /* The two bits are named from the side of the thread that writes them. */
        bool writes_itself = own->counters[counter].pebs_thread == (own->thread == THREAD_1);
        enable |= field_bits(own->pebs_enable->layout,
                             writes_itself ? "sample_this_thread" : "sample_other_thread");
    }
    if (enable)
        draft_write(draft, own->pebs_enable, draft->values[own->pebs_enable->index] | enable);
    if (metric->pebs_matrix_vert)
        draft_write(draft, own->pebs_matrix_vert, metric->pebs_matrix_vert);
}

static void warn_of_seat(const struct draft *draft, const struct seat *seat)
{
    const struct tally_pmu *pmu = draft->pmu;
    const struct netburst *own = pmu->own;
    const struct event *event = seat->need->spec.event;
    if (seat->choice->aliased)
        warnings_add(draft->warnings,
                     "%s runs as its alias on execution_event, which also counts the "
                     "cycles in which the thread is halted",
                     event->name);
    if (BIT(seat->counter) & pmu->last_resort)
        warnings_add(
            draft->warnings,
            "counter %d is in use, whose enable bit Linux holds to be faulty; --taken %d avoids it",
            seat->counter, seat->counter);
    if (seat->choice->variant == EXTENDED_CASCADE)
        warnings_add(draft->warnings,
                     "counter %d starts through the extended cascade, which takes model 2 "
                     "or later, and is confirmed only for counter 12",
                     seat->counter);
    if (!own->signature_given && pmu_register(pmu, "IQ_ESCR0") &&
        seat->choice->selector != wiring_of(pmu, event)->escrs[0]->key && !seat->choice->aliased) {
        uint64_t from = tsv_number(&pmu->event_table, event->row, "second_escr_from");
        if (from)
            warnings_add(draft->warnings,
                         "%s has %s only from signature %#x on; --set signature= names yours",
                         event->name, pmu->keys[seat->choice->selector].name, (unsigned)from);
    }
}

int netburst_encode(struct draft *draft, struct tally_error *why)
{
    (void)why;
    const struct tally_pmu *pmu = draft->pmu;
    for (size_t i = 0; i < draft->count; i++) {
        const struct seat *seat = &draft->seats[i];
        struct spec *spec = &draft->specs[i];
        if (seat->choice->aliased)
            *spec = netburst_alias(pmu, spec);
        draft_write(draft, &pmu->registers[seat->choice->selector], netburst_escr(pmu, spec));
        draft_write(draft, pmu->control_of[seat->counter],
                    pack_cccr(pmu, spec, seat->choice->variant));
        write_pebs(draft, spec, seat->counter);
        warn_of_seat(draft, seat);
        if (!netburst_linux_objection(pmu, spec)) {
            draft->placements[i].has_perf_config = true;
            draft->placements[i].perf_config = pack_config(pmu, spec);
        }
    }
    return 0;
}
