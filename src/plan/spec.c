#include "plan/spec.h"

#include "base/suggest.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/perf_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The modifiers that every model has come after the family's own. */
enum {
    GIVEN_USER = MODIFIERS_MOST,
    GIVEN_KERNEL,
    GIVEN_PERIOD,
    GIVEN_COUNTER,
    GIVEN_MOST
};

struct spec_parser {
    const struct tally_pmu *pmu;
    struct event_spec *spec;
    uint32_t given;
    uint64_t values[GIVEN_MOST];
    struct tally_error *why;
};

static bool has_modifier(const struct tally_pmu *pmu, const struct modifier *modifier)
{
    return !modifier->field || field_bits(pmu->control_layout, modifier->field);
}

static void write_masks(struct words *words, const struct pmu_event *event)
{
    for (size_t i = 0; i < event->mask_count; i++)
        words_item(words, event->masks[i].name, i, event->mask_count, "and");
}

static int refuse_event(const struct tally_pmu *pmu, const char *name, struct tally_error *why)
{
    error_set(why, TALLY_E_NOT_FOUND, "%s has no event '%.200s'", pmu->model->name, name);
    struct suggestions nearest = { .typed = name };
    for (size_t i = 0; why && i < pmu->event_count; i++)
        if (!pmu->events[i].absent)
            suggest_offer(&nearest, pmu->events[i].name);
    error_append(why, "%s`tally list --pmu %s` names them all",
                 suggest_append(&nearest, why) ? " " : "; ", pmu->model->name);
    return TALLY_E_NOT_FOUND;
}

static int refuse_attribute(const struct spec_parser *parser, const char *word)
{
    const struct pmu_event *event = parser->spec->event;
    const struct pmu_family *family = parser->pmu->model->family;
    struct words choices = { 0 };
    words_add(&choices, event->mask_count ? "its masks are " : "it has no masks");
    write_masks(&choices, event);
    words_add(&choices, "; the modifiers are u, k");
    for (size_t i = 0; i < family->modifier_count; i++) {
        if (!has_modifier(parser->pmu, &family->modifiers[i]))
            continue;
        words_add(&choices, ", ");
        list_word(&choices, family->modifiers[i].names, 0);
        words_add(&choices, family->modifiers[i].most > 1 ? "=" : "");
    }
    return fail(parser->why, TALLY_E_INVALID,
                "%s has no mask or modifier '%.100s'; %s, period= and counter=", event->name, word,
                choices.text);
}

/* Returns 0 if the word is no mask. */
static int read_mask(const struct spec_parser *parser, const char *word)
{
    struct event_spec *spec = parser->spec;
    const struct event_mask *masks = spec->event->masks;
    for (size_t i = 0; i < spec->event->mask_count; i++) {
        if (!text_equal(word, masks[i].name) && !text_equal(word, masks[i].other_name))
            continue;
        bool alone = masks[i].kind == MASK_CHOICE || masks[i].kind == MASK_METRIC;
        EACH_BIT (other, alone ? spec->masks & ~BIT(i) : 0)
            if (masks[other].kind == masks[i].kind)
                return fail(parser->why, TALLY_E_INVALID,
                            "%s takes either %s or %s; list it once for each", spec->event->name,
                            masks[other].name, masks[i].name);
        spec->masks |= BIT32(i);
        return 1;
    }
    return 0;
}

static int read_value(struct spec_parser *parser, size_t slot, const char *word, const char *text,
                      uint64_t most, const char *choices)
{
    if (!text && most == 1)
        text = "1";
    uint64_t value;
    int status = value_parse(&value, word, text ? text : "", slot == GIVEN_PERIOD, most, choices,
                             parser->why);
    if (status < 0) {
        error_prefix(parser->why, "%s: ", parser->spec->event->name);
        return status;
    }
    if (parser->given & BIT(slot) && parser->values[slot] != value)
        return fail(parser->why, TALLY_E_INVALID, "%s has two values for %s",
                    parser->spec->event->name, word);
    parser->given |= BIT32(slot);
    parser->values[slot] = value;
    return 0;
}

static int read_attribute(struct spec_parser *parser, char *text)
{
    const struct tally_pmu *pmu = parser->pmu;
    const char *word = text_trim(strsep(&text, "="));
    const char *value = text ? text_trim(text) : NULL;
    int status = *word && !value ? read_mask(parser, word) : 0;
    if (status)
        return status;

    if (text_equal(word, "u"))
        return read_value(parser, GIVEN_USER, word, value, 1, NULL);
    if (text_equal(word, "k"))
        return read_value(parser, GIVEN_KERNEL, word, value, 1, NULL);
    if (!value && (text_equal(word, "uk") || text_equal(word, "ku"))) {
        status = read_value(parser, GIVEN_USER, "u", NULL, 1, NULL);
        return status < 0 ? status : read_value(parser, GIVEN_KERNEL, "k", NULL, 1, NULL);
    }
    if (text_equal(word, "period"))
        return read_value(parser, GIVEN_PERIOD, word, value, pmu->info.longest_period, NULL);
    if (text_equal(word, "counter"))
        return read_value(parser, GIVEN_COUNTER, word, value, COUNTERS_MOST - 1, NULL);

    const struct pmu_family *family = pmu->model->family;
    for (size_t i = 0; i < family->modifier_count; i++) {
        const struct modifier *modifier = &family->modifiers[i];
        if (list_find(modifier->names, word) >= 0 && has_modifier(pmu, modifier))
            return read_value(parser, i, word, value, modifier->most, modifier->choices);
    }
    return refuse_attribute(parser, word);
}

