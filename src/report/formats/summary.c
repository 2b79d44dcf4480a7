/* The notes of a report, and the facts about the recording that JSON and the page carry. */
#include "report/formats/formats.h"
#include "report/model/stack.h"

#include <linux/perf_event.h>
#include <string.h>

enum {
    MOST_NAMED = 4
};

bool event_counts_time(const struct tally_sampled_event *event)
{
    /* The second is that of perf record --off-cpu. */
    if (strcmp(event->name, OFF_CPU_EVENT) == 0 || strcmp(event->name, "offcpu-time") == 0)
        return true;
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
    if (totals->lost && !report_is_exact(report))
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
        report_note(report,
                    "%s samples are left out: they are invalid, or belong to no known event",
                    number_count(totals->skipped).text);
    if (totals->trace_bytes)
        report_note(report, "%s bytes of hardware trace are not decoded",
                    number_count(totals->trace_bytes).text);
}

static void note_models(struct report *report)
{
    const char *processor = report->samples->origin.cpu_name;
    if (report->events.count && report->samples->events.items[0]->source == TALLY_SOURCE_SIMULATED)
        report_note(report,
                    "this is the program's x86-64 instruction stream, counted through the "
                    "registers of a %s",
                    processor ? processor : "simulated processor");
    for (size_t i = 0; i < report->events.count; i++)
        if (report->events.items[i].samples &&
            report->samples->events.items[i]->quality == TALLY_QUALITY_MODELLED)
            report_note(report, "%s is modelled: it comes from a simulated cache or predictor",
                        report_event_name(report, i));
}

static void note_waits(struct report *report)
{
    for (size_t i = 0; i < report->events.count; i++) {
        const struct tally_sampled_event *event = report->samples->events.items[i];
        if (report->events.items[i].samples && strcmp(event->name, OFF_CPU_EVENT) == 0 &&
            event->source == TALLY_SOURCE_KERNEL && event->attr->exclude_kernel)
            report_note(report, OFF_CPU_UNPRIVILEGED);
    }
}

static void note_stacks(struct report *report)
{
    if (report->opts->frames && !report->stack_finder->frames.has_matched)
        report_note(report, "no frame matches '%s'", report->opts->frames);
    bool is_made_up_for = report->stacks && report->opts->view == VIEW_INCLUSIVE &&
                          report->stacks->counted.list.count;
    if (report->pruned && (report->stacks || report_samples_are_stacks(report)) && !is_made_up_for)
        report_note(report,
                    "%.2g%% of the counts are in stacks that were too many and too small to keep, "
                    "and %s their nearest caller; --inclusive and --calls%s have each function's "
                    "whole counts",
                    100 * (double)report->pruned / (double)report->passed.period,
                    report->opts->frames ? "count for" : "are shown as " TRUNCATED_NAME " below",
                    report->opts->frames ? " without --frames" : "");
}

static void note_missing_files(struct report *report)
{
    struct words list = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < report->symbols->binaries.count; i++) {
        const struct binary *binary = report->symbols->binaries.items[i];
        if (binary->missing && count++ < MOST_NAMED)
            words_format(&list, "%s%.200s", count > 1 ? ", " : "", binary->path);
    }
    if (count > MOST_NAMED)
        words_format(&list, " and %zu more", count - MOST_NAMED);
    if (count)
        report_note(report, "no names from %s: not readable here; --symfs names a folder of copies",
                    list.text);
}

static void note_choices(struct report *report)
{
    enum report_view view = report->opts->view;
    bool has_callers = view == VIEW_INCLUSIVE || view == VIEW_CALLEES || view == VIEW_CALLERS;
    for (size_t i = 0; i < report->filters.count; i++) {
        const struct filter *filter = &report->filters.items[i];
        if (!filter->has_matched && strcmp(filter->key->column.name, "derived") == 0)
            report_note(report, "no sample counts towards those derived events; --ibs says whether "
                                "this processor has them");
        else if (!filter->has_matched)
            report_note(report, "no sample has the %s '%s'%s", filter->key->column.name,
                        filter->typed,
                        has_callers && strcmp(filter->key->column.name, "symbol") == 0
                            ? "; to match callers too, use --focus"
                            : "");
    }
    for (size_t i = 0; i < report->keys.count; i++)
        if (report->keys.keys[i]->field & ~report->recorded_fields)
            report_note(report, "the samples were recorded without their %s",
                        report->keys.keys[i]->column.name);
    if (report->adds_events && report->sampled_events > 1)
        report_note(report,
                    "the rows add up %zu different events, so shares are of samples; "
                    "--by event,... keeps them apart",
                    report->sampled_events);
}

void summary_add_notes(struct report *report)
{
    note_stacks(report);
    note_totals(report);
    note_models(report);
    note_waits(report);
    for (size_t i = 0; tally_symbols_note(report->symbols, i); i++)
        report_note(report, "%s", tally_symbols_note(report->symbols, i));
    note_missing_files(report);
    if (report->samples->totals.samples)
        note_choices(report);
}

static void write_origin(const struct report *report, struct data_writer *json)
{
    const struct tally_origin *origin = &report->samples->origin;
    data_begin_object(json, "recording");
    data_text(json, "path", report->opts->path);
    data_text(json, "command", origin->command);
    data_text(json, "host", origin->host);
    data_text(json, "architecture", origin->architecture);
    data_text(json, "kernel", origin->kernel_release);
    data_text(json, "cpu", origin->cpu_name);
    data_count_if(json, "duration_ns", report->first_time && !origin->time_in_ticks,
                  report->last_time - report->first_time);
    data_end_object(json);
}

static void write_events(const struct report *report, struct data_writer *json)
{
    data_begin_list(json, "events");
    for (size_t i = 0; i < report->samples->events.count; i++) {
        const struct tally_sampled_event *event = report->samples->events.items[i];
        struct weight weight = report_total(report, i);
        data_begin_object(json, NULL);
        data_text(json, "name", event->name);
        data_count(json, "samples", weight.samples);
        data_count_if(json, "period", weight.period, weight.period);
        data_text(json, "unit", event_counts_time(event) ? "ns" : "events");
        data_text(json, "source", tally_source_name(event->source));
        data_text(json, "quality", tally_quality_name(event->quality));
        data_flag(json, "counted", event->is_counted);
        data_end_object(json);
    }
    data_end_list(json);
}

void summary_write_json(const struct report *report, struct data_writer *json)
{
    const struct tally_samples *samples = report->samples;
    write_origin(report, json);
    data_flag(json, "partial", report->damage.code);
    if (report->damage.code) {
        data_begin_object(json, "damage");
        data_count_if(json, "offset", samples->damage_offset, samples->damage_offset);
        data_text(json, "reason", report->damage.message);
        data_end_object(json);
    } else {
        data_text(json, "damage", NULL);
    }
    data_count(json, "samples", samples->totals.samples);
    data_count(json, "lost", samples->totals.lost);
    data_count(json, "throttled", samples->totals.throttled);
    data_count(json, "skipped", samples->totals.skipped);
    data_count_if(json, "truncated", report->stacks, report->truncated);
    write_events(report, json);
    data_texts(json, "notes", report->notes.list.items, report->notes.list.count);
}
