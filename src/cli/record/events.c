#include "cli/record/events.h"

#include "backend/kernel/naming/pmu.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "resolve/resolver.h"
#include "sample/source.h"
#include "set/live.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What the terms and modifiers of the named events come to. */
struct list_summary {
    uint64_t fields;
    bool has_own_rates;
    bool reads_groups;
    /* If the list is cycles alone: cpu-clock with the same terms and rings. Otherwise "". */
    char clock[EVENT_NAME_LONGEST + sizeof "cpu-clock"];
};

static void spell_clock(struct list_summary *summary, const char *cycles, uint32_t rings)
{
    const char *start = event_terms_start(cycles, strlen(cycles));
    int length = start ? (int)(event_terms_end(start) + 1 - start) : 0;
    snprintf(summary->clock, sizeof summary->clock, "cpu-clock%.*s%s", length, start ? start : "",
             rings == TALLY_RING_USER     ? ":u"
             : rings == TALLY_RING_KERNEL ? ":k"
                                          : "");
}

static int summarise(struct list_summary *summary, const char *events,
                     const struct tally_sampling_opts *sampling, struct tally_error *why)
{
    *summary = (struct list_summary){ 0 };
    struct event_list list;
    int status = event_list_parse(&list, events, why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++) {
        const struct listed_event *event = &list.events.items[i];
        struct event_options options = { 0 };
        struct event_name name;
        /* The set reports a fault in them. */
        if (event_take_terms(&options, event->name, &name, NULL) < 0)
            continue;
        event_add_modifiers(&options, event->modifiers, NULL);
        summary->reads_groups |= options.reads_group;
        name = event_take_modifiers(&options, name.text);
        summary->fields |= event_sampling(&options, sampling).fields;
        summary->has_own_rates |= options.period || options.frequency;
        if (list.events.count == 1 &&
            (text_equal(name.text, "cycles") || text_equal(name.text, "cpu-cycles")))
            spell_clock(summary, event->name, options.rings);
    }
    event_list_free(&list);
    return status;
}

static void note_differences(struct tally_samples *samples, const struct tally_sampling_opts *asked,
                             const struct list_summary *summary, const char *notice)
{
    if (notice)
        complain("%s", notice);
    bool reads_groups = false;
    for (size_t i = 0; i < tally_samples_event_count(samples); i++) {
        const struct tally_sampled_event *event = tally_samples_event(samples, i);
        const struct perf_event_attr *attr = event->attr;
        if (event->quality == TALLY_QUALITY_MODELLED)
            complain("%s is modelled by the soft PMU, not measured", event->name);
        reads_groups |= attr && attr->sample_type & PERF_SAMPLE_READ;
        if (!attr || !attr->sample_period || summary->has_own_rates)
            continue;
        if (attr->freq && attr->sample_freq < asked->frequency &&
            asked->frequency != HIGHEST_FREQUENCY)
            complain("%s: sampling at %" PRIu64 " Hz, as kernel.perf_event_max_sample_rate allows",
                     event->name, (uint64_t)attr->sample_freq);
        if (!attr->freq && asked->period && attr->sample_period != asked->period)
            complain("%s: sampling every %" PRIu64 ", the nearest period that it has", event->name,
                     (uint64_t)attr->sample_period);
    }
    if (summary->reads_groups && !reads_groups)
        complain("each event of the :S group is sampled on its own; reading a group at each sample "
                 "needs the kernel's events and, for more than one thread, Linux 6.12");
}

/* Only an open set shows whether the kernel samples the events, which then need company. */
static int reopen_with_waits(struct tally_set **set, struct tally_samples **samples,
                             struct tally_set_opts opts, struct record_options *options,
                             struct tally_error *why)
{
    bool from_kernel = live_perf_streams(*samples, &(const struct perf_stream *){ NULL });
    if (options->subject.pmu.model ||
        (!from_kernel && tally_samples_event(*samples, 0)->source != TALLY_SOURCE_SOFT))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "--off-cpu goes with the events of the kernel or of the soft PMU");
    tally_samples_close(*samples);
    tally_set_close(*set);
    *samples = NULL;
    *set = NULL;
    options->sampling.flags |= SAMPLING_WAITS;
    /* The second never has a sample, but gets the records of switches without privilege. */
    static const char *const sources[] = { ",context-switches/period=1/", ",dummy/period=1/u" };
    const char *named = opts.events;
    int status = TALLY_E_PERMISSION;
    for (size_t i = 0; status == TALLY_E_PERMISSION && i < COUNT_OF(sources); i++) {
        char *events;
        if (asprintf(&events, "%s%s", named, from_kernel ? sources[i] : "") < 0)
            return fail_memory(why);
        opts.events = events;
        status = tally_set_open_sampling(set, samples, &opts, &options->sampling, why);
        free(events);
    }
    return status;
}

int record_open_events(struct tally_set **set, struct tally_samples **samples,
                       struct record_options *options, struct tally_error *why)
{
    struct tally_set_opts opts = options->subject.set;
    bool is_exact = options->sampling.flags & TALLY_SAMPLING_EXACT;
    opts.backend = is_exact && !opts.backend ? TALLY_BACKEND_SOFT : backend_in_effect(opts.backend);

    const struct pmu_choice *pmu = &options->subject.pmu;
    if (pmu->model &&
        pmu_choose_events(pmu, &opts, options->memory, options->sampling.fields, why) < 0)
        return TALLY_E_UNSUPPORTED;
    struct words memory_events;
    int status = !opts.events && options->memory ? memory_choose(&opts, &memory_events, why) : 0;
    bool by_default = !opts.events;
    if (by_default)
        opts.events = opts.backend == TALLY_BACKEND_SOFT ? "instructions" : "cycles";
    struct tally_sampling_opts *sampling = &options->sampling;
    struct list_summary summary;
    if (status < 0 || (status = summarise(&summary, opts.events, sampling, why)) < 0)
        return status;

    if (is_exact && (summary.has_own_rates || summary.fields != sampling->fields))
        return fail(why, TALLY_E_INVALID,
                    "--exact treats all events alike, so they take no terms such as period= or "
                    "call-graph=");
    status = tally_set_open_sampling(set, samples, &opts, sampling, why);
    if (status == TALLY_E_UNSUPPORTED && *summary.clock && !pmu->model &&
        opts.backend <= TALLY_BACKEND_KERNEL && (by_default || pmu_count_cores(NULL) == 0)) {
        opts.events = summary.clock;
        status = tally_set_open_sampling(set, samples, &opts, sampling, why);
        if (status == 0 && !options->quiet)
            complain("cycles cannot be sampled here ('tally doctor' says why); sampling %s",
                     summary.clock);
    }
    if (status == 0 && !options->quiet)
        note_differences(*samples, sampling, &summary, pmu->notice);
    if (status == 0 && options->off_cpu)
        status = reopen_with_waits(set, samples, opts, options, why);
    /* call-graph=dwarf unwinds as -g does, unless --call-graph stack asked to keep the stacks. */
    options->unwinds |= (summary.fields & ~sampling->fields & TALLY_SAMPLE_USER_STATE) != 0;
    sampling->fields |= summary.fields | (status == 0 ? (*samples)->unasked_fields : 0);
    return status;
}