static int read_attributes(struct spec_parser *parser, char *rest)
{
    int status = 0;
    while (rest && status >= 0)
        status = read_attribute(parser, strsep(&rest, ":."));
    return status;
}

/* Refuses a config with bits that a name cannot express, since those would be dropped. */
static int read_raw(struct spec_parser *parser, const char *name, uint64_t config)
{
    struct arena arena = { 0 };
    struct warnings lost = { .arena = &arena };
    struct event_spec *spec = parser->spec;
    int status = parser->pmu->model->family->unpack(parser->pmu, config, spec, &lost, parser->why);
    if (status >= 0 && lost.list.count)
        status = fail(parser->why, TALLY_E_INVALID, "%s: %s", name, lost.list.items[0]);
    for (size_t i = 0; i < MODIFIERS_MOST; i++)
        parser->values[i] = spec->values[i];
    free(lost.list.items);
    arena_free(&arena);
    return status;
}

static int read_event(struct spec_parser *parser, const char *name)
{
    const struct tally_pmu *pmu = parser->pmu;
    const struct pmu_event *event = pmu_event(pmu, name);
    char meaning[EVENT_NAME_LONGEST + 1];
    char *attributes = NULL;
    const char *alias = event ? NULL : pmu_alias(pmu, name);
    if (alias) {
        text_copy(meaning, sizeof meaning, alias);
        attributes = meaning;
        event = pmu_event(pmu, strsep(&attributes, ":"));
    }
    uint64_t config;
    if (!event && pmu->model->family->unpack && perf_name_raw(name, &config))
        return read_raw(parser, name, config);
    if (!event)
        return refuse_event(pmu, name, parser->why);
    if (event->absent)
        return fail(parser->why, TALLY_E_NOT_FOUND, "%s has no event %s; only %s has it",
                    pmu->model->name, event->name,
                    tsv_text(&pmu->tables[TABLE_EVENTS], event->row, "only_on"));
    parser->spec->event = event;
    return read_attributes(parser, attributes);
}

static int add_default_masks(struct event_spec *spec, struct tally_error *why)
{
    const struct pmu_event *event = spec->event;
    for (size_t i = 0; i < event->mask_count; i++)
        if (event->masks[i].is_default)
            spec->masks |= BIT32(i);
    if (spec->masks || !event->mask_count)
        return 0;
    struct words choices = { 0 };
    write_masks(&choices, event);
    return fail(why, TALLY_E_INVALID, "%s needs a mask, as in %s:%s; its masks are %s", event->name,
                event->name, event->masks[0].name, choices.text);
}

static int take_values(const struct spec_parser *parser)
{
    struct event_spec *spec = parser->spec;
    for (size_t i = 0; i < MODIFIERS_MOST; i++)
        spec->values[i] = (uint8_t)parser->values[i];
    spec->period = parser->values[GIVEN_PERIOD];
    /* Naming one ring turns the other off. */
    if (parser->given & (BIT(GIVEN_USER) | BIT(GIVEN_KERNEL)))
        spec->rings = (parser->values[GIVEN_USER] ? TALLY_RING_USER : 0U) |
                      (parser->values[GIVEN_KERNEL] ? TALLY_RING_KERNEL : 0U);
    if (parser->given & BIT(GIVEN_COUNTER))
        spec->pin = BIT32(parser->values[GIVEN_COUNTER]);
    if (!spec->pin || spec->pin & spec->event->counters)
        return 0;
    struct words counters = { 0 };
    words_numbers(&counters, spec->event->counters);
    return fail(parser->why, TALLY_E_INVALID, "%s cannot use counter %d; it can use %s",
                spec->event->name, bits_next(spec->pin, -1), counters.text);
}

int spec_read(struct event_spec *spec, const struct tally_pmu *pmu, const char *name,
              uint32_t rings, struct tally_error *why)
{
    char copy[EVENT_NAME_LONGEST + 1];
    if (!text_copy(copy, sizeof copy, name))
        return fail(why, TALLY_E_LIMIT, "the name '%.40s...' is longer than %d characters", name,
                    EVENT_NAME_LONGEST);
    char *rest = strstr(copy, "::");
    if (rest) {
        *rest = '\0';
        /* A model also takes the events of the one whose tables it extends. */
        const struct pmu_model *named = model_named(copy, NULL);
        if (!named || (named != pmu->model && strcmp(named->name, pmu->model->tables) != 0))
            return fail(why, TALLY_E_NOT_FOUND, "'%s' is an event of '%.100s', not of %s", name,
                        copy, pmu->model->name);
    }
    rest = rest ? rest + 2 : copy;

    *spec = (struct event_spec){ .rings = rings };
    struct spec_parser parser = { .pmu = pmu, .spec = spec, .why = why };
    int status = read_event(&parser, text_trim(strsep(&rest, ":.")));
    if (status >= 0)
        status = read_attributes(&parser, rest);
    if (status >= 0 && !spec->masks)
        status = add_default_masks(spec, why);
    return status < 0 ? status : take_values(&parser);
}

