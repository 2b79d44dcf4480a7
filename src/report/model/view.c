#include "report/model/view.h"

#include <linux/perf_event.h>
#include <math.h>

void *report_add_view(struct report *report, const struct view *view, size_t size)
{
    struct view *own = pool_alloc(report->pool, 1, size);
    *own = *view;
    pool_push(report->pool, &report->views, own);
    return own;
}

struct sheet *report_add_sheet(struct report *report, const char *name, const char *title)
{
    struct sheet *sheet = pool_alloc(report->pool, 1, sizeof *sheet);
    *sheet = (struct sheet){ name, title, .pool = report->pool };
    pool_push(report->pool, &report->sheets, sheet);
    return sheet;
}

const char *report_title(struct report *report, const char *title, size_t limit, size_t all)
{
    if (all <= limit || report->opts->format == REPORT_HTML)
        return title;
    return pool_printf(report->pool, "%s (%s of %s)", title, number_count(limit).text,
                       number_count(all).text);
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

bool report_samples_are_stacks(const struct report *report)
{
    return (report->opts->frames || report->opts->format == REPORT_SCRIPT) &&
           report_has_call_graph(report);
}

bool report_has_callers(const struct report *report)
{
    return report_has_call_graph(report) ||
           report->fields & (TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE);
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
