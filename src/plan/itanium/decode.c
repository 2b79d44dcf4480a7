/* Register values back to events, and to the settings that plan to them. */
#include "plan/decoder.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>
#include <string.h>

struct reading {
    struct decoder *decoder;
    const struct tally_pmu *pmu;
    const struct itanium *own;
    struct settings settings;
    bool wants_tagged; /* pair 0's instructions are counted as one of several */
    const struct event *events[COUNTERS_MOST];
};

static uint64_t get(const struct reading *reading, const struct reg *reg, const char *field)
{
    return reg ? field_get(reg->layout, field, reading->decoder->values[reg->index]) : 0;
}

static struct capture decode_capture(const struct reading *reading, const struct reg *reg)
{
    uint64_t mode = get(reading, reg, "mode") | get(reading, reg, "tlb");
    if (itanium_field_most(reg, "cache"))
        mode = get(reading, reg, "cache") ? EAR_CACHE : EAR_TLB;
    return (struct capture){ .on = get(reading, reg, "plm"),
                             .mode = mode < EAR_ALAT ? (enum ear_mode)mode : EAR_ALAT,
                             .umask = (uint32_t)get(reading, reg, "umask") };
}

static void decode_units(struct reading *reading)
{
    const struct itanium *own = reading->own;
    struct settings *settings = &reading->settings;
    for (size_t unit = 0; unit < EAR_COUNT; unit++)
        settings->ears[unit] = decode_capture(reading, own->units[unit]);
    settings->btb = get(reading, own->units[UNIT_BTB], "plm");
    settings->btb_filter = reading->decoder->values[own->units[UNIT_BTB]->index];
    settings->ipear =
        get(reading, own->units[UNIT_IPEAR], "plm") && get(reading, own->units[UNIT_IPEAR], "mode");
    settings->ipear_delay = get(reading, own->units[UNIT_IPEAR], "delay");
    for (size_t i = 0; i < reading->pmu->register_count; i++)
        settings->system |= get(reading, &reading->pmu->registers[i], "pm") != 0;
    if (settings->btb && stops_trace(own, &settings->ears[UNIT_DEAR]))
        warnings_add(&reading->decoder->warnings, "%s", reading->pmu->keys[own->trace_key].rule);
}

static void decode_matchers(struct reading *reading)
{
    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct reg *reg = reading->own->masks[i];
        struct matcher *matcher = &reading->settings.matchers[i];
        *matcher = (struct matcher){ .units = get(reading, reg, "units"),
                                     .match = get(reading, reading->own->matches[i], "match"),
                                     .mask = get(reading, reg, "mask") };
        matcher->on = matcher->units && (matcher->units != itanium_field_most(reg, "units") ||
                                         matcher->mask != itanium_field_most(reg, "mask"));
        if (!matcher->units && reading->decoder->given[reg->index])
            warnings_add(&reading->decoder->warnings,
                         "%s names no slot type, so no instruction matches", reg->name);
    }
}

static bool wants_tagged(const struct reading *reading)
{
    const struct tally_pmu *pmu = reading->pmu;
    const struct reg *ties = reading->own->ties;
    if (get(reading, ties, "untied2") && !get(reading, ties, "untied0"))
        return true;
    for (const struct event *event = pmu->events; event < pmu->events + pmu->event_count; event++)
        EACH_BIT (counter, facts_of(pmu, event)->retired && event->umask ? pmu->info.counters : 0)
            if (get(reading, pmu->control_of[counter], "code") == event->code &&
                get(reading, pmu->control_of[counter], "umask") == event->umask)
                return true;
    return false;
}

/* How well an event fits the counter's value: 0 if not at all. Synonyms go to the shorter name. */
static size_t fit_of(const struct reading *reading, const struct event *event, int counter)
{
    enum {
        SPECIFIC = 1000
    };
    const struct reg *control = reading->pmu->control_of[counter];
    const struct facts *facts = facts_of(reading->pmu, event);
    if (event->code != get(reading, control, "code"))
        return 0;
    if (facts->capture.on) {
        const struct capture *capture = &reading->settings.ears[facts->unit];
        bool allowed = !(itanium_needed_support(&reading->settings) & ~facts->supports);
        return allowed && capture->on && captures_agree(capture, &facts->capture) ? SPECIFIC : 0;
    }
    if (event->umask != get(reading, control, "umask"))
        return 0;
    return facts->tagged && reading->wants_tagged ? SPECIFIC : SPECIFIC - strlen(event->name);
}

static const struct event *find_event(const struct reading *reading, int counter)
{
    const struct tally_pmu *pmu = reading->pmu;
    const struct event *end = pmu->events + pmu->event_count;
    const struct event *best = NULL;
    size_t best_fit = 0;
    for (const struct event *event = pmu->events; event < end; event++) {
        size_t fit = fit_of(reading, event, counter);
        if (fit > best_fit) {
            best = event;
            best_fit = fit;
        }
    }
    for (const struct event *event = pmu->events; best && event < end; event++)
        if (fit_of(reading, event, counter) &&
            strcmp(facts_of(pmu, event)->group, facts_of(pmu, best)->group) != 0)
            warnings_add(&reading->decoder->warnings, "the tables give %s the same code as %s",
                         event->name, best->name);
    return best;
}

