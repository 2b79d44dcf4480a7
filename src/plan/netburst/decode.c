/* From the Pentium 4's registers, or Linux's config, back to events. */
#include "plan/netburst/netburst.h"

#include <inttypes.h>

struct netburst_decoder {
    struct register_decoder *decoder;
    const struct tally_pmu *pmu;
    const struct netburst *p4;
    uint32_t done;    /* counters */
    uint64_t reached; /* ESCRs */
};

static void read_masks(const struct register_layout *layout, uint64_t word, struct event_spec *spec,
                       struct warnings *warnings)
{
    uint64_t mask = field_get(layout, "event_mask", word);
    spec_read_masks(spec, MASK_BIT, mask, warnings);
    if (field_get(layout, "tag_enable", word))
        spec_read_masks(spec, MASK_TAG, field_get(layout, "tag_value", word), warnings);
    if (!mask)
        warnings_add(warnings, "%s has an empty event mask, so it counts nothing",
                     spec->event->name);
}

/* The filter's fields do nothing without the compare bit. */
static void read_filter(const struct register_layout *layout, uint64_t word,
                        struct event_spec *spec, struct warnings *warnings)
{
    uint8_t *values = spec->values;
    values[EDGE] = (uint8_t)field_get(layout, "edge", word);
    values[COMPLEMENT] = (uint8_t)field_get(layout, "complement", word);
    values[THRESHOLD] = (uint8_t)field_get(layout, "threshold", word);
    bool filters = values[EDGE] || values[COMPLEMENT] || values[THRESHOLD];
    bool compare = field_get(layout, "compare", word);
    values[COMPARE] = compare && !filters;
    if (filters && !compare) {
        warnings_add(warnings,
                     "%s lacks the compare bit, so edge, complement and threshold do nothing",
                     spec->event->name);
        values[EDGE] = values[COMPLEMENT] = values[THRESHOLD] = 0;
    }
    values[ACTIVE] = (uint8_t)field_get(layout, "active_thread", word) ^ ACTIVE_ANY;
}

int netburst_unpack(const struct tally_pmu *pmu, uint64_t config, struct event_spec *spec,
                    struct warnings *warnings, struct tally_error *why)
{
    const struct register_layout *layout = netburst_of(pmu)->config;
    uint64_t index = field_get(layout, "linux_index", config);
    if (index >= pmu->event_count || pmu->events[index].absent)
        return fail(why, TALLY_E_INVALID,
                    "%s has no event number %" PRIu64
                    " (bits 57-62 of the config); it has 0 to %zu",
                    pmu->model->name, index,
                    pmu->event_count - 1 - pmu->events[pmu->event_count - 1].absent);
    spec->event = &pmu->events[index];
    read_masks(layout, config, spec, warnings);
    read_filter(layout, config, spec, warnings);
    /* Linux's own configs leave the field empty, and the kernel then counts in any state. */
    if (!field_get(layout, "active_thread", config))
        spec->values[ACTIVE] = 0;
    if (field_get(layout, "metric", config))
        spec_read_masks(spec, MASK_METRIC, field_get(layout, "metric", config), warnings);
    if (field_get(layout, "pebs", config))
        warnings_add(warnings, "Linux refuses a config with bit 7, which asks for PEBS");
    return 0;
}

static uint64_t value_of(const struct netburst_decoder *state, const struct reg *reg)
{
    return state->decoder->values[reg->index];
}

static const struct pmu_event *event_in(const struct netburst_decoder *state,
                                        const struct reg *escr)
{
    const struct tally_pmu *pmu = state->pmu;
    uint64_t code = field_get(escr->layout, "event_select", value_of(state, escr));
    for (const struct pmu_event *event = pmu->events; event < pmu->events + pmu->event_count;
         event++)
        if (event->code == code && !event->absent &&
            list_find(tsv_text(&pmu->tables[TABLE_EVENTS], event->row, "escrs"), escr->name) >= 0)
            return event;
    return NULL;
}

static uint32_t rings_in(const struct reg *escr, uint64_t value, const char *user,
                         const char *kernel)
{
    return (field_get(escr->layout, user, value) ? TALLY_RING_USER : 0U) |
           (field_get(escr->layout, kernel, value) ? TALLY_RING_KERNEL : 0U);
}

static void read_metric(const struct netburst_decoder *state, struct event_spec *spec)
{
    const struct netburst *p4 = state->p4;
    const struct register_layout *layout = p4->pebs_enable->layout;
    uint64_t enable = value_of(state, p4->pebs_enable) &
                      (field_bits(layout, "metric") | field_bits(layout, "uop_tag"));
    uint64_t matrix = value_of(state, p4->pebs_matrix_vert);
    uint32_t number = METRICS;
    while (number && (p4->metrics[number].pebs_enable != enable ||
                      p4->metrics[number].pebs_matrix_vert != matrix))
        number--;
    if (number)
        spec_add_masks(spec, MASK_METRIC, number);
    else if (enable || matrix)
        warnings_add(&state->decoder->warnings,
                     "PEBS_ENABLE and PEBS_MATRIX_VERT together select none of the replay metrics");
}

