#include "plan/decoder.h"

#include "base/settings.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct register_decoder *decoder_new(const struct tally_pmu *pmu)
{
    struct register_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder) {
        decoder->pmu = pmu;
        decoder->warnings.arena = &decoder->arena;
    }
    return decoder;
}

void decoder_free(struct register_decoder *decoder)
{
    if (!decoder)
        return;
    free(decoder->events.items);
    free(decoder->fields.items);
    free(decoder->warnings.list.items);
    arena_free(&decoder->arena);
    free(decoder);
}

void decoder_add_event(struct register_decoder *decoder, const struct event_spec *spec, int counter,
                       const struct reg *selector)
{
    const struct tally_pmu *pmu = decoder->pmu;
    struct event_spec whole = *spec;
    if (counter >= 0) {
        uint64_t left = tally_pmu_elapsed(pmu, decoder->values[pmu->count_of[counter]->index], 0);
        whole.period = left <= pmu->info.longest_period ? left : 0;
    }

    struct tally_placement *event = arena_alloc(&decoder->arena, 1, sizeof *event);
    if (!event || !array_push(&decoder->events, event)) {
        decoder->arena.exhausted = true;
        return;
    }
    event->name = event->event = spec_name(&decoder->arena, pmu, &whole);
    event->position = decoder->events.count - 1;
    event->counter = counter;
    event->escr = selector ? selector->name : NULL;
    event->rings = spec->rings;
    event->scale = spec->event->scale;
}

static void add_fields(struct register_decoder *decoder, const char *name,
                       const struct register_layout *layout, uint64_t value)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        struct tally_field *field = arena_alloc(&decoder->arena, 1, sizeof *field);
        if (!field || !array_push(&decoder->fields, field)) {
            decoder->arena.exhausted = true;
            return;
        }
        const char *field_name = layout->fields[i].name;
        *field = (struct tally_field){ name, field_name, field_get(layout, field_name, value),
                                       layout->fields[i].width };
    }
}

static int decode_config(struct register_decoder *decoder, struct tally_error *why)
{
    const struct tally_pmu *pmu = decoder->pmu;
    if (!pmu->model->family->unpack)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s has no perf config; give registers, as in pmc4=0x1228", pmu->model->name);
    struct event_spec spec = { .rings = TALLY_RING_BOTH };
    int status = pmu->model->family->unpack(pmu, decoder->config, &spec, &decoder->warnings, why);
    if (status < 0)
        return status;
    const struct register_layout *layout = pmu_layout(pmu, "config");
    add_fields(decoder, "config", layout ? layout : pmu->control_layout, decoder->config);
    decoder_add_event(decoder, &spec, -1, NULL);
    return 0;
}

int decoder_run(struct register_decoder *decoder, struct tally_error *why)
{
    const struct tally_pmu *pmu = decoder->pmu;
    for (const struct reg *reg = pmu->registers; reg < pmu->registers + pmu->register_count; reg++)
        if (decoder->given[reg->index])
            add_fields(decoder, reg->name, reg->layout, decoder->values[reg->index]);
    pmu->model->family->decode(decoder);
    int status = decoder->has_config ? decode_config(decoder, why) : 0;
    decoder->shown = (struct tally_decoding){ .events = decoder->events.items,
                                              .event_count = decoder->events.count,
                                              .fields = decoder->fields.items,
                                              .field_count = decoder->fields.count,
                                              .settings = decoder->settings.text,
                                              .warnings = decoder->warnings.list.items,
                                              .warning_count = decoder->warnings.list.count };
    return status >= 0 && decoder->arena.exhausted ? fail_memory(why) : status;
}

static int take_value(void *context, const char *name, const char *text, struct tally_error *why)
{
    struct register_decoder *decoder = context;
    uint64_t value;
    /* Without its 0x, a value that looks decimal may have come from rdmsr. */
    if (!text_to_word(text, &value) || (*text != '0' && value > 9))
        return fail(why, TALLY_E_INVALID,
                    "%.100s takes a hex number of up to 64 bits, such as 0x3b000, not '%.100s'",
                    name, text);
    bool *given = &decoder->has_config;
    uint64_t *place = &decoder->config;
    if (list_find("config,perf_config", name) < 0) {
        const struct reg *reg;
        int status = pmu_find_register(decoder->pmu, name, &reg, why);
        if (status < 0)
            return status;
        /* Reserved bits that are set suggest that the value belongs to another register. */
        uint64_t stray = value & ~reg->layout->bits & ~reg->reset;
        if (stray && reg->role != ROLE_COUNT)
            warnings_add(&decoder->warnings, "the bits %#" PRIx64 " of %s belong to no field",
                         stray, reg->name);
        given = &decoder->given[reg->index];
        place = &decoder->values[reg->index];
    }
    if (*given && *place != value)
        return fail(why, TALLY_E_INVALID, "%s has two values; decode one pass at a time", name);
    *given = true;
    *place = value;
    return 0;
}

int tally_decode(const struct tally_decoding **decoding, const struct tally_pmu *pmu,
                 const char *registers, struct tally_error *why)
{
    *decoding = NULL;
    struct register_decoder *decoder = decoder_new(pmu);
    if (!decoder)
        return fail_memory(why);
    int status = settings_parse(registers, take_value, decoder, why);
    if (status >= 0 && !decoder->has_config && !memchr(decoder->given, true, sizeof decoder->given))
        status = fail(why, TALLY_E_INVALID, "give a register and its value, as in %s=0x0",
                      pmu->registers[0].name);
    if (status >= 0)
        status = decoder_run(decoder, why);
    if (status < 0)
        decoder_free(decoder);
    else
        *decoding = &decoder->shown;
    return status;
}

void tally_decoding_free(const struct tally_decoding *decoding)
{
    decoder_free((struct register_decoder *)decoding);
}