static void decode_counter(struct reading *reading, int counter)
{
    struct decoder *decoder = reading->decoder;
    const struct tally_pmu *pmu = reading->pmu;
    const struct reg *control = pmu->control_of[counter];
    uint64_t value = decoder->values[control->index];
    uint64_t plm = get(reading, control, "plm");
    if (!plm && !get(reading, control, "code"))
        return;
    taken_add(&decoder->busy, control);
    const struct event *event = reading->events[counter] = find_event(reading, counter);
    if (!event) {
        warnings_add(&decoder->warnings,
                     "%s: %s has no event with code 0x%02" PRIx64 " and unit mask 0x%" PRIx64,
                     control->name, pmu->model->name, get(reading, control, "code"),
                     get(reading, control, "umask"));
        return;
    }

    struct spec spec = { .event = event,
                         .rings = (plm & PLM_USER ? TALLY_RING_USER : 0U) |
                                  (plm & PLM_KERNEL ? TALLY_RING_KERNEL : 0U) };
    spec_set_fields(pmu, &spec, value);
    uint64_t fixed = itanium_bits(pmu, control, "fixed");
    if (spec.values[VALUE_ISM] > ISM_IA64 || fixed & field_bits(control->layout, "ism"))
        spec.values[VALUE_ISM] = 0;
    if (event->mask_count)
        decoder_add_masks(decoder, &spec, MASK_BIT, get(reading, control, "mesi"));
    if (event->mask_count && !spec.masks)
        warnings_add(&decoder->warnings, "%s selects no state of a line, so it counts nothing",
                     control->name);
    decoder_add_event(decoder, &spec, counter, NULL);

    /* The kernel sets these two for itself. */
    uint64_t kernels = field_bits(control->layout, "oi") | field_bits(control->layout, "power");
    uint64_t differences =
        (value ^ itanium_control(pmu, &spec, counter, reading->settings.system)) & ~kernels;
    if (differences)
        warnings_add(&decoder->warnings,
                     "%s differs in the bits %#" PRIx64 " from what %s plans to", control->name,
                     differences, event->name);
    if (!(event->counters & BIT(counter)))
        warnings_add(&decoder->warnings, "%s cannot use counter %d", event->name, counter);
}

static bool has_leader(const struct reading *reading, int counter)
{
    const struct itanium *own = reading->own;
    const struct facts *facts = facts_of(reading->pmu, reading->events[counter]);
    for (const struct bank *bank = own->banks; bank < own->banks + own->bank_count; bank++) {
        const struct event *leader = reading->events[bank->leader];
        if (leader && (bank->followers | BIT(bank->leader)) & BIT(counter) &&
            strcmp(bank->group, facts->group) == 0 &&
            strcmp(facts_of(reading->pmu, leader)->group, facts->group) == 0 &&
            facts_of(reading->pmu, leader)->set == facts->set)
            return true;
    }
    return !*facts->group;
}

static void check_events(const struct reading *reading, uint32_t pairs)
{
    struct warnings *warnings = &reading->decoder->warnings;
    uint32_t counted = 0;
    EACH_BIT (counter, reading->pmu->info.counters) {
        const struct event *event = reading->events[counter];
        if (!event)
            continue;
        const struct facts *facts = facts_of(reading->pmu, event);
        counted |= facts->retired ? facts->pairs : 0;
        if (!has_leader(reading, counter))
            warnings_add(warnings, "%s on counter %d has no leader from %s set %" PRIu32,
                         event->name, counter, facts->group, facts->set);
    }
    if (counted)
        itanium_warn_of_uncounted(warnings, reading->pmu, pairs, counted);
}

int itanium_decode(struct decoder *decoder, struct tally_error *why)
{
    const struct tally_pmu *pmu = decoder->pmu;
    if (decoder->has_config)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s has no perf config; give registers, as in pmc4=0x1228", pmu->model->name);
    struct reading reading = { .decoder = decoder, .pmu = pmu, .own = pmu->own };
    decode_units(&reading);
    decode_matchers(&reading);
    uint32_t pairs = itanium_decode_ranges(decoder, &reading.settings);
    reading.wants_tagged = wants_tagged(&reading);
    EACH_BIT (counter, pmu->info.counters)
        decode_counter(&reading, counter);
    check_events(&reading, pairs);

    /* Merced's data range writes the D-EAR's register with nothing but rings in it. */
    struct capture *dear = &reading.settings.ears[UNIT_DEAR];
    if (!reading.own->data_pairs && reading.settings.drange.end)
        dear->on &= dear->mode != EAR_CACHE || dear->umask;
    itanium_write_settings(&decoder->settings, pmu, &reading.settings);
    return 0;
}