/* False if the ESCR holds no known event. */
static bool read_escr(const struct netburst_decoder *state, const struct reg *escr,
                      struct event_spec *spec)
{
    struct warnings *warnings = &state->decoder->warnings;
    uint64_t value = value_of(state, escr);
    *spec = (struct event_spec){ .event = event_in(state, escr) };
    if (!spec->event) {
        warnings_add(warnings, "%s has no event with the select %#" PRIx64, escr->name,
                     field_get(escr->layout, "event_select", value));
        return false;
    }
    read_masks(escr->layout, value, spec, warnings);
    uint32_t first = rings_in(escr, value, "t0_usr", "t0_os");
    uint32_t second = rings_in(escr, value, "t1_usr", "t1_os");
    spec->rings = first | second;
    if (first != second && first && second)
        warnings_add(warnings,
                     "%s has different rings for the two threads; its name has those of both",
                     escr->name);
    else if (first != second)
        spec->values[THREAD] = first ? THREAD_0 : THREAD_1;
    if (wiring_of(state->pmu, spec->event)->tagging == COUNTS_REPLAY)
        read_metric(state, spec);
    return true;
}

/* The ESCR that a CCCR's select is wired to. If that is empty, looks for an ESCR whose event is
 * documented with this select, since four bus events are documented against the wiring. */
static const struct reg *escr_for(const struct netburst_decoder *state, int counter,
                                  uint64_t select)
{
    const struct reg *wired = NULL;
    const struct reg *documented = NULL;
    for (const struct reg *reg = state->pmu->registers; reg->role == ROLE_SELECTOR; reg++) {
        if (!(reg->counters & BIT(counter)))
            continue;
        const struct pmu_event *event = value_of(state, reg) ? event_in(state, reg) : NULL;
        if (state->p4->select_of[reg->resource] == select)
            wired = reg;
        else if (event && wiring_of(state->pmu, event)->select == select &&
                 (!documented || state->reached & BIT(documented->resource)))
            documented = reg;
    }
    return documented && !(wired && value_of(state, wired)) ? documented : wired;
}

/* The counter whose overflow starts this one, or -1. */
static int origin_of(const struct netburst_decoder *state, int counter)
{
    const struct reg *cccr = state->pmu->control_of[counter];
    uint64_t value = value_of(state, cccr);
    if (field_get(cccr->layout, "enable", value))
        return -1;
    if (field_get(cccr->layout, "cascade", value))
        return state->p4->counters[counter].cascade_from;
    return field_get(cccr->layout, "extended_cascade", value)
               ? state->p4->counters[counter].extended_from
               : -1;
}

static bool samples_precisely(const struct netburst_decoder *state, int counter)
{
    const struct netburst *p4 = state->p4;
    int thread = p4->counters[counter].pebs_thread;
    const char *bit =
        thread == (p4->thread == THREAD_1) ? "sample_this_thread" : "sample_other_thread";
    return thread >= 0 && field_get(p4->pebs_enable->layout, bit, value_of(state, p4->pebs_enable));
}

static void read_counter(struct netburst_decoder *state, int counter)
{
    struct register_decoder *decoder = state->decoder;
    const struct reg *cccr = state->pmu->control_of[counter];
    uint64_t value = value_of(state, cccr);
    uint64_t select = field_get(cccr->layout, "escr_select", value);
    const struct reg *escr = escr_for(state, counter, select);
    bool cascaded = origin_of(state, counter) >= 0;
    if (cascaded || field_get(cccr->layout, "enable", value)) {
        taken_add(&decoder->busy, cccr);
        if (escr)
            taken_add(&decoder->busy, escr);
    } else {
        warnings_add(&decoder->warnings, "counter %d is stopped: %s lacks its enable bit", counter,
                     cccr->name);
    }
    if (!escr || !value_of(state, escr)) {
        warnings_add(&decoder->warnings, "%s selects %s, which %s", cccr->name,
                     escr ? escr->name : "an ESCR",
                     escr ? "is empty or not given" : "does not exist");
        return;
    }
    state->reached |= BIT(escr->resource);
    struct event_spec spec;
    if (!read_escr(state, escr, &spec))
        return;
    spec_set_fields(state->pmu, &spec, value);
    read_filter(cccr->layout, value, &spec, &decoder->warnings);
    spec.values[CASCADE] = cascaded;
    spec.values[PEBS] = samples_precisely(state, counter) &&
                        wiring_of(state->pmu, spec.event)->tagging >= COUNTS_FRONT_END;
    decoder_add_event(decoder, &spec, counter, escr);
}

/* A cascaded event comes right after the one that starts it, as in a list. */
static void read_chain(struct netburst_decoder *state, int counter)
{
    if (state->done & BIT(counter) || !value_of(state, state->pmu->control_of[counter]))
        return;
    state->done |= BIT32(counter);
    read_counter(state, counter);
    EACH_BIT (next, state->pmu->info.counters)
        if (origin_of(state, next) == counter)
            read_chain(state, next);
}

void netburst_decode(struct register_decoder *decoder)
{
    const struct tally_pmu *pmu = decoder->pmu;
    struct netburst_decoder state = { decoder, pmu, pmu->family_data, 0, 0 };
    EACH_BIT (counter, pmu->info.counters)
        if (origin_of(&state, counter) < 0)
            read_chain(&state, counter);
    EACH_BIT (counter, pmu->info.counters)
        read_chain(&state, counter);
    for (const struct reg *reg = pmu->registers; reg->role == ROLE_SELECTOR; reg++) {
        struct event_spec spec;
        if (value_of(&state, reg) && !(state.reached & BIT(reg->resource)) &&
            read_escr(&state, reg, &spec))
            decoder_add_event(decoder, &spec, -1, reg);
    }
    if (decoder->busy.counters && value_of(&state, state.p4->pebs_enable))
        taken_add(&decoder->busy, state.p4->pebs_enable);
}
