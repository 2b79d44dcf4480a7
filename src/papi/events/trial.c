#include "papi/events/trial.h"

#include "base/map.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/event_options.h"
#include "papi/events/codes.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

/* 1 or -1 for the codes that have been tried. */
static struct map availability;

struct set_options options_default(void)
{
    return (struct set_options){ .domain = library.domain,
                                 .granularity = library.granularity,
                                 .cpu = -1,
                                 .inherits = library.inherits };
}

static void append_range(struct words *settings, const char *key, struct watched_range range)
{
    if (range.end)
        words_format(settings, "%s%s=0x%" PRIxPTR "-0x%" PRIxPTR, settings->length ? "," : "", key,
                     range.start, range.end);
}

/* Both are left to tally, so that the soft PMU may give the user mode that it sees. */
static uint32_t rings_of(int domain)
{
    if (!(domain & PAPI_DOM_KERNEL))
        return TALLY_RING_USER;
    return domain & PAPI_DOM_USER ? 0 : TALLY_RING_KERNEL;
}

int options_open(const struct set_options *options, const char *names, struct tally_set **counters,
                 struct tally_error *why)
{
    struct words settings = { 0 };
    append_range(&settings, "irange", options->code);
    append_range(&settings, "drange", options->data);
    struct tally_set_opts opts = {
        .size = sizeof opts,
        .events = names,
        .settings = settings.length ? settings.text : NULL,
        .rings = rings_of(options->domain),
        .flags = options->multiplexes ? 0 : TALLY_SET_NO_MULTIPLEX,
    };
    char cpu[16];
    if (options->cpu >= 0 || options->granularity == PAPI_GRN_SYS) {
        snprintf(cpu, sizeof cpu, "%d", options->cpu >= 0 ? options->cpu : sched_getcpu());
        opts.cpus = cpu;
    }
    if (!options->attached && (opts.cpus || options->granularity == PAPI_GRN_SYS_CPU))
        opts.scope = TALLY_SCOPE_SYSTEM;
    else if (options->granularity == PAPI_GRN_PROC)
        opts.scope = options->inherits ? TALLY_SCOPE_TREE : TALLY_SCOPE_PROCESS;
    else if (options->inherits)
        opts.flags |= TALLY_SET_INHERIT;
    opts.pid = options->attached;
    return tally_set_open(counters, &opts, why);
}

static int try_in_user_mode(const char *name)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = name,
                                   .backend = TALLY_BACKEND_KERNEL,
                                   .rings = TALLY_RING_USER };
    struct tally_set *set;
    int status = tally_set_open(&set, &opts, NULL);
    tally_set_close(set);
    return status;
}

static bool names_its_modes(const char *name)
{
    struct event_name rest;
    struct event_options options = { 0 };
    if (event_take_terms(&options, name, &rest, NULL) == 0)
        event_take_modifiers(&options, rest.text);
    return options.rings || options.hypervisor;
}

static bool respell_for_all_modes(char *other, size_t size, const char *name)
{
    if (names_its_modes(name) || try_in_user_mode(name) != TALLY_E_UNSUPPORTED)
        return false;
    snprintf(other, size, "%s:uk", name);
    int status = try_in_user_mode(other);
    return status == 0 || status == TALLY_E_PERMISSION;
}

const char *event_other_spelling(const char *name, const struct tally_error *refusal)
{
    char other[PAPI_HUGE_STR_LEN];
    int code;
    if (refusal->code == TALLY_E_UNSUPPORTED && !text_starts(name, "PAPI_") &&
        respell_for_all_modes(other, sizeof other, name) && event_code_for(other, &code) == PAPI_OK)
        return code_name(code);
    return NULL;
}

int event_try(const char *name, struct tally_set **set, struct tally_error *why)
{
    *set = NULL;
    if (library.is_disabled[COMPONENT_COUNTERS])
        return fail(why, TALLY_E_UNSUPPORTED, "the program has disabled " COMPONENT_NAME);
    struct set_options defaults = options_default();
    struct tally_error refusal;
    if (options_open(&defaults, name, set, &refusal) == 0)
        return 0;
    const char *other = event_other_spelling(name, &refusal);
    return other ? options_open(&defaults, other, set, why) : error_copy(why, &refusal);
}

bool event_is_available(int code)
{
    library_lock();
    uint64_t verdict = map_get(&availability, (unsigned)code);
    const char *name = code_name(code);
    if (!verdict && name) {
        struct tally_set *set;
        verdict = event_try(name, &set, NULL) == 0 ? 1 : UINT64_MAX;
        tally_set_close(set);
        map_put(&availability, (unsigned)code, verdict);
    }
    library_unlock();
    return verdict == 1;
}

void availability_forget(void)
{
    map_free(&availability);
}