int spec_parse(struct event_spec *spec, const struct tally_pmu *pmu, const char *name,
               uint32_t rings, struct tally_error *why)
{
    int status = spec_read(spec, pmu, name, rings, why);
    return status < 0 ? status : pmu->model->family->check(pmu, spec, why);
}

void spec_write(struct words *words, const struct tally_pmu *pmu, const struct event_spec *spec)
{
    static const char *const rings[] = { ":u=0:k=0", ":u", ":k", "" };
    words_add(words, spec->event->name);
    EACH_BIT (i, spec->masks) {
        words_add(words, ":");
        words_add(words, spec->event->masks[i].name);
    }
    words_add(words, rings[spec->rings]);

    const struct pmu_family *family = pmu->model->family;
    for (size_t i = 0; i < family->modifier_count; i++) {
        const struct modifier *modifier = &family->modifiers[i];
        if (!spec->values[i])
            continue;
        words_add(words, ":");
        list_word(words, modifier->names, 0);
        if (modifier->choices) {
            words_add(words, "=");
            list_word(words, modifier->choices, spec->values[i]);
        } else if (modifier->most > 1) {
            words_format(words, "=%u", spec->values[i]);
        }
    }
    if (spec->period)
        words_format(words, ":period=%" PRIu64, spec->period);
}

const char *spec_name(struct arena *arena, const struct tally_pmu *pmu,
                      const struct event_spec *spec)
{
    struct words name;
    name.length = 0; /* clearing all of it would slow planning down */
    spec_write(&name, pmu, spec);
    return arena_strndup(arena, name.text, name.length);
}

const char *spec_caveat(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    if (!spec->rings)
        return "it counts in no ring, because naming one ring turns the other off";
    return pmu->model->family->caveat(pmu, spec);
}

bool spec_equal(const struct event_spec *a, const struct event_spec *b)
{
    return a->event == b->event && a->masks == b->masks && a->rings == b->rings &&
           a->period == b->period && a->pin == b->pin &&
           memcmp(a->values, b->values, sizeof a->values) == 0;
}

uint8_t spec_value(const struct tally_pmu *pmu, const struct event_spec *spec, const char *modifier)
{
    const struct pmu_family *family = pmu->model->family;
    for (size_t i = 0; i < family->modifier_count; i++)
        if (list_find(family->modifiers[i].names, modifier) >= 0)
            return spec->values[i];
    return 0;
}

uint32_t spec_mask_value(const struct event_spec *spec, enum mask_kind kind)
{
    uint32_t value = 0;
    EACH_BIT (i, spec->masks)
        if (spec->event->masks[i].kind == kind)
            value |= spec->event->masks[i].value;
    return value;
}

uint32_t spec_add_masks(struct event_spec *spec, enum mask_kind kind, uint32_t value)
{
    const struct event_mask *masks = spec->event->masks;
    for (size_t i = 0; i < spec->event->mask_count; i++) {
        if (masks[i].kind == kind && masks[i].value == value) {
            spec->masks |= BIT32(i);
            return 0;
        }
    }
    if (kind == MASK_CHOICE || kind == MASK_METRIC)
        return value;
    uint32_t rest = value;
    for (size_t i = 0; i < spec->event->mask_count; i++) {
        if (masks[i].kind == kind && !(masks[i].value & ~value)) {
            spec->masks |= BIT32(i);
            rest &= ~masks[i].value;
        }
    }
    return rest;
}

void spec_read_masks(struct event_spec *spec, enum mask_kind kind, uint64_t value,
                     struct warnings *warnings)
{
    static const char *const kinds[] = { "mask", "mask", "tag", "metric", "marker" };
    uint32_t rest = spec_add_masks(spec, kind, (uint32_t)value);
    if (rest)
        warnings_add(warnings, "%s has no %s %#" PRIx32, spec->event->name, kinds[kind], rest);
}

uint64_t spec_fields(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct pmu_family *family = pmu->model->family;
    uint64_t control = 0;
    for (size_t i = 0; i < family->modifier_count; i++)
        if (spec->values[i] && family->modifiers[i].field)
            control |= field_put(pmu->control_layout, family->modifiers[i].field, spec->values[i]);
    return control;
}

void spec_set_fields(const struct tally_pmu *pmu, struct event_spec *spec, uint64_t control)
{
    const struct pmu_family *family = pmu->model->family;
    for (size_t i = 0; i < family->modifier_count; i++)
        if (family->modifiers[i].field)
            spec->values[i] =
                (uint8_t)field_get(pmu->control_layout, family->modifiers[i].field, control);
}
