/* Return codes, and the few lines on standard error that say what a code or a number cannot. */
#include "papi/core/library.h"

#include "output/safe_text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const explanations[PAPI_NUM_ERRORS] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "Invalid argument",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed",
    [-PAPI_ECMP] = "The component cannot do this",
    [-PAPI_ECLOST] = "A counter was lost, or never ran",
    [-PAPI_EBUG] = "Internal error",
    [-PAPI_ENOEVNT] = "No such event can be counted here",
    [-PAPI_ECNFLCT] = "The event is in the set already, or does not fit beside the others",
    [-PAPI_ENOTRUN] = "The event set is not running",
    [-PAPI_EISRUN] = "An event set is running",
    [-PAPI_ENOEVST] = "No such event set",
    [-PAPI_ENOTPRESET] = "No preset has this code",
    [-PAPI_ENOCNTR] = "This machine has no counters",
    [-PAPI_EMISC] = "Unspecified error",
    [-PAPI_EPERM] = "Permission denied",
    [-PAPI_ENOINIT] = "PAPI_library_init has not been called",
    [-PAPI_ENOCMP] = "No such component, or the event set has none yet",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "The buffer is too small",
    [-PAPI_EINVAL_DOM] = "This cannot be done in the event set's domain",
    [-PAPI_EATTR] = "The event's masks or modifiers are wrong or incomplete",
    [-PAPI_ECOUNT] = "More events or modifiers than the limit",
    [-PAPI_ECOMBO] = "These features exclude each other",
    [-PAPI_ECMP_DISABLED] = "The event's component is disabled",
    [-PAPI_EDELAY_INIT] = "The component starts on first use",
    [-PAPI_EMULPASS] = "The event takes more than one pass",
};

_Thread_local int latest_failure;

char *PAPI_strerror(int code)
{
    return code <= 0 && code > -PAPI_NUM_ERRORS ? (char *)explanations[-code] : NULL;
}

void PAPI_perror(const char *prefix)
{
    bool has_prefix = prefix && *prefix;
    fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "",
            PAPI_strerror(latest_failure));
}

int PAPI_set_debug(int level)
{
    if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP)
        return failed(PAPI_EINVAL);
    library.debug.level = level;
    return PAPI_OK;
}

bool variable_is_on(const char *name)
{
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

void say(const char *format, ...)
{
    if (variable_is_on("TALLY_QUIET"))
        return;
    char text[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* One write, so that the lines of many ranks do not run into each other. */
    char line[4 * sizeof text + 1] = "";
    FILE *memory = fmemopen(line, sizeof line, "w");
    if (!memory)
        return;
    safe_print(memory, text);
    fclose(memory);
    fprintf(stderr, "tally: %s\n", line);
}

static int code_of(const struct tally_error *why)
{
    if (why->system_errno)
        errno = why->system_errno;
    switch (why->code) {
    case TALLY_E_INVALID:
    case TALLY_E_NOT_FOUND:
    case TALLY_E_STATE:
        return PAPI_EINVAL;
    case TALLY_E_UNSUPPORTED:
        return PAPI_ECMP;
    case TALLY_E_PERMISSION:
        return PAPI_EPERM;
    case TALLY_E_CONFLICT:
        return PAPI_ECNFLCT;
    case TALLY_E_LIMIT:
        return PAPI_ECOUNT;
    case TALLY_E_NO_MEMORY:
        return PAPI_ENOMEM;
    default:
        return PAPI_ESYS;
    }
}

static bool explains_refusal(void)
{
    static atomic_bool has_explained;
    return !atomic_exchange(&has_explained, true) || library.debug.level != PAPI_QUIET;
}

int refused(const struct tally_error *why)
{
    if (explains_refusal())
        say("%s", why->message);
    return failed(code_of(why));
}

struct tally_derivation derivation_of(const struct tally_set *set, size_t event)
{
    struct tally_derivation how = { .size = sizeof how };
    if (set)
        tally_set_derivation(set, event, &how, NULL);
    return how;
}

/* TALLY_QUALITY_NONE if that backend cannot count it. */
static enum tally_quality quality_on(enum tally_backend backend, const char *name)
{
    const struct tally_set_opts opts = {
        .size = sizeof opts, .events = name, .backend = backend, .rings = TALLY_RING_USER
    };
    struct tally_set *set;
    enum tally_quality quality =
        tally_set_open(&set, &opts, NULL) < 0 ? TALLY_QUALITY_NONE : derivation_of(set, 0).quality;
    tally_set_close(set);
    return quality;
}

static void explain_event(const char *name, const struct tally_error *why)
{
    enum tally_quality soft = TALLY_QUALITY_NONE;
    if (!*simulated_processor()->notice &&
        quality_on(TALLY_BACKEND_DEFAULT, name) == TALLY_QUALITY_NONE)
        soft = quality_on(TALLY_BACKEND_SOFT, name);
    if (soft == TALLY_QUALITY_NONE)
        say("%s", why->message);
    else
        say("%s has no counter here; TALLY_BACKEND=soft %s", name,
            soft == TALLY_QUALITY_MODELLED ? "estimates it with a model" : "counts it in software");
}

int refused_event(const char *name, const struct tally_error *why)
{
    if (explains_refusal())
        explain_event(name, why);
    int code = code_of(why);
    bool is_missing = why->code == TALLY_E_UNSUPPORTED || why->code == TALLY_E_NOT_FOUND;
    return failed(is_missing ? PAPI_ENOEVNT : code);
}

void say_how_counted(const struct tally_set *counters)
{
    static atomic_bool has_said_soft, has_said_model;
    if (*simulated_processor()->notice) {
        if (!atomic_exchange(&has_said_soft, true))
            say("%s (TALLY_QUIET=1 hides this)", simulated_processor()->notice);
        return;
    }
    bool is_soft = false;
    bool is_modelled = false;
    for (size_t i = 0; !has_said_model && i < tally_set_event_count(counters); i++) {
        const struct tally_derivation how = derivation_of(counters, i);
        is_soft |= how.source == TALLY_SOURCE_SOFT;
        is_modelled |= how.quality == TALLY_QUALITY_MODELLED;
    }
    if (is_soft && !atomic_exchange(&has_said_soft, true) && !is_modelled)
        say("counting in software: the counts are exact, for user mode, and the program runs "
            "slower (TALLY_QUIET=1 hides this)");
    if (is_modelled && !atomic_exchange(&has_said_model, true))
        say("counting user mode in software: cycles, cache and TLB events and mispredictions are "
            "estimated by a model, and the program runs slower (TALLY_QUIET=1 hides this)");
}

void say_never_ran(struct tally_set *counters, size_t event)
{
    static atomic_bool has_said;
    static struct tally_reading readings[MOST_EVENTS_IN_SET];
    if (!atomic_exchange(&has_said, true) &&
        tally_set_read(counters, readings, MOST_EVENTS_IN_SET, NULL) > (int)event)
        say("%s has no count and reads -1: %s", readings[event].name,
            readings[event].quality == TALLY_QUALITY_NONE ? readings[event].reason
                                                          : "it had not had a turn yet");
}
