/* Walking through the events, and describing one. */
#include "papi/events/events.h"

#include "base/text.h"
#include "base/words.h"

#include <stdio.h>
#include <string.h>

/* Tracepoints are left out: there are thousands, and trying each takes the kernel long. */
#define LISTED_KINDS (UINT32_MAX & ~(uint32_t)(TALLY_KIND_TRACEPOINT | TALLY_KIND_METRIC))

static struct tally_list *list;
static struct event_record *first_native;

void enumeration_forget(void)
{
    tally_list_close(list);
    list = NULL;
    first_native = NULL;
}

/* *end is where the next native event is linked. */
static bool add_native(const struct tally_event_info *event, const struct tally_mask_info *mask,
                       struct event_record ***end)
{
    struct event_record *record =
        native_record(mask ? words_of("%s:%s", event->name, mask->name).text : event->name);
    if (record && !record->listed) {
        record->listed = event;
        record->mask = mask;
        **end = record;
        *end = &record->next;
    }
    return record;
}

static bool add_event(const struct tally_event_info *event, struct event_record ***end)
{
    int code = preset_code(event->name);
    if (code)
        event_record(code)->listed = event;
    if (code || event->availability != TALLY_AVAILABLE)
        return true;
    bool added = add_native(event, NULL, end);
    for (size_t i = 0; added && i < event->mask_count; i++)
        added = add_native(event, &event->masks[i], end);
    return added;
}

static int load_list(void)
{
    static struct tally_error why; /* a failure lasts, since records may point into the list */
    struct tally_list_opts opts = { .size = sizeof opts, .kinds = LISTED_KINDS };
    library_lock();
    if (!list && tally_list_open(&list, &opts, &why) == 0) {
        struct event_record **end = &first_native;
        why.code = 0;
        for (size_t i = 0; !why.code && i < tally_list_count(list); i++)
            if (!add_event(tally_list_get(list, i), &end))
                error_set(&why, TALLY_E_NO_MEMORY, "out of memory");
    }
    int status = why.code ? refused(&why) : PAPI_OK;
    library_unlock();
    return status;
}

int event_name(int code, const char **name)
{
    /* Some programs count up from PAPI_NATIVE_MASK without enumerating first. */
    if (IS_NATIVE(code) && !event_record(code) && library.level)
        load_list();
    const struct event_record *record = event_record(code);
    *name = record ? record->name : NULL;
    return record ? PAPI_OK : failed(IS_PRESET(code) ? PAPI_ENOTPRESET : PAPI_ENOEVNT);
}

/* The first mask from this record on that opens, as long as they are the same event's. */
static const struct event_record *find_mask(const struct event_record *record)
{
    while (record && record->mask && !event_is_available(record->code))
        record = record->next;
    return record && record->mask ? record : NULL;
}

static int next_native(int *code, int modifier)
{
    const struct event_record *record = event_record(*code);
    if (modifier != PAPI_ENUM_FIRST && (!record || !record->listed))
        return PAPI_ENOEVNT;
    record = modifier == PAPI_ENUM_FIRST ? first_native : record->next;
    if (modifier == PAPI_NTV_ENUM_UMASKS)
        record = find_mask(record);
    else if (modifier < PAPI_ENUM_EVENTS || modifier > PAPI_PRESET_ENUM_AVAIL)
        return PAPI_ENOIMPL;
    else
        while (record &&
               (record->mask || !(event_is_available(record->code) || find_mask(record->next))))
            record = record->next;
    if (!record)
        return PAPI_ENOEVNT;
    *code = record->code;
    return PAPI_OK;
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
    else if (IS_NATIVE(*code) && (status = load_list()) == PAPI_OK)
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
        const struct event_record *term = native_record(how->counters[info->count]);
        info->code[info->count] = term ? (unsigned)term->code : 0;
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
    event_try(name, &set, NULL);
    const struct tally_derivation how = derivation_of(set, 0);
    text_copy(info->units, sizeof info->units, how.unit ? how.unit : "");
    if (how.source >= TALLY_SOURCE_SOFT)
        text_copy(info->note, sizeof info->note,
                  how.source == TALLY_SOURCE_SIMULATED    ? "counted on a simulated processor"
                  : how.quality == TALLY_QUALITY_MODELLED ? "estimated by a model"
                                                          : "counted in software");
    if (how.counter_count && IS_PRESET((int)info->event_code))
        describe_terms(&how, info);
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
    load_list();
    const struct tally_event_info *event = event_record(code)->listed;
    const struct tally_mask_info *mask = event_record(code)->mask;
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
