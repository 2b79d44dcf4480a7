#include "papi/events/enumeration.h"

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "papi/events/codes.h"
#include "papi/events/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Tracepoints are left out: there are thousands, and trying each takes the kernel long. */
#define LISTED_KINDS (UINT32_MAX & ~(uint32_t)(TALLY_KIND_TRACEPOINT | TALLY_KIND_METRIC))

struct catalog_entry {
    int code;
    const struct tally_event_info *event;
    const struct tally_mask_info *mask; /* NULL for the event itself, which its masks follow */
};

static struct {
    struct tally_list *list;
    ARRAY(struct catalog_entry) entries;
    struct map places; /* by code: the entry's position plus 1 */
} catalog;

void enumeration_forget(void)
{
    tally_list_close(catalog.list);
    free(catalog.entries.items);
    map_free(&catalog.places);
    memset(&catalog, 0, sizeof catalog);
}

static bool add_entry(struct catalog_entry entry)
{
    return array_push(&catalog.entries, entry) &&
           map_put(&catalog.places, (unsigned)entry.code, catalog.entries.count);
}

static bool add_native(const struct tally_event_info *event, const struct tally_mask_info *mask)
{
    char name[PAPI_HUGE_STR_LEN];
    snprintf(name, sizeof name, "%s%s%s", event->name, mask ? ":" : "", mask ? mask->name : "");
    struct catalog_entry entry = { .event = event, .mask = mask };
    return event_code_for(name, &entry.code) == PAPI_OK && add_entry(entry);
}

static bool add_event(const struct tally_event_info *event)
{
    int code = preset_code(event->name);
    if (code)
        return add_entry((struct catalog_entry){ .code = code, .event = event });
    if (event->availability != TALLY_AVAILABLE)
        return true;
    bool added = add_native(event, NULL);
    for (size_t i = 0; added && i < event->mask_count; i++)
        added = add_native(event, &event->masks[i]);
    return added;
}

static int load_catalog(void)
{
    if (catalog.list)
        return PAPI_OK;
    struct tally_list_opts opts = { .size = sizeof opts, .kinds = LISTED_KINDS };
    struct tally_error why;
    if (tally_list_open(&catalog.list, &opts, &why) < 0)
        return refused(&why);
    for (size_t i = 0; i < tally_list_count(catalog.list); i++) {
        if (!add_event(tally_list_get(catalog.list, i))) {
            enumeration_forget();
            return failed(PAPI_ENOMEM);
        }
    }
    return PAPI_OK;
}

const struct tally_event_info *event_listing(int code, const struct tally_mask_info **mask)
{
    library_lock();
    size_t place = load_catalog() == PAPI_OK ? map_get(&catalog.places, (unsigned)code) : 0;
    struct catalog_entry entry =
        place ? catalog.entries.items[place - 1] : (struct catalog_entry){ 0 };
    library_unlock();
    if (mask)
        *mask = entry.mask;
    return entry.event;
}

int event_name(int code, const char **name)
{
    /* Some programs count up from PAPI_NATIVE_MASK without enumerating first. */
    if (IS_NATIVE(code) && !code_name(code) && library.level)
        event_listing(code, NULL);
    *name = code_name(code);
    return *name ? PAPI_OK : failed(IS_PRESET(code) ? PAPI_ENOTPRESET : PAPI_ENOEVNT);
}

/* The first mask from that position on that opens, as long as they are the same event's. */
static int next_mask(size_t at, int *code)
{
    for (; at < catalog.entries.count && catalog.entries.items[at].mask; at++) {
        if (event_is_available(catalog.entries.items[at].code)) {
            *code = catalog.entries.items[at].code;
            return PAPI_OK;
        }
    }
    return PAPI_ENOEVNT;
}

static int next_native(int *code, int modifier)
{
    size_t at = modifier == PAPI_ENUM_FIRST ? 0 : map_get(&catalog.places, (unsigned)*code);
    if (modifier != PAPI_ENUM_FIRST && !at)
        return PAPI_ENOEVNT;
    if (modifier == PAPI_NTV_ENUM_UMASKS)
        return next_mask(at, code);
    if (modifier < PAPI_ENUM_EVENTS || modifier > PAPI_PRESET_ENUM_AVAIL)
        return PAPI_ENOIMPL;
    for (; at < catalog.entries.count; at++) {
        const struct catalog_entry *entry = &catalog.entries.items[at];
        int unused;
        if (!entry->mask && IS_NATIVE(entry->code) &&
            (event_is_available(entry->code) || next_mask(at + 1, &unused) == PAPI_OK)) {
            *code = entry->code;
            return PAPI_OK;
        }
    }
    return PAPI_ENOEVNT;
}

