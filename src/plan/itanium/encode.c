/* The counters, recording units and opcode matchers of one pass. */
#include "plan/itanium/itanium.h"
#include "plan/pass.h"

/* What the events of a pass and the settings ask of the recording units. */
struct unit_usage {
    bool on[UNIT_COUNT];
    uint32_t rings[UNIT_COUNT]; /* those of the unit's own events, or else of all */
    struct ear_setup ears[EAR_COUNT];
    uint32_t all_rings;
};

uint64_t itanium_control(const struct tally_pmu *pmu, const struct event_spec *spec, int counter,
                         bool system)
{
    const struct register_layout *layout = pmu->control_layout;
    const struct pmu_event *event = spec->event;
    return pmu->control_of[counter]->fixed | field_put(layout, "plm", plm_of(spec->rings)) |
           field_put(layout, "pm", system) | field_put(layout, "code", event->code) |
           field_put(layout, "umask", traits_of(pmu, event)->capture.on ? 0 : event->umask) |
           field_put(layout, "mesi", spec_mask_value(spec, MASK_BIT)) | spec_fields(pmu, spec);
}

static struct unit_usage find_unit_usage(const struct pass *pass)
{
    const struct itanium_settings *settings = &itanium_of(pass->pmu)->settings;
    struct unit_usage usage = { 0 };
    usage.on[UNIT_BTB] = settings->btb;
    usage.on[UNIT_IPEAR] = settings->ipear;
    for (size_t unit = 0; unit < EAR_COUNT; unit++)
        usage.ears[unit] = settings->ears[unit];
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct itanium_event *traits = traits_of(pass->pmu, pass->specs[i].event);
        usage.all_rings |= pass->specs[i].rings;
        if (traits->unit == UNIT_NONE)
            continue;
        usage.rings[traits->unit] |= pass->specs[i].rings;
        usage.on[UNIT_BTB] |= traits->unit == UNIT_BTB;
        if (traits->capture.on)
            usage.ears[traits->unit] = traits->capture;
    }
    for (size_t unit = 0; unit < UNIT_COUNT; unit++) {
        if (unit < EAR_COUNT)
            usage.on[unit] = usage.ears[unit].on;
        if (!usage.rings[unit])
            usage.rings[unit] = usage.all_rings;
    }
    return usage;
}

/* Each model has its own field for an EAR's mode, and lacks the others. */
static uint64_t capture_bits(const struct register_layout *layout, const struct ear_setup *capture)
{
    return field_put(layout, "umask", capture->umask) | field_put(layout, "mode", capture->mode) |
           field_put(layout, "tlb", capture->mode == EAR_TLB) |
           field_put(layout, "cache", capture->mode == EAR_CACHE);
}

static void write_unit(struct pass *pass, const struct unit_usage *usage, enum unit unit)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    const struct register_layout *layout = ia64->units[unit]->layout;
    uint64_t value = ia64->units[unit]->fixed |
                     field_put(layout, "plm", plm_of(usage->rings[unit])) |
                     field_put(layout, "pm", settings->system);
    if (unit == UNIT_BTB)
        value |= settings->btb_filter;
    else if (unit == UNIT_IPEAR)
        value |= field_put(layout, "delay", settings->ipear_delay);
    else if (usage->on[unit])
        value |= capture_bits(layout, &usage->ears[unit]) |
                 field_put(layout, "any_address", !settings->drange.end);
    pass_write(pass, ia64->units[unit], value);
    if (usage->on[unit])
        pass->shown.pmds |= ia64->records[unit];
}

static void write_units(struct pass *pass, const struct unit_usage *usage)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        if (usage->on[unit])
            write_unit(pass, usage, unit);
    /* On Merced, the switch for data ranges lies in the D-EAR's register. */
    if (ia64->settings.drange.end && itanium_field_most(ia64->units[UNIT_DEAR], "any_address"))
        write_unit(pass, usage, UNIT_DEAR);
    if (stops_trace(ia64, &usage->ears[UNIT_DEAR]))
        pass_write(pass, ia64->units[UNIT_BTB], 0);
}

