/* The ways in which an event can reach a counter. */
#include "plan/netburst/netburst.h"

#include <string.h>

struct offering {
    const struct tally_pmu *pmu;
    const struct netburst *own;
    struct need *need;
    union context context;
    struct arena *arena;
    size_t most;
    struct spec spec; /* the need's own, or its alias */
    uint32_t escr_value;
};

bool netburst_is_routed(const struct tally_pmu *pmu, const struct event *event)
{
    const struct netburst *own = pmu->own;
    const struct wiring *wiring = wiring_of(pmu, event);
    return own->select_of[wiring->escrs[0]->key] == wiring->select;
}

bool netburst_is_wired(const struct tally_pmu *pmu, const struct event *event)
{
    const struct wiring *wiring = wiring_of(pmu, event);
    return !(wiring->counters[0] & ~wiring->escrs[0]->counters);
}

/* Whatever the ESCR that its CCCR really selects held would be counted in its place. */
static void claim_selected(const struct offering *offering, struct choice *choice)
{
    const struct tally_pmu *pmu = offering->pmu;
    uint32_t select = wiring_of(pmu, offering->spec.event)->select;
    for (const struct reg *reg = pmu->registers; reg->role == ROLE_SELECTOR; reg++)
        if (reg->counters & choice->counters && offering->own->select_of[reg->key] == select)
            choice_claim(choice, reg->key, 0);
}

static void claim_tagging(const struct offering *offering, struct choice *choice)
{
    const struct netburst *own = offering->own;
    for (int channel = 0; channel < CHANNELS; channel++)
        if (offering->context.marks[channel])
            choice_claim(choice, own->first_channel_key + channel,
                         offering->context.marks[channel]);

    uint32_t number = spec_mask_value(&offering->spec, MASK_METRIC);
    if (number)
        choice_claim(choice, own->metric_key, number);
    /* A listed companion may use its other ESCR, but only in a pass without its metric. */
    if (number && offering->pmu->as_given && own->metrics[number].companion_escr != NO_KEY)
        choice_claim(choice, own->metrics[number].pin_key, true);
    const struct metric *served = &own->metrics[offering->context.serves];
    if (offering->context.serves && choice->selector != served->companion_escr)
        choice_claim(choice, served->pin_key, false);
}

static struct choice *add_choice(const struct offering *offering, const struct reg *escr,
                                 uint32_t counters)
{
    struct choice *choice = need_offer(offering->need, offering->arena, offering->most, counters);
    if (!choice)
        return NULL;
    choice->selector = escr->key;
    choice->aliased = offering->spec.event != offering->need->spec.event;
    choice_claim(choice, escr->key, offering->escr_value);
    if (!offering->pmu->as_given && !netburst_is_routed(offering->pmu, offering->spec.event))
        claim_selected(offering, choice);
    claim_tagging(offering, choice);
    return choice;
}

/* Both ends of a cascade claim its key, with the number of the counter that overflows. */
static void offer_cascade(const struct offering *offering, const struct reg *escr, int counter,
                          int origin, uint8_t variant)
{
    struct choice *choice = add_choice(offering, escr, BIT32(counter));
    if (!choice)
        return;
    int keys = offering->own->first_cascade_key - 1;
    choice->variant = variant;
    if (offering->context.started_by)
        choice_claim(choice, keys + offering->context.started_by, (uint32_t)origin);
    if (offering->context.starts)
        choice_claim(choice, keys + offering->context.starts, (uint32_t)counter);
}

static uint32_t pebs_counters(const struct offering *offering)
{
    const struct netburst *own = offering->own;
    int thread = (int)(own->thread ? own->thread : offering->spec.values[THREAD]) - THREAD_0;
    uint32_t counters = 0;
    EACH_BIT (counter, offering->pmu->info.counters)
        if (own->counters[counter].pebs_thread >= 0 &&
            (thread < 0 || thread == own->counters[counter].pebs_thread))
            counters |= BIT32(counter);
    return counters;
}

static void offer_spec(struct offering *offering)
{
    const struct tally_pmu *pmu = offering->pmu;
    const struct wiring *wiring = wiring_of(pmu, offering->spec.event);
    /* Counters that differ only in their CCCRs can read the same ESCR. Linux never does that. */
    offering->escr_value = pmu->as_given || pmu->within_linux
                               ? offering->need->unique
                               : (uint32_t)netburst_escr(pmu, &offering->spec);
    uint32_t allowed = offering->spec.values[PEBS] ? pebs_counters(offering) : UINT32_MAX;
    bool in_cascade = offering->context.started_by || offering->context.starts;
    for (size_t i = 0; i < wiring->escr_count; i++) {
        uint32_t counters = wiring->counters[i] & allowed;
        if (!in_cascade || !counters)
            add_choice(offering, wiring->escrs[i], counters);
        EACH_BIT (counter, in_cascade ? counters : 0)
            offer_cascade(offering, wiring->escrs[i], counter,
                          offering->own->counters[counter].cascade_from, 0);
    }
    for (size_t i = 0; i < wiring->escr_count && offering->context.started_by; i++) {
        EACH_BIT (counter, wiring->counters[i] & allowed) {
            int origin = offering->own->counters[counter].extended_from;
            if (origin >= 0)
                offer_cascade(offering, wiring->escrs[i], counter, origin, EXTENDED_CASCADE);
        }
    }
}

static bool has_alias(const struct tally_pmu *pmu, const struct need *need)
{
    const struct netburst *own = pmu->own;
    static const uint8_t unfiltered[THREAD];
    return !pmu->as_given && need->spec.event == own->cycles.event && !need->context &&
           !need->spec.pin && memcmp(need->spec.values, unfiltered, sizeof unfiltered) == 0;
}

void netburst_offer(const struct tally_pmu *pmu, struct need *need, struct arena *arena)
{
    struct offering offering = { pmu, pmu->own, need, { need->context }, arena, 2, need->spec, 0 };
    bool aliasable = has_alias(pmu, need);
    if (aliasable || offering.context.started_by || offering.context.starts)
        offering.most = aliasable ? 4 : CHOICES_MOST;
    offer_spec(&offering);
    if (aliasable) {
        offering.spec = netburst_alias(pmu, &need->spec);
        offer_spec(&offering);
    }
}
