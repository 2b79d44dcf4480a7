/* What PAPI_hl_* counts: PAPI_EVENTS, or else the default events that cost nothing. */
#include "papi/high_level.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "papi/sets/eventset.h"

#include <stdlib.h>
#include <string.h>

static const char *const default_events[] = { "perf::TASK-CLOCK", "PAPI_TOT_INS", "PAPI_TOT_CYC",
                                              "PAPI_FP_INS", "PAPI_FP_OPS" };

static int create_set(int *handle)
{
    int status = eventset_create_internal(handle);
    return status == PAPI_OK && variable_is_on("PAPI_MULTIPLEX") ? PAPI_set_multiplex(*handle)
                                                                 : status;
}

static int keep_event(struct hl_events *events, int handle, const char *name, bool is_instant)
{
    struct hl_event event = { 0 };
    int status = PAPI_add_named_event(handle, name);
    if (status < 0) {
        say("regions leave out %s: %s", name, PAPI_strerror(status));
        return status;
    }
    const struct tally_derivation how =
        derivation_of(eventset_find(handle)->counters, events->list.count);
    event.source = how.source;
    event.quality = how.quality;
    if (how.source == TALLY_SOURCE_HARDWARE && variable_is_on("PAPI_MULTIPLEX"))
        event.quality = TALLY_QUALITY_SCALED;
    events->is_instant[COLUMN_EVENTS + events->list.count] = is_instant;
    event.name = strdup(name);
    if (event.name && array_push(&events->list, event))
        return PAPI_OK;
    free(event.name);
    return failed(PAPI_ENOMEM);
}

/* A name may end in =instant or =delta. */
static void keep_named(struct hl_events *events, int handle, const char *names)
{
    struct event_list list;
    struct tally_error why;
    if (event_list_parse(&list, names, &why) < 0)
        say("PAPI_EVENTS: %s", why.message);
    for (size_t i = 0; i < list.events.count; i++) {
        char name[EVENT_NAME_LONGEST + 1];
        text_copy(name, sizeof name, list.events.items[i].name);
        char *sign = strrchr(name, '=');
        bool is_instant = sign && text_equal(sign, "=instant");
        if (is_instant || (sign && text_equal(sign, "=delta")))
            *sign = '\0';
        keep_event(events, handle, name, is_instant);
    }
    event_list_free(&list);
}

/* Nobody named these, so they are no reason to translate the program unless that was chosen. */
static void keep_defaults(struct hl_events *events, int handle)
{
    const char *backend = getenv("TALLY_BACKEND");
    bool may_translate = backend && text_equal(backend, "soft");
    const char *missed = NULL;
    for (size_t i = 0; i < COUNT_OF(default_events); i++) {
        struct tally_set *set;
        event_try(default_events[i], &set, NULL);
        const struct tally_derivation how = derivation_of(set, 0);
        tally_set_close(set);
        if (how.source >= TALLY_SOURCE_SOFT && !may_translate)
            missed = missed ? missed : default_events[i];
        else if (how.source != TALLY_SOURCE_NONE)
            keep_event(events, handle, default_events[i], false);
    }
    if (missed)
        say("regions leave out %s, which has no counter here; name it in PAPI_EVENTS to have it "
            "counted in software",
            missed);
}

int hl_choose_events(struct hl_events *events)
{
    int handle;
    int status = create_set(&handle);
    const char *names = getenv("PAPI_EVENTS");
    if (status == PAPI_OK && names && *names)
        keep_named(events, handle, names);
    if (status == PAPI_OK && !events->list.count)
        keep_defaults(events, handle);
    eventset_discard(&handle);
    for (size_t i = 0; variable_is_on("PAPI_HL_VERBOSE") && i < events->list.count; i++)
        say("regions count %s", events->list.items[i].name);
    return status;
}

/* By name, since PAPI_shutdown ends the life of native codes. */
int hl_start_events(const struct hl_events *events, int *handle)
{
    int status = create_set(handle);
    for (size_t i = 0; status == PAPI_OK && i < events->list.count; i++)
        status = PAPI_add_named_event(*handle, events->list.items[i].name);
    if (status == PAPI_OK)
        status = PAPI_start(*handle);
    if (status < 0)
        eventset_discard(handle);
    return status;
}