static void warn_of_idle_ears(struct pass *pass, const struct unit_usage *usage)
{
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct pmu_event *event = pass->specs[i].event;
        enum unit unit = traits_of(pass->pmu, event)->unit;
        if (unit < EAR_COUNT && !usage->on[unit])
            warnings_add(pass->warnings,
                         "%s counts what the %s captures, which nothing sets; add %s.mode",
                         event->name, unit == UNIT_DEAR ? "D-EAR" : "I-EAR",
                         unit == UNIT_DEAR ? "dear" : "iear");
    }
}

static void write_matchers(struct pass *pass)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct opcode_matcher *matcher = &settings->matchers[i];
        const struct register_layout *layout = ia64->masks[i]->layout;
        uint64_t range_bits = field_bits(layout, "ig_ad") | field_bits(layout, "inv");
        /* An instruction range takes effect through matcher 0, even if that lets all opcodes by. */
        bool gates_range = i == 0 && settings->irange.end && range_bits;
        uint64_t value =
            ia64->masks[i]->fixed | (gates_range ? field_put(layout, "inv", settings->invert)
                                                 : field_bits(layout, "ig_ad"));
        if (matcher->on) {
            pass_write(pass, ia64->matches[i], 0);
            pass_write(pass, ia64->masks[i],
                       value | field_put(layout, "units", matcher->units) |
                           field_put(layout, "mask", matcher->mask));
            pass_write_bits(pass, ia64->matches[i],
                            field_put(ia64->matches[i]->layout, "match", matcher->match),
                            field_bits(ia64->matches[i]->layout, "match"));
        } else if (gates_range) {
            pass_write(pass, ia64->masks[i], value | (ia64->masks[i]->reset & ~range_bits));
        }
    }
}

/* A matcher serves every second pair. It applies to both, unless the events name their pairs. */
static uint32_t tied_pairs(const struct pass *pass)
{
    const struct itanium_settings *settings = &itanium_of(pass->pmu)->settings;
    uint32_t named = 0;
    uint32_t seen = 0;
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct itanium_event *traits = traits_of(pass->pmu, pass->specs[i].event);
        seen |= traits->pairs;
        named |= traits->tagged ? traits->pairs : 0;
    }
    uint32_t tied = 0;
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        uint32_t served = BIT32(i) | BIT32(i + MATCHER_COUNT);
        if (settings->matchers[i].on)
            tied |= named & served ? seen & served : served;
    }
    return tied;
}

static void write_ties(struct pass *pass)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    if (!itanium_write_settings(pass->pmu, ia64->settings).length)
        return;
    uint64_t value = ia64->ties->reset;
    uint64_t untied = ~tied_pairs(pass) & bits_below(PAIR_COUNT);
    EACH_BIT (pair, untied)
        value |= itanium_pair_put(ia64->ties, "untied", pair, 1);
    pass_write(pass, ia64->ties, value);
}

int itanium_encode(struct pass *pass, struct tally_error *why)
{
    const struct tally_pmu *pmu = pass->pmu;
    const struct itanium *ia64 = pmu->family_data;
    for (size_t i = 0; i < pass->requests.count; i++) {
        int counter = pass->assignments[i].counter;
        pass_write(pass, pmu->control_of[counter],
                   itanium_control(pmu, &pass->specs[i], counter, ia64->settings.system));
        pass->shown.pmds |= BIT(counter);
        pass->placements[i].scale = itanium_scale(&pass->specs[i]);
    }
    struct unit_usage usage = find_unit_usage(pass);
    write_units(pass, &usage);
    warn_of_idle_ears(pass, &usage);
    write_matchers(pass);
    if (model_number(pmu, "writes_ties"))
        write_ties(pass);
    return itanium_encode_ranges(pass, usage.all_rings, why);
}
