/* The ways in which an event can reach a counter. */
#include "plan/netburst/netburst.h"

#include <string.h>

struct candidate_builder {
    const struct tally_pmu *pmu;
    const struct netburst *p4;
    struct counter_request *request;
    union netburst_context context;
    struct arena *arena;
    size_t most;
    struct event_spec spec; /* the request's own, or its alias */
    uint32_t escr_value;
};

bool netburst_is_routed(const struct tally_pmu *pmu, const struct pmu_event *event)
{
    const struct netburst *p4 = pmu->family_data;
    const struct event_wiring *wiring = wiring_of(pmu, event);
    return p4->select_of[wiring->escrs[0]->resource] == wiring->select;
}

bool netburst_is_wired(const struct tally_pmu *pmu, const struct pmu_event *event)
{
    const struct event_wiring *wiring = wiring_of(pmu, event);
    return !(wiring->counters[0] & ~wiring->escrs[0]->counters);
}

/* Its CCCR selects another ESCR than its own. That one must stay empty, or it would be counted. */
static void claim_selected(const struct candidate_builder *builder, struct candidate *candidate)
{
    const struct tally_pmu *pmu = builder->pmu;
    uint32_t select = wiring_of(pmu, builder->spec.event)->select;
    for (const struct reg *reg = pmu->registers; reg->role == ROLE_SELECTOR; reg++)
        if (reg->counters & candidate->counters && builder->p4->select_of[reg->resource] == select)
            candidate_claim(candidate, reg->resource, 0);
}

static void claim_tagging(const struct candidate_builder *builder, struct candidate *candidate)
{
    const struct netburst *p4 = builder->p4;
    for (int channel = 0; channel < CHANNELS; channel++)
        if (builder->context.marks[channel])
            candidate_claim(candidate, p4->first_channel_resource + channel,
                            builder->context.marks[channel]);

    uint32_t number = spec_mask_value(&builder->spec, MASK_METRIC);
    if (number)
        candidate_claim(candidate, p4->metric_resource, number);
    /* A listed companion may use its other ESCR, but only in a pass without its metric. */
    if (number && builder->pmu->as_given && p4->metrics[number].companion_escr != NO_RESOURCE)
        candidate_claim(candidate, p4->metrics[number].pin_resource, true);
    const struct replay_metric *served = &p4->metrics[builder->context.serves];
    if (builder->context.serves && candidate->selector != served->companion_escr)
        candidate_claim(candidate, served->pin_resource, false);
}

static struct candidate *add_candidate(const struct candidate_builder *builder,
                                       const struct reg *escr, uint32_t counters)
{
    struct candidate *candidate =
        request_add_candidate(builder->request, builder->arena, builder->most, counters);
    if (!candidate)
        return NULL;
    candidate->selector = escr->resource;
    candidate->aliased = builder->spec.event != builder->request->spec.event;
    candidate_claim(candidate, escr->resource, builder->escr_value);
    if (!builder->pmu->as_given && !netburst_is_routed(builder->pmu, builder->spec.event))
        claim_selected(builder, candidate);
    claim_tagging(builder, candidate);
    return candidate;
}

/* Both ends of a cascade claim the cascade's resource, with the number of the counter that
 * overflows. */
static void add_cascade_candidate(const struct candidate_builder *builder, const struct reg *escr,
                                  int counter, int origin, uint8_t variant)
{
    struct candidate *candidate = add_candidate(builder, escr, BIT32(counter));
    if (!candidate)
        return;
    int resources = builder->p4->first_cascade_resource - 1;
    candidate->variant = variant;
    if (builder->context.started_by)
        candidate_claim(candidate, resources + builder->context.started_by, (uint32_t)origin);
    if (builder->context.starts)
        candidate_claim(candidate, resources + builder->context.starts, (uint32_t)counter);
}

static uint32_t pebs_counters(const struct candidate_builder *builder)
{
    const struct netburst *p4 = builder->p4;
    int thread = (int)(p4->thread ? p4->thread : builder->spec.values[THREAD]) - THREAD_0;
    uint32_t counters = 0;
    EACH_BIT (counter, builder->pmu->info.counters)
        if (p4->counters[counter].pebs_thread >= 0 &&
            (thread < 0 || thread == p4->counters[counter].pebs_thread))
            counters |= BIT32(counter);
    return counters;
}

static void add_spec_candidates(struct candidate_builder *builder)
{
    const struct tally_pmu *pmu = builder->pmu;
    const struct event_wiring *wiring = wiring_of(pmu, builder->spec.event);
    /* Counters that differ only in their CCCRs can read the same ESCR. Linux never does that. */
    builder->escr_value = pmu->as_given || pmu->within_linux
                              ? builder->request->unique
                              : (uint32_t)netburst_escr(pmu, &builder->spec);
    uint32_t allowed = builder->spec.values[PEBS] ? pebs_counters(builder) : UINT32_MAX;
    bool in_cascade = builder->context.started_by || builder->context.starts;
    for (size_t i = 0; i < wiring->escr_count; i++) {
        uint32_t counters = wiring->counters[i] & allowed;
        if (!in_cascade || !counters)
            add_candidate(builder, wiring->escrs[i], counters);
        EACH_BIT (counter, in_cascade ? counters : 0)
            add_cascade_candidate(builder, wiring->escrs[i], counter,
                                  builder->p4->counters[counter].cascade_from, 0);
    }
    for (size_t i = 0; i < wiring->escr_count && builder->context.started_by; i++) {
        EACH_BIT (counter, wiring->counters[i] & allowed) {
            int origin = builder->p4->counters[counter].extended_from;
            if (origin >= 0)
                add_cascade_candidate(builder, wiring->escrs[i], counter, origin, EXTENDED_CASCADE);
        }
    }
}

static bool has_alias(const struct tally_pmu *pmu, const struct counter_request *request)
{
    const struct netburst *p4 = pmu->family_data;
    static const uint8_t unfiltered[THREAD];
    return !pmu->as_given && request->spec.event == p4->cycles.event && !request->context &&
           !request->spec.pin && memcmp(request->spec.values, unfiltered, sizeof unfiltered) == 0;
}

void netburst_add_candidates(const struct tally_pmu *pmu, struct counter_request *request,
                             struct arena *arena)
{
    struct candidate_builder builder = {
        pmu, pmu->family_data, request, { request->context }, arena, 2, request->spec, 0
    };
    bool aliasable = has_alias(pmu, request);
    if (aliasable || builder.context.started_by || builder.context.starts)
        builder.most = aliasable ? 4 : CANDIDATES_MOST;
    add_spec_candidates(&builder);
    if (aliasable) {
        builder.spec = netburst_alias(pmu, &request->spec);
        add_spec_candidates(&builder);
    }
}
