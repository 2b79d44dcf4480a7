/* Register values back to events, and to the settings that plan to them. */
#include "plan/decoder.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>
#include <string.h>

struct itanium_decoder {
    struct register_decoder *decoder;
    const struct tally_pmu *pmu;
    const struct itanium *ia64;
    struct itanium_settings settings;
    bool wants_tagged; /* prefer the tagged name for pair 0, since other pairs are counted too */
    const struct pmu_event *events[COUNTERS_MOST];
};

static uint64_t get(const struct itanium_decoder *state, const struct reg *reg, const char *field)
{
    return reg ? field_get(reg->layout, field, state->decoder->values[reg->index]) : 0;
}

static struct ear_setup decode_capture(const struct itanium_decoder *state, const struct reg *reg)
{
    uint64_t mode = get(state, reg, "mode") | get(state, reg, "tlb");
    if (itanium_field_most(reg, "cache"))
        mode = get(state, reg, "cache") ? EAR_CACHE : EAR_TLB;
    return (struct ear_setup){ .on = get(state, reg, "plm"),
                               .mode = mode < EAR_ALAT ? mode : EAR_ALAT,
                               .umask = get(state, reg, "umask") };
}

static void decode_units(struct itanium_decoder *state)
{
    const struct itanium *ia64 = state->ia64;
    struct itanium_settings *settings = &state->settings;
    for (size_t unit = 0; unit < EAR_COUNT; unit++)
        settings->ears[unit] = decode_capture(state, ia64->units[unit]);
    settings->btb = get(state, ia64->units[UNIT_BTB], "plm");
    settings->btb_filter = state->decoder->values[ia64->units[UNIT_BTB]->index];
    settings->ipear =
        get(state, ia64->units[UNIT_IPEAR], "plm") && get(state, ia64->units[UNIT_IPEAR], "mode");
    settings->ipear_delay = get(state, ia64->units[UNIT_IPEAR], "delay");
    for (size_t i = 0; i < state->pmu->register_count; i++)
        settings->system |= get(state, &state->pmu->registers[i], "pm") != 0;
    if (settings->btb && stops_trace(ia64, &settings->ears[UNIT_DEAR]))
        warnings_add(&state->decoder->warnings, "%s",
                     state->pmu->resource_rules[ia64->trace_resource]);
}

static void decode_matchers(struct itanium_decoder *state)
{
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct reg *reg = state->ia64->masks[i];
        struct opcode_matcher *matcher = &state->settings.matchers[i];
        *matcher = (struct opcode_matcher){ .units = get(state, reg, "units"),
                                            .match = get(state, state->ia64->matches[i], "match"),
                                            .mask = get(state, reg, "mask") };
        matcher->on = matcher->units && (matcher->units != itanium_field_most(reg, "units") ||
                                         matcher->mask != itanium_field_most(reg, "mask"));
        if (!matcher->units && state->decoder->given[reg->index])
            warnings_add(&state->decoder->warnings,
                         "%s names no slot type, so no instruction matches", reg->name);
    }
}

static bool wants_tagged(const struct itanium_decoder *state)
{
    const struct tally_pmu *pmu = state->pmu;
    const struct reg *ties = state->ia64->ties;
    if (get(state, ties, "untied2") && !get(state, ties, "untied0"))
        return true;
    for (const struct pmu_event *event = pmu->events; event < pmu->events + pmu->event_count;
         event++)
        EACH_BIT (counter, traits_of(pmu, event)->retired && event->umask ? pmu->info.counters : 0)
            if (get(state, pmu->control_of[counter], "code") == event->code &&
                get(state, pmu->control_of[counter], "umask") == event->umask)
                return true;
    return false;
}

/* How well an event fits the counter's value: 0 if not at all. Synonyms go to the shorter name. */
static size_t fit_of(const struct itanium_decoder *state, const struct pmu_event *event,
                     int counter)
{
    enum {
        SPECIFIC = 1000
    };
    const struct reg *control = state->pmu->control_of[counter];
    const struct itanium_event *traits = traits_of(state->pmu, event);
    if (event->code != get(state, control, "code"))
        return 0;
    if (traits->capture.on) {
        const struct ear_setup *capture = &state->settings.ears[traits->unit];
        bool allowed = !(itanium_needed_support(&state->settings) & ~traits->supports);
        return allowed && capture->on && captures_agree(capture, &traits->capture) ? SPECIFIC : 0;
    }
    if (event->umask != get(state, control, "umask"))
        return 0;
    return traits->tagged && state->wants_tagged ? SPECIFIC : SPECIFIC - strlen(event->name);
}

