#include "report/model/view.h"

#include <linux/perf_event.h>
#include <math.h>

void *report_add_view(struct report *report, const struct view *view, size_t size)
{
    struct view *own = arena_alloc(&report->arena, 1, size);
    if (!own || !array_push(&report->views, own)) {
        report->arena.exhausted = true;
        return NULL;
    }
    *own = *view;
    return own;
}

struct sheet *report_add_sheet(struct report *report, const char *name, const char *title)
{
    struct sheet *sheet = arena_alloc(&report->arena, 1, sizeof *sheet);
    if (!sheet || !array_push(&report->sheets, sheet)) {
        report->arena.exhausted = true;
        return NULL;
    }
    *sheet = (struct sheet){ .name = name, .title = title };
    return sheet;
}

const char *report_event_name(const struct report *report, uint64_t event)
{
    return report->samples->events.items[event]->name;
}

bool report_is_counted(const struct report *report, uint64_t event)
{
    const struct perf_event_attr *attr = report->samples->events.items[event]->attr;
    struct weight total = report_total(report, event);
    return report_is_exact(report) ||
           (attr && !attr->freq && attr->sample_period == 1 && total.samples &&
            total.period == total.samples && !report->samples->totals.lost);
}

bool report_is_exact(const struct report *report)
{
    return report->samples->events.count && report->samples->events.items[0]->is_counted;
}

bool report_has_call_graph(const struct report *report)
{
    return report->samples->events.count && report->samples->events.items[0]->has_call_graph;
}

struct weight report_total(const struct report *report, uint64_t event)
{
    if (event == ABSENT)
        return report->passed;
    return event < report->events.count ? report->events.items[event] : (struct weight){ 0 };
}

uint64_t report_amount(const struct report *report, uint64_t event, struct weight weight)
{
    bool mixed = event == ABSENT && report->sampled_events > 1;
    return report_total(report, event).period && !mixed ? weight.period : weight.samples;
}

double report_share(const struct report *report, uint64_t event, struct weight weight)
{
    uint64_t whole = report_amount(report, event, report_total(report, event));
    return whole ? 100 * (double)report_amount(report, event, weight) / (double)whole : NAN;
}
