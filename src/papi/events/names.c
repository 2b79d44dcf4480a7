/* The calls that turn names into codes and back, and ask whether an event can be counted. */
#include "base/text.h"
#include "papi/events/events.h"

#include <string.h>

int PAPI_event_code_to_name(int code, char *name)
{
    const char *known;
    int status = name ? event_name(code, &known) : failed(PAPI_EINVAL);
    if (status < 0)
        return status;
    return text_copy(name, PAPI_MAX_STR_LEN, known) ? PAPI_OK : failed(PAPI_EBUF);
}

static const char *without_component(const char *name)
{
    const char *end = strstr(name, ":::");
    return end && text_starts(name, COMPONENT_NAME) ? end + 3 : name;
}

/* Whether it stands for just one event, be that countable here or not. */
static bool is_event_name(const char *name)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = name,
                                   .flags = TALLY_SET_KEEP_REFUSED };
    struct tally_set *set;
    if (library.is_disabled[COMPONENT_COUNTERS] || strpbrk(name, "{*?") ||
        tally_set_open(&set, &opts, NULL) < 0)
        return false;
    bool is_one = tally_set_event_count(set) == 1 && tally_set_find(set, name) == 0;
    tally_set_close(set);
    return is_one;
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    if (!name || !code)
        return failed(PAPI_EINVAL);
    if (!library.level)
        return failed(PAPI_ENOINIT);
    char copy[PAPI_HUGE_STR_LEN];
    if (strnlen(name, sizeof copy) == sizeof copy)
        return failed(PAPI_ENOEVNT);
    text_copy(copy, sizeof copy, name);
    name = without_component(text_trim(copy));

    if (preset_code(name)) {
        *code = preset_code(name);
        return PAPI_OK;
    }
    if (!native_has_code(name) && !is_event_name(name))
        return failed(PAPI_ENOEVNT);
    const struct event_record *record = native_record(name);
    if (!record)
        return failed(PAPI_ENOMEM);
    *code = record->code;
    return PAPI_OK;
}

int PAPI_query_event(int code)
{
    const char *name;
    if (!library.level)
        return failed(PAPI_ENOINIT);
    int status = event_name(code, &name);
    if (status < 0)
        return status;
    struct tally_set *set;
    struct tally_error why;
    status = event_try(name, &set, &why);
    tally_set_close(set);
    return status < 0 ? refused_event(name, &why) : PAPI_OK;
}

int PAPI_query_named_event(const char *name)
{
    int code;
    int status = PAPI_event_name_to_code(name, &code);
    return status < 0 ? status : PAPI_query_event(code);
}

int PAPI_get_event_component(int code)
{
    const char *name;
    return event_name(code, &name) < 0 ? failed(PAPI_ENOEVNT) : 0;
}
