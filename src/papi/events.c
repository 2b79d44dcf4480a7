/* Presets have fixed codes. Any other name gets the next free native code when it is first met. */
#include "papi/events.h"

#include "base/intern.h"
#include "base/text.h"
#include "papi/eventset.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    unsigned classes;
} presets[PRESET_COUNT] = {
#define IN(class) PAPI_PRESET_BIT_##class
#define PRESET(name, classes) [name##_idx] = { #name, classes },
#include "papi/presets.def"
};

/* A native code's index is its name's number here. */
static struct interner natives;
/* 1 or -1 for the codes that have been tried. */
static struct map availability;

void events_forget(void)
{
    enumeration_forget();
    interner_free(&natives);
    map_free(&availability);
}

unsigned preset_classes(int code)
{
    return presets[code & PAPI_UE_AND_MASK].classes;
}

int event_name(int code, const char **name)
{
    size_t index = (size_t)(code & PAPI_UE_AND_MASK);
    if (IS_PRESET(code)) {
        *name = index < PRESET_COUNT ? presets[index].name : NULL;
        return *name ? PAPI_OK : failed(PAPI_ENOTPRESET);
    }
    library_lock();
    /* Some programs count up from PAPI_NATIVE_MASK without enumerating first. */
    if (IS_NATIVE(code) && index >= natives.keys.count && library.level)
        event_listing(code, NULL);
    *name = IS_NATIVE(code) && index < natives.keys.count ? natives.keys.items[index].bytes : NULL;
    library_unlock();
    return *name ? PAPI_OK : failed(PAPI_ENOEVNT);
}

int event_code_for(const char *name, int *code)
{
    library_lock();
    size_t index = intern(&natives, name, strlen(name));
    library_unlock();
    if (index == INTERN_FAILED)
        return failed(PAPI_ENOMEM);
    *code = PAPI_NATIVE_MASK | (int)index;
    return PAPI_OK;
}

static int try_in_user_mode(const char *name, enum tally_backend backend)
{
    struct tally_set_opts opts = {
        .size = sizeof opts, .events = name, .backend = backend, .rings = TALLY_RING_USER
    };
    struct tally_set *set;
    int status = tally_set_open(&set, &opts, NULL);
    tally_set_close(set);
    return status;
}

/* perf::PERF_COUNT_HW_CPU_CYCLES is cpu-cycles, which the soft PMU knows too. */
static bool respell_as_perf_does(char *other, size_t size, const char *name)
{
    static const char pmu[] = "perf::", prefix[] = "PERF_COUNT_HW_";
    if (!text_starts(name, pmu))
        return false;
    name += strlen(pmu);
    text_copy(other, size, name + (text_starts(name, prefix) ? strlen(prefix) : 0));
    for (char *line = other; (line = strchr(line, '_'));)
        *line = '-';
    return try_in_user_mode(other, TALLY_BACKEND_SOFT) == 0;
}

static bool respell_for_all_modes(char *other, size_t size, const char *name)
{
    if (try_in_user_mode(name, TALLY_BACKEND_KERNEL) != TALLY_E_UNSUPPORTED)
        return false;
    snprintf(other, size, "%s:uk", name);
    int status = try_in_user_mode(other, TALLY_BACKEND_KERNEL);
    return status == 0 || status == TALLY_E_PERMISSION;
}

const char *event_stand_in(const char *name, const struct tally_error *refusal)
{
    char other[PAPI_HUGE_STR_LEN];
    int code;
    const char *kept = NULL;
    if (refusal->code == TALLY_E_UNSUPPORTED && !text_starts(name, "PAPI_") &&
        (respell_as_perf_does(other, sizeof other, name) ||
         respell_for_all_modes(other, sizeof other, name)) &&
        event_code_for(other, &code) == PAPI_OK)
        event_name(code, &kept);
    return kept;
}

int event_try(const char *name, struct tally_set **set, struct tally_error *why)
{
    *set = NULL;
    if (library.is_disabled[COMPONENT_COUNTERS])
        return fail(why, TALLY_E_UNSUPPORTED, "the program has disabled " COMPONENT_NAME);
    struct options defaults = options_default();
    struct tally_error refusal;
    if (options_open(&defaults, name, set, &refusal) == 0)
        return 0;
    const char *other = event_stand_in(name, &refusal);
    return other ? options_open(&defaults, other, set, why) : error_copy(why, &refusal);
}

bool event_is_available(int code)
{
    library_lock();
    uint64_t verdict = map_get(&availability, (unsigned)code);
    const char *name;
    if (!verdict && event_name(code, &name) == PAPI_OK) {
        struct tally_set *set;
        verdict = event_try(name, &set, NULL) == 0 ? 1 : UINT64_MAX;
        tally_set_close(set);
        map_put(&availability, (unsigned)code, verdict);
    }
    library_unlock();
    return verdict == 1;
}

int PAPI_event_code_to_name(int code, char *name)
{
    const char *known;
    int status = name ? event_name(code, &known) : failed(PAPI_EINVAL);
    if (status < 0)
        return status;
    return text_copy(name, PAPI_MAX_STR_LEN, known) ? PAPI_OK : failed(PAPI_EBUF);
}

const char *event_without_component(const char *name)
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
    name = event_without_component(text_trim(copy));

    for (int i = 0; i < PRESET_COUNT; i++) {
        if (text_equal(name, presets[i].name)) {
            *code = PAPI_PRESET_MASK | i;
            return PAPI_OK;
        }
    }
    library_lock();
    bool is_known = intern_find(&natives, name, strlen(name)) != INTERN_FAILED;
    library_unlock();
    return is_known || is_event_name(name) ? event_code_for(name, code) : failed(PAPI_ENOEVNT);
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
