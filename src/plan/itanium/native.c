/* PAPI's packed codes for native events: a flag, the masks, and the event's row in its table. */
#include <tally/itanium.h>

#include "base/text.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>
#include <string.h>

enum {
    NATIVE_FLAG = 0x40000000,
    INDEX_BITS = 10
};

static uint32_t pack(const struct pmu_event *event, uint32_t masks)
{
    return NATIVE_FLAG | masks << INDEX_BITS | (uint32_t)event->row;
}

static int check_model(const struct tally_pmu *pmu, struct tally_error *why)
{
    if (pmu->model->family == &itanium_family)
        return 0;
    return fail(why, TALLY_E_UNSUPPORTED, "only the Itanium models have packed codes, not %s",
                pmu->model->name);
}

static int unpack(const struct tally_pmu *pmu, uint32_t code, struct event_spec *spec,
                  struct tally_error *why)
{
    uint64_t index = code & bits_below(INDEX_BITS);
    if (!(code & NATIVE_FLAG) || index >= pmu->event_count)
        return fail(why, TALLY_E_NOT_FOUND,
                    "0x%" PRIx32 " is no native code of %s, whose events are 0x%x to 0x%zx", code,
                    pmu->model->name, NATIVE_FLAG, NATIVE_FLAG + pmu->event_count - 1);
    *spec = (struct event_spec){ .event = &pmu->events[index],
                                 .masks = (code & ~(uint32_t)NATIVE_FLAG) >> INDEX_BITS,
                                 .rings = TALLY_RING_BOTH };
    if (spec->masks >> spec->event->mask_count)
        return fail(why, TALLY_E_NOT_FOUND, "0x%" PRIx32 " names a mask that %s lacks; it has %zu",
                    code, spec->event->name, spec->event->mask_count);
    return 0;
}

int tally_itanium_code(const struct tally_pmu *pmu, const char *event, uint32_t *code,
                       struct tally_error *why)
{
    *code = 0;
    int status = check_model(pmu, why);
    /* An event that needs masks has a code without them too, from which they are enumerated. */
    struct event_spec spec = { .event = pmu_event(pmu, event), .rings = TALLY_RING_BOTH };
    if (status >= 0 && !spec.event)
        status = spec_read(&spec, pmu, event, TALLY_RING_BOTH, why);
    if (status < 0)
        return status;
    const struct event_spec plain = { .event = spec.event,
                                      .masks = spec.masks,
                                      .rings = TALLY_RING_BOTH };
    if (!spec_equal(&spec, &plain))
        return fail(why, TALLY_E_INVALID, "a packed code has no room for the modifiers in '%.200s'",
                    event);
    *code = pack(spec.event, spec.masks);
    return 0;
}

int tally_itanium_name(const struct tally_pmu *pmu, uint32_t code, char *name, size_t size,
                       struct tally_error *why)
{
    if (size)
        *name = '\0';
    struct event_spec spec;
    int status = check_model(pmu, why);
    if (status >= 0)
        status = unpack(pmu, code, &spec, why);
    if (status < 0)
        return status;
    struct words words = { 0 };
    spec_write(&words, pmu, &spec);
    if (words.length >= size)
        return fail(why, TALLY_E_LIMIT, "the name %s takes %zu bytes, and there is room for %zu",
                    words.text, words.length + 1, size);
    text_copy(name, size, words.text);
    return 0;
}

static int read_supports(uint32_t *wanted, const char *list, struct tally_error *why)
{
    *wanted = 0;
    while (list && *(list += strspn(list, ", "))) {
        int length = (int)strcspn(list, ", ");
        const struct words word = words_of("%.*s", length, list);
        list += length;
        uint64_t position;
        int status = value_parse(&position, "supports", word.text, 0, 0, SUPPORT_NAMES, why);
        if (status < 0)
            return status;
        *wanted |= BIT32(position);
    }
    return 0;
}

static bool has_all(const struct tally_pmu *pmu, const struct pmu_event *event, uint32_t wanted)
{
    return (traits_of(pmu, event)->supports & wanted) == wanted;
}

int tally_itanium_next(const struct tally_pmu *pmu, uint32_t *code, enum tally_itanium_step step,
                       const char *supports, struct tally_error *why)
{
    struct event_spec at = { 0 };
    uint32_t wanted = 0;
    int status = check_model(pmu, why);
    if (status >= 0)
        status = read_supports(&wanted, supports, why);
    if (status >= 0 && (*code || step != TALLY_ITANIUM_EVENTS))
        status = unpack(pmu, *code, &at, why);
    if (status < 0)
        return status;

    if (step == TALLY_ITANIUM_EVENTS) {
        size_t row = at.event ? at.event->row + 1 : 0;
        while (row < pmu->event_count && !has_all(pmu, &pmu->events[row], wanted))
            row++;
        if (row < pmu->event_count)
            *code = pack(&pmu->events[row], 0);
        return row < pmu->event_count;
    }
    if (step != TALLY_ITANIUM_MASKS && step != TALLY_ITANIUM_COMBINATIONS)
        return fail(why, TALLY_E_INVALID, "the step is none of enum tally_itanium_step");
    uint32_t masks = at.masks + 1;
    while (step == TALLY_ITANIUM_MASKS && bits_count(masks) > 1)
        masks++;
    if (masks >> at.event->mask_count || !has_all(pmu, at.event, wanted))
        return 0;
    *code = pack(at.event, masks);
    return 1;
}
