/* Which views a report is made of. */
#include "report/ibs/views.h"
#include "report/stacks.h"

/* What the page shows beside its flame graph, where the samples hold it. */
static const struct {
    enum report_view kind;
    const char *keys;
    const char *title;
} extras[] = {
    { VIEW_BRANCHES, "event,dso,symbol,to_dso,to_symbol", "Branches" },
    { VIEW_MEMORY, "event,access,level", "Memory levels" },
    { VIEW_MEMORY, "event,latency", "Latency" },
    { VIEW_MEMORY, "event,data_symbol,dso,symbol", "Data" },
    { VIEW_MEMORY, "event,data_symbol,page", "Pages" },
    { VIEW_MEMORY, "event,data_symbol,cache_line", "Cache lines" },
};

static const char *usual_keys(const struct report_opts *opts, enum report_view view)
{
    if (opts->format == REPORT_PPROF)
        return "comm,pid,tid";
    if (opts->format >= REPORT_FOLDED)
        return "comm";
    switch (view) {
    case VIEW_FLAT:
        return "event,comm,dso,symbol";
    case VIEW_BRANCHES:
        return "event,dso,symbol,to_symbol";
    case VIEW_MEMORY:
        return "event,level,data_symbol,symbol";
    default:
        return "event";
    }
}

bool views_show_stacks(const struct report_opts *opts)
{
    return opts->format >= REPORT_FOLDED || opts->view == VIEW_INCLUSIVE ||
           opts->view == VIEW_CALLEES || opts->view == VIEW_CALLERS;
}

int views_choose(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    enum report_view view = opts->view;
    if (keys_position(&report->keys, "derived") != SIZE_MAX && !opts->ibs_events.count)
        return fail(why, TALLY_E_INVALID, "the key derived needs a list in --ibs-events");
    if (view == VIEW_IBS && !views_show_stacks(opts))
        return ibs_views_add(report, false, why);
    if ((keys_traits(&report->keys) | report->filters->traits) & KEY_OF_BRANCH) {
        if ((view != VIEW_FLAT && view != VIEW_BRANCHES) || views_show_stacks(opts))
            return fail(why, TALLY_E_INVALID,
                        "only a branch has a target: the keys that start with to_ go with "
                        "--branches, as a table, JSON or CSV");
        view = VIEW_BRANCHES;
    }
    if ((view == VIEW_BRANCHES || view == VIEW_MEMORY || view == VIEW_IBS) &&
        (opts->format == REPORT_FOLDED || opts->format == REPORT_PPROF))
        return fail(why, TALLY_E_INVALID,
                    "folded and pprof hold stacks; branches, memory and IBS come as a table, "
                    "JSON, CSV or HTML");

    if (opts->focus && !views_show_stacks(opts))
        return fail(why, TALLY_E_INVALID, "--focus chooses among stacks, and this view has none");

    struct key_list keys = keys_or(report, usual_keys(opts, view));
    if (!views_show_stacks(opts)) {
        flat_view_add(report, view, &keys, NULL);
        return 0;
    }
    int status = stacks_view_add(report, &keys, why);
    if (status < 0 || opts->format != REPORT_HTML)
        return status;
    for (size_t i = 0; view != VIEW_IBS && i < COUNT_OF(extras); i++) {
        keys_parse(&keys, extras[i].keys, NULL);
        flat_view_add(report, extras[i].kind, &keys, extras[i].title);
    }
    return ibs_views_add(report, view != VIEW_IBS, why);
}
