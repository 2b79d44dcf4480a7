/* From assignments to the values of ESCRs, CCCRs and the PEBS registers, and to Linux's config. */
#include "plan/netburst/netburst.h"

/* Under Linux, an event counts for the thread that it is scheduled on. */
static enum hyper_thread thread_of(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct netburst *p4 = pmu->family_data;
    if (p4->thread)
        return p4->thread;
    return pmu->within_linux ? THREAD_0 : (enum hyper_thread)spec->values[THREAD];
}

/* The fields that the ESCR and Linux's config have in common. */
static uint64_t pack_masks(const struct register_layout *layout, const struct event_spec *spec)
{
    uint32_t tags = spec_mask_value(spec, MASK_TAG);
    return field_put(layout, "event_mask", spec_mask_value(spec, MASK_BIT)) |
           field_put(layout, "tag_value", tags) | field_put(layout, "tag_enable", tags != 0);
}

uint64_t netburst_escr(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct register_layout *layout = netburst_of(pmu)->escr;
    enum hyper_thread thread = thread_of(pmu, spec);
    bool user = spec->rings & TALLY_RING_USER;
    bool kernel = spec->rings & TALLY_RING_KERNEL;
    return field_put(layout, "event_select", spec->event->code) | pack_masks(layout, spec) |
           field_put(layout, "t0_usr", user && thread != THREAD_1) |
           field_put(layout, "t0_os", kernel && thread != THREAD_1) |
           field_put(layout, "t1_usr", user && thread != THREAD_0) |
           field_put(layout, "t1_os", kernel && thread != THREAD_0);
}

/* The fields that the CCCR and Linux's config have in common. */
static uint64_t pack_filter(const struct register_layout *layout, const struct event_spec *spec)
{
    const uint8_t *values = spec->values;
    bool compare = values[COMPARE] || values[EDGE] || values[COMPLEMENT] || values[THRESHOLD];
    return field_put(layout, "active_thread", values[ACTIVE] ^ ACTIVE_ANY) |
           field_put(layout, "compare", compare) |
           field_put(layout, "complement", values[COMPLEMENT]) |
           field_put(layout, "threshold", values[THRESHOLD]) |
           field_put(layout, "edge", values[EDGE]);
}

static uint64_t pack_cccr(const struct tally_pmu *pmu, const struct event_spec *spec,
                          uint8_t variant)
{
    const struct register_layout *layout = pmu->control_layout;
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

const char *netburst_linux_refusal(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    if (spec_mask_value(spec, MASK_BIT) & ~wiring_of(pmu, spec->event)->linux_mask)
        return "Linux refuses this mask, although the processor has it";
    if (spec->values[CASCADE] || spec->values[FORCE] || spec->values[PEBS])
        return "Linux has no cascades, forced overflows or PEBS on this processor";
    if (spec->values[THREAD])
        return "Linux counts for the thread that the event is scheduled on";
    return NULL;
}

static uint64_t pack_config(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct register_layout *layout = netburst_of(pmu)->config;
    return field_put(layout, "linux_index", spec->event->row) | pack_masks(layout, spec) |
           pack_filter(layout, spec) |
           field_put(layout, "metric", spec_mask_value(spec, MASK_METRIC));
}

struct event_spec netburst_alias(const struct tally_pmu *pmu, const struct event_spec *cycles)
{
    const struct event_spec *alias = &netburst_of(pmu)->cycles_alias;
    struct event_spec spec = *cycles;
    spec.event = alias->event;
    spec.masks = alias->masks;
    spec.values[COMPLEMENT] = alias->values[COMPLEMENT];
    spec.values[THRESHOLD] = alias->values[THRESHOLD];
    return spec;
}

static void write_pebs(struct pass *pass, const struct event_spec *spec, int counter)
{
    const struct netburst *p4 = pass->pmu->family_data;
    const struct replay_metric *metric = &p4->metrics[spec_mask_value(spec, MASK_METRIC)];
    uint64_t enable = metric->pebs_enable;
    if (spec->values[PEBS]) {
        /* "This thread" and "other thread" are relative to the one that writes the register. */
        bool writes_itself = p4->counters[counter].pebs_thread == (p4->thread == THREAD_1);
        enable |= field_bits(p4->pebs_enable->layout,
                             writes_itself ? "sample_this_thread" : "sample_other_thread");
    }
    if (enable)
        pass_write(pass, p4->pebs_enable, pass->values[p4->pebs_enable->index] | enable);
    if (metric->pebs_matrix_vert)
        pass_write(pass, p4->pebs_matrix_vert, metric->pebs_matrix_vert);
}

static void warn_of_assignment(const struct pass *pass, const struct assignment *assignment)
{
    const struct tally_pmu *pmu = pass->pmu;
    const struct netburst *p4 = pmu->family_data;
    const struct pmu_event *event = assignment->request->spec.event;
    if (assignment->candidate->aliased)
        warnings_add(pass->warnings,
                     "%s runs as its alias on execution_event, which also counts the "
                     "cycles in which the thread is halted",
                     event->name);
    if (BIT(assignment->counter) & pmu->last_resort)
        warnings_add(
            pass->warnings,
            "counter %d is in use, whose enable bit Linux treats as faulty; --taken %d avoids it",
            assignment->counter, assignment->counter);
    if (assignment->candidate->variant == EXTENDED_CASCADE)
        warnings_add(pass->warnings,
                     "counter %d starts through the extended cascade, which takes model 2 "
                     "or later, and is confirmed only for counter 12",
                     assignment->counter);
    const struct event_wiring *wiring = wiring_of(pmu, event);
    if (wiring->second_escr_from && !p4->signature_given && !assignment->candidate->aliased &&
        assignment->candidate->selector != wiring->escrs[0]->resource &&
        pmu_register(pmu, "IQ_ESCR0"))
        warnings_add(pass->warnings,
                     "%s has %s only from signature %#x on; --set signature= names yours",
                     event->name, pmu->registers[assignment->candidate->selector].name,
                     (unsigned)wiring->second_escr_from);
}

int netburst_encode(struct pass *pass, struct tally_error *why)
{
    (void)why;
    const struct tally_pmu *pmu = pass->pmu;
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct assignment *assignment = &pass->assignments[i];
        struct event_spec *spec = &pass->specs[i];
        if (assignment->candidate->aliased)
            *spec = netburst_alias(pmu, spec);
        pass_write(pass, &pmu->registers[assignment->candidate->selector],
                   netburst_escr(pmu, spec));
        pass_write(pass, pmu->control_of[assignment->counter],
                   pack_cccr(pmu, spec, assignment->candidate->variant));
        write_pebs(pass, spec, assignment->counter);
        warn_of_assignment(pass, assignment);
        if (!netburst_linux_refusal(pmu, spec)) {
            pass->placements[i].has_perf_config = true;
            pass->placements[i].perf_config = pack_config(pmu, spec);
        }
    }
    return 0;
}
