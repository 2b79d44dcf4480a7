#include "report/model/frames.h"

#include "base/text.h"

#include <string.h>

enum site_verdict {
    DROPPED = 1,
    KEPT
};

struct frame_filter {
    struct filter filter;
    struct map verdicts; /* by the site's number */
};

int frames_parse(struct report *report, struct tally_error *why)
{
    const char *text = report->opts->frames;
    if (!text)
        return 0;
    if (!(report->frames = arena_alloc(&report->arena, 1, sizeof *report->frames)))
        return fail_memory(why);
    const char *key = text_starts(text, "dso=")    ? "dso"
                      : text_starts(text, "file=") ? "file"
                                                   : NULL;
    struct filter *filter = &report->frames->filter;
    int status = filter_parse(filter, report, key ? key : "symbol",
                              key ? text + strlen(key) + 1 : text, why);
    report->traits |= status == 0 ? filter->key->traits & KEY_NEEDS_LINES : 0;
    return status;
}

/* Also takes the inlined functions that do not match out of a site that is kept. */
static bool judge(struct report *report, struct site *site)
{
    symbols_expand(report->symbols, site);
    struct site_frame *kept = arena_alloc(&report->arena, site->frame_count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; kept && i < site->frame_count; i++)
        if (filter_passes(&report->frames->filter, report,
                          &(struct sample_point){ .site = site, .frame = &site->frames[i] }))
            kept[count++] = site->frames[i];
    if (count) {
        site->frames = kept;
        site->frame_count = count;
    }
    return count;
}

static bool keeps_site(void *context, struct site *site)
{
    struct report *report = context;
    uint64_t verdict = map_get(&report->frames->verdicts, site->number);
    if (!verdict) {
        verdict = judge(report, site) ? KEPT : DROPPED;
        report->arena.exhausted |= !map_put(&report->frames->verdicts, site->number, verdict);
    }
    return verdict == KEPT;
}

void frames_connect(struct report *report)
{
    report->symbols->keeps_site = report->frames ? keeps_site : NULL;
    report->symbols->keeps_site_context = report;
}

bool frames_place(struct report *report, struct sample_point *point)
{
    symbols_stack(report->symbols, point->thread, point->sample);
    if (report->symbols->stack.count)
        point->site = report->symbols->stack.items[0];
    return report->symbols->stack.count;
}

void frames_add_note(struct report *report)
{
    if (report->frames && !report->frames->filter.has_matched)
        warnings_add(&report->notes, "no frame matches '%s'", report->opts->frames);
}

void frames_free(struct frame_filter *frames)
{
    if (!frames)
        return;
    filter_free(&frames->filter);
    map_free(&frames->verdicts);
}