static int next_preset(int *code, int modifier)
{
#if TALLY_PAPI_RELEASE >= 72
    /* All presets are the processor's. */
    if (modifier == PAPI_PRESET_ENUM_FIRST_COMP)
        return PAPI_ENOEVNT;
    if (modifier == PAPI_PRESET_ENUM_CPU || modifier == PAPI_PRESET_ENUM_CPU_AVAIL)
        modifier = modifier == PAPI_PRESET_ENUM_CPU ? PAPI_ENUM_EVENTS : PAPI_PRESET_ENUM_AVAIL;
#endif
    if (modifier < PAPI_ENUM_EVENTS || modifier > PAPI_PRESET_ENUM_FP)
        return PAPI_EINVAL;
    int index = modifier == PAPI_ENUM_FIRST ? 0 : (*code & PAPI_UE_AND_MASK) + 1;
    for (; index < PRESET_COUNT; index++) {
        int next = PAPI_PRESET_MASK | index;
        if (modifier > PAPI_PRESET_ENUM_AVAIL
                ? preset_classes(next) >> modifier & 1
                : modifier != PAPI_PRESET_ENUM_AVAIL || event_is_available(next)) {
            *code = next;
            return PAPI_OK;
        }
    }
    return PAPI_ENOEVNT;
}

int PAPI_enum_cmp_event(int *code, int modifier, int component)
{
    if (!library.level)
        return failed(PAPI_ENOINIT);
    if (!code)
        return failed(PAPI_EINVAL);
    if (!is_component(component) || (library.is_disabled[component] && IS_NATIVE(*code)))
        return failed(PAPI_ENOCMP);
    if (component != COMPONENT_COUNTERS)
        return failed(PAPI_ENOEVNT);
    int status = IS_USER_DEFINED(*code) ? PAPI_ENOEVNT : PAPI_EINVAL;
    library_lock();
    if (IS_PRESET(*code))
        status = next_preset(code, modifier);
    else if (IS_NATIVE(*code) && (status = load_catalog()) == PAPI_OK)
        status = next_native(code, modifier);
    library_unlock();
    return status < 0 ? failed(status) : PAPI_OK;
}

int PAPI_enum_event(int *code, int modifier)
{
    return PAPI_enum_cmp_event(code, modifier, 0);
}

/* Whether the formula is "N0 N1 + N2 +" and so on, with that sign. */
static bool is_chain(const struct tally_derivation *how, char sign)
{
    char chain[sizeof how->postfix] = "N0";
    for (size_t i = 1; i < how->counter_count; i++)
        snprintf(chain + strlen(chain), sizeof chain - strlen(chain), " N%zu %c", i, sign);
    return strcmp(chain, how->postfix) == 0;
}

static void describe_terms(const struct tally_derivation *how, PAPI_event_info_t *info)
{
    for (; info->count < how->counter_count && info->count < PAPI_MAX_INFO_TERMS; info->count++) {
        int code = 0;
        event_code_for(how->counters[info->count], &code);
        info->code[info->count] = (unsigned)code;
        text_copy(info->name[info->count], sizeof *info->name, how->counters[info->count]);
    }
    if (strcmp(how->postfix, "N0") == 0)
        return;
    bool adds = is_chain(how, '+');
    if (adds || is_chain(how, '-')) {
        text_copy(info->derived, sizeof info->derived, adds ? "DERIVED_ADD" : "DERIVED_SUB");
        return;
    }
    text_copy(info->derived, sizeof info->derived, "DERIVED_POSTFIX");
    snprintf(info->postfix, sizeof info->postfix, "%s ", how->postfix);
    for (char *space = info->postfix; (space = strchr(space, ' '));)
        *space = '|';
}

static void describe_counting(const char *name, PAPI_event_info_t *info)
{
    struct tally_set *set;
    struct tally_derivation how = { .size = sizeof how };
    if (event_try(name, &set, NULL) == 0 && tally_set_derivation(set, 0, &how, NULL) == 0) {
        text_copy(info->units, sizeof info->units, how.unit);
        if (how.source == TALLY_SOURCE_SOFT)
            text_copy(info->note, sizeof info->note,
                      how.quality == TALLY_QUALITY_MODELLED ? "estimated by a model"
                                                            : "counted in software");
        if (how.source == TALLY_SOURCE_SIMULATED)
            text_copy(info->note, sizeof info->note, "counted on a simulated processor");
        if (IS_PRESET((int)info->event_code))
            describe_terms(&how, info);
    }
    tally_set_close(set);
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    if (!info)
        return failed(PAPI_EINVAL);
    /* Programs print it without looking at the result. */
    memset(info, 0, sizeof *info);
    if (!library.level)
        return failed(PAPI_ENOINIT);
    const char *name;
    int status = code & PAPI_UE_MASK ? event_name(code, &name) : failed(PAPI_ENOTPRESET);
    if (status < 0)
        return is_spare_preset(code) ? failed(PAPI_ENOEVNT) : status;

    info->event_code = (unsigned)code;
    text_copy(info->symbol, sizeof info->symbol, name);
    const struct tally_mask_info *mask;
    const struct tally_event_info *event = event_listing(code, &mask);
    const char *description = event && event->description ? event->description : name;
    /* papi_native_avail looks for this word. */
    snprintf(info->long_descr, sizeof info->long_descr, "%s%s%s", description,
             mask ? ", masks:" : "", mask && mask->description ? mask->description : "");
    if (IS_PRESET(code)) {
        text_copy(info->short_descr, sizeof info->short_descr, description);
        text_copy(info->derived, sizeof info->derived, "NOT_DERIVED");
        info->event_type = preset_classes(code);
    }
    describe_counting(name, info);
    return PAPI_OK;
}
