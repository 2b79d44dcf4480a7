/* The soft PMU as a backend: which events it takes on. */
#include "backend/soft/session.h"

#include "backend/soft/settings.h"
#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int has_pmu(const struct target *target, const char *name, struct tally_error *why)
{
    (void)target;
    (void)why;
    return text_equal(name, "soft");
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
#ifdef __x86_64__
    return soft_events_list(listing, why);
#else
    (void)listing;
    (void)why;
    return 0;
#endif
}

static int check_filter(const struct target *target, const struct soft_event *event,
                        struct tally_error *why)
{
    const struct soft_component *component;
    struct soft_config config;
    int status = soft_component_load(&component, why);
    if (status == 0)
        status = soft_settings_parse(&config, target->settings, component->translator, why);
    if (status == 0 && config.filter.data.given && !soft_event_has_address(event))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it cannot be limited to a data range; loads, stores and their misses can");
    return status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct soft_event event;
    if (!soft_event_find(event_take_modifiers(&counter->options, counter->name).text, &event))
        return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    int status = check_filter(target, &event, why);
    uint32_t rings = counter->options.rings ? counter->options.rings : counter->asked_rings;
    if (status == 0 && rings & TALLY_RING_KERNEL)
        status = fail(why, TALLY_E_UNSUPPORTED, "it sees user mode only");
    if (status == 0)
        status = soft_scope_check(target, why);
    if (status < 0)
        return status;

    counter->encoding = malloc(sizeof event);
    if (!counter->encoding)
        return fail_memory(why);
    memcpy(counter->encoding, &event, sizeof event);
    counter->source = TALLY_SOURCE_SOFT;
    counter->rings = TALLY_RING_USER;
    counter->quality = event.is_modelled ? TALLY_QUALITY_MODELLED : TALLY_QUALITY_EXACT;
    return 0;
}

static const struct command_ops commands = { .attach = soft_attach, .exec = soft_exec };
static const struct thread_ops threads = { .read = soft_read_threads };
static const struct sampling_ops sampling = { .rewind = soft_rewind,
                                              .next_record = soft_next_record };

const struct backend soft_backend = {
    .translates = true,
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = soft_open,
    .start = soft_start,
    .stop = soft_stop,
    .read = soft_read,
    .close = soft_close,
    .commands = &commands,
    .threads = &threads,
    .sampling = &sampling,
};
