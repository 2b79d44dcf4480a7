/* The counters, recording units and opcode matchers of one pass. */
#include "plan/draft.h"
#include "plan/itanium/itanium.h"

/* What the events of a pass and the settings ask of the recording units. */
struct demands {
    bool on[UNIT_COUNT];
    uint32_t rings[UNIT_COUNT]; /* those of the unit's own events, or else of all */
    struct capture ears[EAR_COUNT];
    uint32_t all_rings;
};

uint64_t itanium_control(const struct tally_pmu *pmu, const struct spec *spec, int counter,
                         bool system)
{
    const struct layout *layout = pmu->control_layout;
    const struct event *event = spec->event;
    return itanium_bits(pmu, pmu->control_of[counter], "fixed") |
           field_put(layout, "plm", plm_of(spec->rings)) | field_put(layout, "pm", system) |
           field_put(layout, "code", event->code) |
           field_put(layout, "umask", facts_of(pmu, event)->capture.on ? 0 : event->umask) |
           field_put(layout, "mesi", spec_mask_value(spec, MASK_BIT)) | spec_fields(pmu, spec);
}

static struct demands sum_demands(const struct draft *draft)
{
    const struct settings *settings = &((const struct itanium *)draft->pmu->own)->settings;
    struct demands demands = { 0 };
    demands.on[UNIT_BTB] = settings->btb;
    demands.on[UNIT_IPEAR] = settings->ipear;
    for (size_t unit = 0; unit < EAR_COUNT; unit++)
        demands.ears[unit] = settings->ears[unit];
    for (size_t i = 0; i < draft->count; i++) {
        const struct facts *facts = facts_of(draft->pmu, draft->specs[i].event);
        demands.all_rings |= draft->specs[i].rings;
        if (facts->unit == UNIT_NONE)
            continue;
        demands.rings[facts->unit] |= draft->specs[i].rings;
        demands.on[UNIT_BTB] |= facts->unit == UNIT_BTB;
        if (facts->capture.on)
            demands.ears[facts->unit] = facts->capture;
    }
    for (size_t unit = 0; unit < UNIT_COUNT; unit++) {
        if (unit < EAR_COUNT)
            demands.on[unit] = demands.ears[unit].on;
        if (!demands.rings[unit])
            demands.rings[unit] = demands.all_rings;
    }
    return demands;
}

/* Each model has its own field for an EAR's mode, and lacks the others. */
static uint64_t capture_bits(const struct layout *layout, const struct capture *capture)
{
    return field_put(layout, "umask", capture->umask) | field_put(layout, "mode", capture->mode) |
           field_put(layout, "tlb", capture->mode == EAR_TLB) |
           field_put(layout, "cache", capture->mode == EAR_CACHE);
}

static void write_unit(struct draft *draft, const struct demands *demands, enum unit unit)
{
    const struct itanium *own = draft->pmu->own;
    const struct settings *settings = &own->settings;
    const struct layout *layout = own->units[unit]->layout;
    uint64_t value = itanium_bits(draft->pmu, own->units[unit], "fixed") |
                     field_put(layout, "plm", plm_of(demands->rings[unit])) |
                     field_put(layout, "pm", settings->system);
    if (unit == UNIT_BTB)
        value |= settings->btb_filter;
    else if (unit == UNIT_IPEAR)
        value |= field_put(layout, "delay", settings->ipear_delay);
    else if (demands->on[unit])
        value |= capture_bits(layout, &demands->ears[unit]) |
                 field_put(layout, "any_address", !settings->drange.end);
    draft_write(draft, own->units[unit], value);
    if (demands->on[unit])
        draft->pmds |= own->records[unit];
}

static void write_units(struct draft *draft, const struct demands *demands)
{
    const struct itanium *own = draft->pmu->own;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        if (demands->on[unit])
            write_unit(draft, demands, unit);
    /* On Merced, the switch for data ranges lies in the D-EAR's register. */
    if (own->settings.drange.end && itanium_field_most(own->units[UNIT_DEAR], "any_address"))
        write_unit(draft, demands, UNIT_DEAR);
    if (stops_trace(own, &demands->ears[UNIT_DEAR]))
        draft_write(draft, own->units[UNIT_BTB], 0);
}

