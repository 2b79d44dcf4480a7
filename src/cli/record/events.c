#include "cli/record/events.h"

#include "backend/kernel/naming/pmu.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool has_pmu(void)
{
    struct pmu_list cores;
    pmu_list_cores(&cores, NULL);
    free(cores.pmus.items);
    return cores.pmus.count > 0;
}

/* The clock that stands in for a list of cycles alone, with the same rings; or NULL. */
static const char *clock_for(const char *events)
{
    size_t length = strcspn(events, ":");
    const char *modifiers = events + length;
    bool is_cycles = (length == strlen("cycles") && text_starts(events, "cycles")) ||
                     (length == strlen("cpu-cycles") && text_starts(events, "cpu-cycles"));
    if (!is_cycles || modifiers[strspn(modifiers, ":ukpP")])
        return NULL;
    bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    return user == kernel ? "cpu-clock" : user ? "cpu-clock:u" : "cpu-clock:k";
}

/* The kernel has limits on rates, and on what a user may see. */
static void note_limits(struct tally_samples *samples, const struct record_options *options)
{
    const struct tally_sampling_opts *asked = &options->sampling;
    for (size_t i = 0; i < tally_samples_event_count(samples); i++) {
        const struct tally_sampled_event *event = tally_samples_event(samples, i);
        const struct perf_event_attr *attr = event->attr;
        if (event->quality == TALLY_QUALITY_MODELLED)
            complain("%s is modelled by the soft PMU, not measured", event->name);
        if (!attr || strcasestr(event->name, "period=") || strcasestr(event->name, "freq="))
            continue;
        if (attr->freq && attr->sample_freq < asked->frequency &&
            asked->frequency != HIGHEST_FREQUENCY)
            complain("%s: sampling at %" PRIu64 " Hz, as kernel.perf_event_max_sample_rate allows",
                     event->name, (uint64_t)attr->sample_freq);
        if (!attr->freq && asked->period && attr->sample_period != asked->period)
            complain("%s: sampling every %" PRIu64 ", the nearest period that it has", event->name,
                     (uint64_t)attr->sample_period);
    }
}

int record_open_events(struct tally_set **set, struct tally_samples **samples,
                       const struct record_options *options, struct tally_error *why)
{
    struct tally_set_opts opts = options->subject.set;
    const char *preset = getenv("TALLY_BACKEND");
    if (opts.backend == TALLY_BACKEND_DEFAULT)
        opts.backend = preset && *preset ? option_backend(preset) : TALLY_BACKEND_AUTO;

    char chosen[1024];
    if (!opts.events && options->memory)
        memory_choose(&opts, chosen, sizeof chosen);
    bool by_default = !opts.events;
    if (by_default)
        opts.events = opts.backend == TALLY_BACKEND_SOFT ? "instructions" : "cycles";
    int status = tally_set_open_sampling(set, samples, &opts, &options->sampling, why);

    const char *clock = clock_for(opts.events);
    if (status == TALLY_E_UNSUPPORTED && clock && opts.backend <= TALLY_BACKEND_KERNEL &&
        (by_default || !has_pmu())) {
        opts.events = clock;
        status = tally_set_open_sampling(set, samples, &opts, &options->sampling, why);
        if (status == 0 && !options->quiet)
            complain("cycles cannot be sampled here ('tally doctor' says why); sampling %s", clock);
    }
    if (status == 0 && !options->quiet)
        note_limits(*samples, options);
    return status;
}
