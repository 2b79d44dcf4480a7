/* Opening events with a set's options, which is also the only test of their availability. */
#include "papi/events/events.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/event_options.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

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

const char *event_other_spelling(const char *name, const struct tally_error *refusal)
{
    if (refusal->code != TALLY_E_UNSUPPORTED || text_starts(name, "PAPI_") ||
        names_its_modes(name) || try_in_user_mode(name) != TALLY_E_UNSUPPORTED)
        return NULL;
    const struct words other = words_of("%s:uk", name);
    int status = try_in_user_mode(other.text);
    const struct event_record *record =
        status == 0 || status == TALLY_E_PERMISSION ? native_record(other.text) : NULL;
    return record ? record->name : NULL;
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
    struct event_record *record = event_record(code);
    if (record && !record->is_tried) {
        struct tally_set *set;
        record->is_available = event_try(record->name, &set, NULL) == 0;
        record->is_tried = true;
        tally_set_close(set);
    }
    bool is_available = record && record->is_available;
    library_unlock();
    return is_available;
}
