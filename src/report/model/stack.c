#include "report/model/stack.h"

#include "base/text.h"
#include "symbol/binary.h"

#include <string.h>

enum site_verdict {
    DROPPED = 1,
    KEPT
};

int stack_finder_open(struct report *report, struct tally_error *why)
{
    report->stack_finder = pool_alloc(report->pool, 1, sizeof *report->stack_finder);
    const char *text = report->opts->frames;
    if (!text)
        return 0;
    const char *key = text_starts(text, "dso=")    ? "dso"
                      : text_starts(text, "file=") ? "file"
                                                   : NULL;
    struct filter *filter = &report->stack_finder->frames;
    int status = filter_parse(filter, report, key ? key : "symbol",
                              key ? text + strlen(key) + 1 : text, why);
    report->traits |= status == 0 ? filter->key->traits & KEY_NEEDS_LINES : 0;
    return status;
}

/* Also takes the inlined functions that do not match out of a site that is kept. */
static bool keeps_site(struct report *report, struct site *site)
{
    struct stack_finder *finder = report->stack_finder;
    uint64_t verdict = map_get(&finder->verdicts, site->number);
    if (verdict)
        return verdict == KEPT;
    symbols_expand(report->symbols, site);
    struct site_frame *kept = pool_alloc(report->pool, site->frame_count, sizeof *kept);
    size_t count = 0;
    for (size_t i = report_has_call_graph(report) ? site->frame_count - 1 : 0;
         i < site->frame_count; i++)
        if (filter_passes(&finder->frames, report,
                          &(struct sample_point){ .site = site, .frame = &site->frames[i] }))
            kept[count++] = site->frames[i];
    if (count) {
        site->frames = kept;
        site->frame_count = count;
    }
    pool_put(report->pool, &finder->verdicts, site->number, count ? KEPT : DROPPED);
    return count;
}

struct sample_stack report_stack(struct report *report, const struct sample_point *point)
{
    struct stack_finder *finder = report->stack_finder;
    struct tally_symbols *symbols = report->symbols;
    if (finder->sample == report->shown)
        return finder->stack;
    finder->sample = report->shown;
    enum unwind_end end = symbols_stack(symbols, point->thread, point->sample);
    struct site **sites = symbols->stack.items;
    size_t depth = symbols->stack.count;
    bool is_exact = report_has_call_graph(report);
    if (is_exact || finder->frames.key) {
        depth = 0;
        for (size_t i = 0; i < symbols->stack.count; i++) {
            bool is_part = is_exact && i + 1 < symbols->stack.count &&
                           call_is_to_own_part(report, sites[i + 1], sites[i]);
            bool is_gap = sites[i] == &symbols->truncated.site;
            if (!is_part &&
                (!finder->frames.key || (is_gap ? depth : keeps_site(report, sites[i]))))
                sites[depth++] = sites[i];
        }
    }
    return finder->stack = (struct sample_stack){ sites, depth, end };
}

bool call_is_within_name(struct report *report, struct site *from, struct site *to)
{
    const struct symbol_name *name = symbols_function(report->symbols, to);
    return name && from->binary == to->binary && symbols_function(report->symbols, from) == name;
}

bool call_is_to_own_part(struct report *report, struct site *from, struct site *to)
{
    if (!call_is_within_name(report, from, to))
        return false;
    const struct symbol *part = binary_symbol(report->symbols, to->binary, to->offset);
    return part && part != binary_symbol(report->symbols, from->binary, from->offset) &&
           (strstr(part->name, ".cold") || strstr(part->name, ".part."));
}
