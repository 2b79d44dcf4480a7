/* The Pentium, P6 and K7, where each counter has a control field of its own. */
#include "base/settings.h"
#include "base/text.h"
#include "plan/decoder.h"
#include "plan/pass.h"

#include <inttypes.h>
#include <string.h>

/* "e" and "i" are not the first names, since some events have masks E and I. */
static const struct modifier modifiers[] = {
    { "edge,e", "edge", NULL, 1 },
    { "inv,i,invert,cmpl", "invert", NULL, 1 },
    { "cmask,c,thr,threshold", "threshold", NULL, 255 },
    { "int,interrupt", "interrupt", NULL, 1 },
    { "pc,pin_control", "pin_control", NULL, 1 },
    { "clocks,count_clocks", "count_clocks", NULL, 1 },
};

enum {
    SECOND_FIELD = 16 /* where counter 1's part of a shared control register starts */
};

static bool shares_control(const struct tally_pmu *pmu)
{
    return pmu->control_of[0] == pmu->control_of[1];
}

static unsigned shift_of(const struct tally_pmu *pmu, int counter)
{
    return shares_control(pmu) && counter ? SECOND_FIELD : 0;
}

static const struct reg *enabling_register(const struct tally_pmu *pmu, int counter)
{
    return pmu->control_of[model_number(pmu, "one_enable") ? 0 : counter];
}

static int take_setting(void *context, const char *key, const char *value, struct tally_error *why)
{
    struct tally_pmu *pmu = context;
    const char *variants = model_text(pmu, "variants");
    if (!*variants || !text_equal(key, "variant"))
        return fail(why, TALLY_E_INVALID, "%s has no setting '%.100s'; it has %s", pmu->model->name,
                    key, *variants ? "variant" : "none");
    uint64_t position;
    int status = value_parse(&position, "variant", value, 0, 0, variants, why);
    if (status < 0)
        return status;
    struct words variant = { 0 };
    list_word(&variant, variants, position);
    pmu->variant = arena_strdup(&pmu->arena, variant.text);
    return pmu->variant ? 0 : fail_memory(why);
}

static int open_classic(struct tally_pmu *pmu, const char *settings, struct tally_error *why)
{
    if (pmu->within_linux && shares_control(pmu))
        return fail(why, TALLY_E_UNSUPPORTED, "Linux has no perf_event driver for %s",
                    pmu->model->name);
    return settings_parse(settings, take_setting, pmu, why);
}

static enum mask_kind kind_of(const struct pmu_event *event)
{
    return event->mask_count ? event->masks[0].kind : MASK_BIT;
}

static int check(const struct tally_pmu *pmu, struct event_spec *spec, struct tally_error *why)
{
    const char *variants = spec->event->supports;
    if (pmu->variant && list_find(variants, pmu->variant) < 0)
        return fail(why, TALLY_E_NOT_FOUND, "%s has no event %s; it exists on %s", pmu->variant,
                    spec->event->name, variants);
    uint32_t value = spec_mask_value(spec, kind_of(spec->event));
    spec->masks = 0;
    spec_add_masks(spec, kind_of(spec->event), value);
    return 0;
}

static const char *caveat(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    if (spec->event->unconfirmed)
        return "only an early manual lists this event, so it may count something else";
    if (!pmu->variant && strcmp(spec->event->supports, model_text(pmu, "variants")) != 0)
        return "not every processor of this model has it; --set variant= names yours";
    return NULL;
}

static void add_candidates(const struct tally_pmu *pmu, struct counter_request *request,
                           struct arena *arena)
{
    (void)pmu;
    request_add_candidate(request, arena, 1, request->spec.event->counters);
}

/* Without rings and enable bit, as Linux's raw config has it. */
static uint64_t pack(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct register_layout *layout = pmu->control_layout;
    uint32_t umask = spec->event->umask | spec_mask_value(spec, kind_of(spec->event));
    return field_put(layout, "event", spec->event->code) | field_put(layout, "umask", umask) |
           spec_fields(pmu, spec);
}

/* The bits that Linux sets for itself. */
static uint64_t kernel_bits(const struct register_layout *layout)
{
    return field_bits(layout, "interrupt") | field_bits(layout, "pin_control");
}

