/* What a report says beside its rows. */
#include "report/filter.h"
#include "report/view.h"

#include <linux/perf_event.h>
#include <string.h>

enum {
    MOST_NAMED = 4
};

bool event_counts_time(const struct tally_sampled_event *event)
{
    return event->attr && event->attr->type == PERF_TYPE_SOFTWARE &&
           event->attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

struct number summary_times(uint64_t count)
{
    struct number times = { "once" };
    if (count != 1)
        snprintf(times.text, sizeof times.text, "%s times", number_count(count).text);
    return times;
}

static void note_totals(struct report *report)
{
    const struct tally_sample_totals *totals = &report->samples->totals;
    if (!totals->samples && !report->damage.code)
        report_note(report, "the recording holds no samples");
    if (totals->lost)
        report_note(report,
                    "%s samples or other records were lost while recording, so the shares may be "
                    "off; a lower rate or a larger buffer avoids that",
                    number_count(totals->lost).text);
    if (totals->throttled)
        report_note(report,
                    "the kernel throttled sampling %s, and took no samples meanwhile; a "
                    "lower rate avoids that",
                    summary_times(totals->throttled).text);
    if (totals->skipped)
        report_note(report, "%s samples are left out: they are void, or belong to no known event",
                    number_count(totals->skipped).text);
    if (totals->trace_bytes)
        report_note(report, "%s bytes of hardware trace are not decoded",
                    number_count(totals->trace_bytes).text);
}

static void note_models(struct report *report)
{
    for (size_t i = 0; i < report->events.count; i++)
        if (report->events.items[i].samples &&
            report->samples->events.items[i]->quality == TALLY_QUALITY_MODELLED)
            report_note(report, "%s is modelled: it comes from a simulated cache or predictor",
                        report_event_name(report, i));
}

static void note_missing_files(struct report *report)
{
    struct tally_error list = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < report->symbols->binaries.count; i++) {
        const struct binary *binary = report->symbols->binaries.items[i];
        if (binary->missing && count++ < MOST_NAMED)
            error_append(&list, "%s%.200s", count > 1 ? ", " : "", binary->path);
    }
    if (count > MOST_NAMED)
        error_append(&list, " and %zu more", count - MOST_NAMED);
    if (count)
        report_note(report, "no names from %s: not readable here; --symfs names a folder of copies",
                    list.message);
}

static void note_symbols(struct report *report)
{
    const struct tally_symbols *symbols = report->symbols;
    for (size_t i = 0; i < symbols->notes.count; i++)
        report_note(report, "%s", symbols->notes.items[i]);
    note_missing_files(report);
    if (symbols->stacks_cut)
        report_note(report,
                    "%s of %s stacks were deeper than the recorded copy and lack their outer "
                    "callers; --call-graph takes a size of up to 65528 bytes",
                    number_count(symbols->stacks_cut).text,
                    number_count(symbols->stacks_unwound).text);
}

static void note_choices(struct report *report)
{
    for (size_t i = 0; i < report->filters->all.count; i++) {
        const struct filter *filter = &report->filters->all.items[i];
        if (!filter->has_matched && strcmp(filter->key->column.name, "derived") == 0)
            report_note(report, "no sample counts towards those derived events; --ibs says whether "
                                "this processor has them");
        else if (!filter->has_matched)
            report_note(report, "no sample has the %s '%s'", filter->key->column.name,
                        filter->typed);
    }
    for (size_t i = 0; i < report->keys.count; i++)
        if (report->keys.keys[i]->field & ~report->recorded_fields)
            report_note(report, "the samples were recorded without their %s",
                        report->keys.keys[i]->column.name);
    if (report->has_mixed_events)
        report_note(report,
                    "the rows add up %zu different events, so shares are of samples; "
                    "--by event,... keeps them apart",
                    report->sampled_events);
}

void summary_add_notes(struct report *report)
{
    note_totals(report);
    note_models(report);
    note_symbols(report);
    if (report->samples->totals.samples)
        note_choices(report);
}

static json_t *events_json(const struct report *report)
{
    json_t *events = json_array();
    for (size_t i = 0; i < report->samples->events.count; i++) {
        const struct tally_sampled_event *event = report->samples->events.items[i];
        struct weight weight =
            i < report->events.count ? report->events.items[i] : (struct weight){ 0 };
        json_append(&events,
                    json_pack("{s:o, s:o, s:o, s:s, s:s?, s:s}", "name", json_of_text(event->name),
                              "samples", json_of_count(weight.samples), "period",
                              weight.period ? json_of_count(weight.period) : json_null(), "unit",
                              event_counts_time(event) ? "ns" : "events", "source",
                              tally_source_name(event->source), "quality",
                              tally_quality_name(event->quality)));
    }
    return events;
}

static json_t *origin_json(const struct report *report)
{
    const struct tally_origin *origin = &report->samples->origin;
    bool timed = report->first_time && !origin->time_in_ticks;
    json_t *object = json_object();
    json_put(&object, "path", json_of_text(report->opts->path));
    json_put(&object, "command", json_of_text(origin->command));
    json_put(&object, "host", json_of_text(origin->host));
    json_put(&object, "architecture", json_of_text(origin->architecture));
    json_put(&object, "kernel", json_of_text(origin->kernel_release));
    json_put(&object, "cpu", json_of_text(origin->cpu_name));
    json_put(&object, "duration_ns",
             timed ? json_of_count(report->last_time - report->first_time) : json_null());
    return object;
}

static json_t *damage_json(const struct report *report)
{
    uint64_t offset = report->samples->damage_offset;
    if (!report->damage.code)
        return json_null();
    return json_pack("{s:o, s:o}", "offset", offset ? json_of_count(offset) : json_null(), "reason",
                     json_of_text(report->damage.message));
}

json_t *summary_json(const struct report *report)
{
    const struct tally_sample_totals *totals = &report->samples->totals;
    json_t *notes = json_array();
    for (size_t i = 0; i < report->notes.count; i++)
        json_append(&notes, json_of_text(report->notes.items[i]));
    json_t *summary = json_object();
    json_put(&summary, "recording", origin_json(report));
    json_put(&summary, "partial", json_boolean(report->damage.code));
    json_put(&summary, "damage", damage_json(report));
    json_put(&summary, "samples", json_of_count(totals->samples));
    json_put(&summary, "lost", json_of_count(totals->lost));
    json_put(&summary, "throttled", json_of_count(totals->throttled));
    json_put(&summary, "skipped", json_of_count(totals->skipped));
    json_put(&summary, "events", events_json(report));
    json_put(&summary, "notes", notes);
    return summary;
}