static const struct pmu_event *find_event(const struct itanium_decoder *state, int counter)
{
    const struct tally_pmu *pmu = state->pmu;
    const struct pmu_event *end = pmu->events + pmu->event_count;
    const struct pmu_event *best = NULL;
    size_t best_fit = 0;
    for (const struct pmu_event *event = pmu->events; event < end; event++) {
        size_t fit = fit_of(state, event, counter);
        if (fit > best_fit) {
            best = event;
            best_fit = fit;
        }
    }
    for (const struct pmu_event *event = pmu->events; best && event < end; event++)
        if (fit_of(state, event, counter) &&
            strcmp(traits_of(pmu, event)->group, traits_of(pmu, best)->group) != 0)
            warnings_add(&state->decoder->warnings, "the tables give %s the same code as %s",
                         event->name, best->name);
    return best;
}

static void decode_counter(struct itanium_decoder *state, int counter)
{
    struct register_decoder *decoder = state->decoder;
    const struct tally_pmu *pmu = state->pmu;
    const struct reg *control = pmu->control_of[counter];
    uint64_t value = decoder->values[control->index];
    uint64_t plm = get(state, control, "plm");
    if (!plm && !get(state, control, "code"))
        return;
    taken_add(&decoder->busy, control);
    const struct pmu_event *event = state->events[counter] = find_event(state, counter);
    if (!event) {
        warnings_add(&decoder->warnings,
                     "%s: %s has no event with code 0x%02" PRIx64 " and unit mask 0x%" PRIx64,
                     control->name, pmu->model->name, get(state, control, "code"),
                     get(state, control, "umask"));
        return;
    }

    struct event_spec spec = { .event = event,
                               .rings = (plm & PLM_USER ? TALLY_RING_USER : 0U) |
                                        (plm & PLM_KERNEL ? TALLY_RING_KERNEL : 0U) };
    spec_set_fields(pmu, &spec, value);
    uint64_t fixed = control->fixed;
    if (spec.values[VALUE_ISM] > ISM_IA64 || fixed & field_bits(control->layout, "ism"))
        spec.values[VALUE_ISM] = 0;
    if (event->mask_count)
        spec_read_masks(&spec, MASK_BIT, get(state, control, "mesi"), &decoder->warnings);
    if (event->mask_count && !spec.masks)
        warnings_add(&decoder->warnings, "%s selects no state of a line, so it counts nothing",
                     control->name);
    decoder_add_event(decoder, &spec, counter, NULL);

    /* The kernel sets these two for itself. */
    uint64_t kernels = field_bits(control->layout, "oi") | field_bits(control->layout, "power");
    uint64_t differences =
        (value ^ itanium_control(pmu, &spec, counter, state->settings.system)) & ~kernels;
    if (differences)
        warnings_add(&decoder->warnings,
                     "%s differs in the bits %#" PRIx64 " from what %s plans to", control->name,
                     differences, event->name);
    if (!(event->counters & BIT(counter)))
        warnings_add(&decoder->warnings, "%s cannot use counter %d", event->name, counter);
}

static bool has_leader(const struct itanium_decoder *state, int counter)
{
    const struct itanium *ia64 = state->ia64;
    const struct itanium_event *traits = traits_of(state->pmu, state->events[counter]);
    for (const struct counter_bank *bank = ia64->banks; bank < ia64->banks + ia64->bank_count;
         bank++) {
        const struct pmu_event *leader = state->events[bank->leader];
        if (leader && (bank->followers | BIT(bank->leader)) & BIT(counter) &&
            strcmp(bank->group, traits->group) == 0 &&
            strcmp(traits_of(state->pmu, leader)->group, traits->group) == 0 &&
            traits_of(state->pmu, leader)->set == traits->set)
            return true;
    }
    return !*traits->group;
}

static void check_events(const struct itanium_decoder *state, uint32_t pairs)
{
    struct warnings *warnings = &state->decoder->warnings;
    uint32_t counted = 0;
    EACH_BIT (counter, state->pmu->info.counters) {
        const struct pmu_event *event = state->events[counter];
        if (!event)
            continue;
        const struct itanium_event *traits = traits_of(state->pmu, event);
        counted |= traits->retired ? traits->pairs : 0;
        if (!has_leader(state, counter))
            warnings_add(warnings, "%s on counter %d has no leader from %s set %" PRIu32,
                         event->name, counter, traits->group, traits->set);
    }
    if (counted)
        itanium_warn_of_uncounted(warnings, state->pmu, pairs, counted);
}

void itanium_decode(struct register_decoder *decoder)
{
    const struct tally_pmu *pmu = decoder->pmu;
    struct itanium_decoder state = { .decoder = decoder, .pmu = pmu, .ia64 = pmu->family_data };
    decode_units(&state);
    decode_matchers(&state);
    uint32_t pairs = itanium_decode_ranges(decoder, &state.settings);
    state.wants_tagged = wants_tagged(&state);
    EACH_BIT (counter, pmu->info.counters)
        decode_counter(&state, counter);
    check_events(&state, pairs);

    /* Merced's data range writes the D-EAR's register with nothing but rings in it. */
    struct ear_setup *dear = &state.settings.ears[UNIT_DEAR];
    if (!state.ia64->data_pairs && state.settings.drange.end)
        dear->on &= dear->mode != EAR_CACHE || dear->umask;
    decoder->settings = itanium_write_settings(pmu, state.settings);
}