static int encode(struct pass *pass, struct tally_error *why)
{
    (void)why;
    const struct tally_pmu *pmu = pass->pmu;

    const struct register_layout *layout = pmu->control_layout;
    uint64_t enable = field_bits(layout, "enable");
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct event_spec *spec = &pass->specs[i];
        int counter = pass->assignments[i].counter;
        uint64_t control = pack(pmu, spec);
        pass->placements[i].has_perf_config = !shares_control(pmu);
        pass->placements[i].perf_config = shares_control(pmu) ? 0 : control & ~kernel_bits(layout);
        control |= field_put(layout, "usr", (spec->rings & TALLY_RING_USER) != 0) |
                   field_put(layout, "os", (spec->rings & TALLY_RING_KERNEL) != 0);
        unsigned shift = shift_of(pmu, counter);
        pass_write_bits(pass, pmu->control_of[counter], control << shift,
                        shares_control(pmu) ? bits_below(SECOND_FIELD) << shift : UINT64_MAX);
    }
    for (size_t i = 0; i < pass->requests.count; i++)
        pass_write_bits(pass, enabling_register(pmu, pass->assignments[i].counter), enable, enable);
    return 0;
}

/* False if no event on any of `counters` has that code. */
static bool read_control(const struct tally_pmu *pmu, uint64_t control, uint32_t counters,
                         struct event_spec *spec, struct warnings *warnings)
{
    const struct register_layout *layout = pmu->control_layout;
    const struct pmu_event *event = pmu->events;
    for (; event < pmu->events + pmu->event_count; event++)
        if (event->code == field_get(layout, "event", control) && event->counters & counters)
            break;
    if (event == pmu->events + pmu->event_count)
        return false;
    spec->event = event;
    uint64_t umask = field_get(layout, "umask", control);
    spec_read_masks(spec, kind_of(event), umask & ~event->umask, warnings);
    if ((event->mask_count && !spec->masks) || event->umask & ~umask)
        warnings_add(warnings, "%s lacks the unit mask that it needs", event->name);
    spec_set_fields(pmu, spec, control);
    return true;
}

static int unpack(const struct tally_pmu *pmu, uint64_t config, struct event_spec *spec,
                  struct warnings *warnings, struct tally_error *why)
{
    const struct register_layout *layout = pmu->control_layout;
    if (shares_control(pmu))
        return fail(why, TALLY_E_INVALID, "Linux has no raw config for %s", pmu->model->name);
    if (config > UINT32_MAX)
        warnings_add(warnings, "a config of %s has only 32 bits", pmu->model->name);
    if (read_control(pmu, config & ~kernel_bits(layout), UINT32_MAX, spec, warnings))
        return 0;
    return fail(why, TALLY_E_INVALID,
                "%s has no event with the code %#" PRIx64 "; `tally list --pmu %s` names them all",
                pmu->model->name, field_get(layout, "event", config), pmu->model->name);
}

static void decode_counter(struct register_decoder *decoder, int counter)
{
    const struct tally_pmu *pmu = decoder->pmu;

    const struct register_layout *layout = pmu->control_layout;
    uint64_t control = decoder->values[pmu->control_of[counter]->index] >> shift_of(pmu, counter);
    if (shares_control(pmu))
        control &= bits_below(SECOND_FIELD);
    uint64_t enable = field_bits(layout, "enable");
    if (!(control & ~enable))
        return;

    struct event_spec spec = { .rings =
                                   (field_get(layout, "usr", control) ? TALLY_RING_USER : 0U) |
                                   (field_get(layout, "os", control) ? TALLY_RING_KERNEL : 0U) };
    const struct reg *gate = enabling_register(pmu, counter);
    bool enabled = !enable || !decoder->given[gate->index] || decoder->values[gate->index] & enable;
    if (enabled && spec.rings)
        taken_add(&decoder->busy, pmu->count_of[counter]);
    if (!enabled)
        warnings_add(&decoder->warnings, "counter %d is stopped: %s lacks its enable bit", counter,
                     gate->name);
    if (read_control(pmu, control, BIT32(counter), &spec, &decoder->warnings))
        decoder_add_event(decoder, &spec, counter, NULL);
    else
        warnings_add(&decoder->warnings, "counter %d has no event with the code %#" PRIx64, counter,
                     field_get(layout, "event", control));
}

static void decode(struct register_decoder *decoder)
{
    EACH_BIT (counter, decoder->pmu->info.counters)
        decode_counter(decoder, counter);
}

const struct pmu_family classic_family = {
    .modifiers = modifiers,
    .modifier_count = COUNT_OF(modifiers),
    .open = open_classic,
    .check = check,
    .caveat = caveat,
    .add_candidates = add_candidates,
    .encode = encode,
    .decode = decode,
    .unpack = unpack,

};