static void warn_of_idle_ears(struct draft *draft, const struct demands *demands)
{
    for (size_t i = 0; i < draft->count; i++) {
        const struct event *event = draft->specs[i].event;
        enum unit unit = facts_of(draft->pmu, event)->unit;
        if (unit < EAR_COUNT && !demands->on[unit])
            warnings_add(draft->warnings,
                         "%s counts what the %s captures, which nothing sets; add %s.mode",
                         event->name, unit == UNIT_DEAR ? "D-EAR" : "I-EAR",
                         unit == UNIT_DEAR ? "dear" : "iear");
    }
}

static void write_matchers(struct draft *draft)
{
    const struct itanium *own = draft->pmu->own;
    const struct settings *settings = &own->settings;
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct matcher *matcher = &settings->matchers[i];
        const struct layout *layout = own->masks[i]->layout;
        uint64_t range_bits = field_bits(layout, "ig_ad") | field_bits(layout, "inv");
        /* An instruction range takes effect through matcher 0, even if that lets all opcodes by. */
        bool gates_range = i == 0 && settings->irange.end && range_bits;
        uint64_t value = itanium_bits(draft->pmu, own->masks[i], "fixed") |
                         (gates_range ? field_put(layout, "inv", settings->invert)
                                      : field_bits(layout, "ig_ad"));
        if (matcher->on) {
            draft_write(draft, own->matches[i], 0);
            draft_write(draft, own->masks[i],
                        value | field_put(layout, "units", matcher->units) |
                            field_put(layout, "mask", matcher->mask));
            draft_write_bits(draft, own->matches[i],
                             field_put(own->matches[i]->layout, "match", matcher->match),
                             field_bits(own->matches[i]->layout, "match"));
        } else if (gates_range) {
            draft_write(draft, own->masks[i],
                        value | (itanium_bits(draft->pmu, own->masks[i], "reset") & ~range_bits));
        }
    }
}

/* A matcher serves every second pair. It is tied to both, unless events name the ones they see. */
static uint32_t tied_pairs(const struct draft *draft)
{
    const struct settings *settings = &((const struct itanium *)draft->pmu->own)->settings;
    uint32_t named = 0;
    uint32_t seen = 0;
    for (size_t i = 0; i < draft->count; i++) {
        const struct facts *facts = facts_of(draft->pmu, draft->specs[i].event);
        seen |= facts->pairs;
        named |= facts->tagged ? facts->pairs : 0;
    }
    uint32_t tied = 0;
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        uint32_t served = BIT32(i) | BIT32(i + MATCHER_COUNT);
        if (settings->matchers[i].on)
            tied |= named & served ? seen & served : served;
    }
    return tied;
}

static void write_ties(struct draft *draft)
{
    const struct itanium *own = draft->pmu->own;
    struct words settings = { 0 };
    itanium_write_settings(&settings, draft->pmu, &own->settings);
    if (!settings.length)
        return;
    uint64_t value = itanium_bits(draft->pmu, own->ties, "reset");
    uint64_t untied = ~tied_pairs(draft) & bits_below(PAIR_COUNT);
    EACH_BIT (pair, untied)
        value |= itanium_pair_put(own->ties, "untied", pair, 1);
    draft_write(draft, own->ties, value);
}

int itanium_encode(struct draft *draft, struct tally_error *why)
{
    const struct tally_pmu *pmu = draft->pmu;
    const struct itanium *own = pmu->own;
    for (size_t i = 0; i < draft->count; i++) {
        int counter = draft->seats[i].counter;
        draft_write(draft, pmu->control_of[counter],
                    itanium_control(pmu, &draft->specs[i], counter, own->settings.system));
        draft->pmds |= BIT(counter);
        draft->placements[i].scale = itanium_scale(&draft->specs[i]);
    }
    struct demands demands = sum_demands(draft);
    write_units(draft, &demands);
    warn_of_idle_ears(draft, &demands);
    write_matchers(draft);
    if (own->writes_ties)
        write_ties(draft);
    return itanium_encode_ranges(draft, demands.all_rings, why);
}
