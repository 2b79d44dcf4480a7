#include "report/report.h"

#include "base/clock.h"
#include "report/formats/formats.h"
#include "report/html/html.h"
#include "report/html/sources.h"
#include "report/ibs/views.h"
#include "report/listing/listing.h"
#include "report/model/stack.h"
#include "report/views/flat.h"
#include "report/views/site_costs.h"
#include "report/views/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <tally/recording.h>
#include <unistd.h>

enum {
    RECORDS_BETWEEN_PROGRESS = 1024,
    QUIET_NS = 400 * 1000 * 1000, /* short work shows no progress */
    REFRESH_NS = 100 * 1000 * 1000,
};

const char *report_note_at(const struct report *report, size_t index)
{
    return index < report->notes.list.count ? report->notes.list.items[index] : NULL;
}

const char *report_damage(const struct report *report)
{
    return report->damage.code ? report->damage.message : NULL;
}

static int parse_keys(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    int status = opts->keys ? keys_parse(&report->keys, opts->keys, why) : 0;
    for (size_t i = 0; i < report->keys.count; i++)
        report->traits |= report->keys.keys[i]->traits;
    for (size_t i = 0; status == 0 && i < opts->filter_count; i++) {
        struct filter *filter = pool_item(report->pool, &report->filters, i);
        status = filter_parse(filter, report, opts->filters[i].key, opts->filters[i].patterns, why);
        report->traits |= status == 0 ? filter->key->traits : 0;
    }
    return status < 0 ? status : stack_finder_open(report, why);
}

/* What the page shows beside its flame graph, where the samples hold it. */
static const struct {
    enum report_view kind;
    const char *keys;
    const char *title;
} extras[] = {
    { VIEW_FLAT, "event,dso,symbol,line", "Source lines" },
    { VIEW_BRANCHES, "event,dso,symbol,to_dso,to_symbol", "Branches" },
    { VIEW_MEMORY, "event,access,level", "Memory levels" },
    { VIEW_MEMORY, "event,latency", "Latency" },
    { VIEW_MEMORY, "event,data_symbol,dso,symbol,line", "Data" },
    { VIEW_MEMORY, "event,data_symbol,page", "Pages" },
    { VIEW_MEMORY, "event,data_symbol,cache_line", "Cache lines" },
    { VIEW_CALLS, "event,dso,symbol,to_dso,to_symbol", "Calls" },
};

static const char *default_keys(const struct report_opts *opts, enum report_view view)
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
    case VIEW_CALLS:
        return "event,dso,symbol,to_dso,to_symbol";
    case VIEW_MEMORY:
        return "event,level,data_symbol,symbol";
    default:
        return "event";
    }
}

static int add_page_views(struct report *report, enum report_view view, struct tally_error *why)
{
    if (!report->opts->hides_source)
        page_sources_add(report);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        struct key_list keys = keys_named(extras[i].keys);
        /* IBS has tables of its own for the others. */
        if (view != VIEW_IBS || keys_have(&keys, "line"))
            flat_view_add(report, extras[i].kind, &keys, extras[i].title);
    }
    return ibs_views_add(report, view != VIEW_IBS, why);
}

/* What is wrong with this combination of options, or NULL. */
static const char *conflict_in(const struct report *report)
{
    const struct report_opts *opts = report->opts;
    enum report_view view = opts->view;
    bool has_stacks = report_shows_stacks(opts);
    if (keys_have(&report->keys, "derived") && !opts->ibs_events.count)
        return "the key derived needs a list in --ibs-events";
    if (opts->is_for_diff)
        return report->traits & KEY_OF_BRANCH
                   ? "diff compares samples, and the keys that start with to_ are of branches"
                   : NULL;
    if (view == VIEW_CALLS && (has_stacks || opts->focus))
        return "--calls comes as a table, JSON or CSV, and takes filters but no --focus";
    if (report->traits & KEY_OF_BRANCH && (has_stacks || view == VIEW_MEMORY))
        return "only a branch has a target: the keys that start with to_ go with --branches, as a "
               "table, JSON or CSV";
    if ((view == VIEW_BRANCHES || view == VIEW_MEMORY || view == VIEW_IBS) && has_stacks &&
        opts->format != REPORT_HTML)
        return "folded, pprof, callgrind and script hold stacks; branches, memory and IBS come as "
               "a table, JSON, CSV or HTML";
    if (opts->focus && !has_stacks)
        return "--focus chooses among stacks, and this view has none";
    if (opts->format >= REPORT_CALLGRIND && (opts->focus || opts->keys))
        return "--focus and --by do not apply to callgrind and script";
    return NULL;
}

static int choose_views(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    enum report_view view =
        opts->view == VIEW_FLAT && report->traits & KEY_OF_BRANCH ? VIEW_BRANCHES : opts->view;
    struct key_list keys = keys_or(report, default_keys(opts, view));
    if (view == VIEW_ANNOTATION || opts->format == REPORT_CALLGRIND) {
        site_costs_add(report);
    } else if (opts->format == REPORT_SCRIPT) {
        script_view_add(report);
    } else if (report_shows_stacks(opts)) {
        int status = stacks_view_add(report, &keys, why);
        return status < 0 || opts->format != REPORT_HTML ? status
                                                         : add_page_views(report, view, why);
    } else if (view == VIEW_IBS) {
        return ibs_views_add(report, false, why);
    } else {
        flat_view_add(report, view, &keys, NULL);
    }
    return 0;
}

static int open_recording(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    struct tally_recording_opts recording = {
        .size = sizeof recording,
        .path = strcmp(opts->path, "-") == 0 ? NULL : opts->path,
        .fd = STDIN_FILENO,
    };
    int status = tally_recording_open(&report->samples, &recording, why);
    if (status < 0)
        return status;
    report->samples->needs_no_call_chains = !report_shows_stacks(opts) && !opts->frames;
    report->samples->ibs.keeps_all = opts->view == VIEW_IBS;

    bool lines = report->traits & KEY_NEEDS_LINES || opts->format == REPORT_PPROF ||
                 report->costs || opts->format == REPORT_HTML;
    bool inlined = opts->inlining == INLINING_ALWAYS ||
                   (opts->inlining == INLINING_IN_STACKS && report_shows_stacks(opts) &&
                    opts->format != REPORT_SCRIPT);
    struct tally_symbols_opts symbols = {
        .size = sizeof symbols,
        .origin = &report->samples->origin,
        .root = opts->root,
        .debug_folder = opts->debug_folder,
        .kallsyms = opts->kallsyms,
        .flags = (lines ? TALLY_SYMBOLS_LINES : 0U) | (inlined ? TALLY_SYMBOLS_INLINED : 0U) |
                 (opts->mangled ? TALLY_SYMBOLS_MANGLED : 0U),
    };
    return tally_symbols_open(&report->symbols, &symbols, why);
}

int report_open(struct report **report, const struct report_opts *opts, struct tally_error *why)
{
    *report = NULL;
    struct pool *pool = calloc(1, sizeof *pool);
    require_memory(pool);
    struct report *made = pool_alloc(pool, 1, sizeof *made);
    *made = (struct report){ opts, .pool = pool, .notes.arena = &pool->arena };
    int status = parse_keys(made, why);
    if (status == 0 && conflict_in(made))
        status = fail(why, TALLY_E_INVALID, "%s", conflict_in(made));
    if (status == 0 && !opts->is_for_diff)
        status = choose_views(made, why);
    if (status == 0)
        status = open_recording(made, why);
    if (status < 0)
        report_close(made);
    else
        *report = made;
    return status;
}

static bool is_in_time(struct report *report, const struct tally_sample *sample)
{
    if (sample->fields & TALLY_SAMPLE_TIME) {
        report->first_time = report->first_time ? report->first_time : sample->time;
        report->last_time = sample->time > report->last_time ? sample->time : report->last_time;
    }
    uint64_t since = sample->time > report->first_time ? sample->time - report->first_time : 0;
    return since >= report->opts->from_ns && (!report->opts->to_ns || since < report->opts->to_ns);
}

/* Every filter is tried, so that a note can name the one that never matches. */
static bool passes(struct report *report, const struct sample_point *point)
{
    bool passed = true;
    /* Calls are chosen by their two ends, and their shares remain those of all samples. */
    unsigned ignored =
        report->opts->view == VIEW_CALLS && !point->branch ? KEY_OF_FRAME | KEY_OF_BRANCH : 0;
    for (size_t i = 0; i < report->filters.count; i++)
        if (!(report->filters.items[i].key->traits & ignored))
            passed &= filter_passes(&report->filters.items[i], report, point);
    return passed;
}

static void count_passed(struct report *report, const struct tally_sample *sample,
                         struct weight weight)
{
    if (report->events.count <= sample->event)
        pool_item(report->pool, &report->events, sample->event);
    report->sampled_events += !report->events.items[sample->event].samples;
    weight_add(&report->events.items[sample->event], weight);
    weight_add(&report->passed, weight);
    report->fields |= sample->fields;
}

/* Returns whether any branch passed. */
static bool show_branches(struct report *report, struct view *view, struct sample_point point)
{
    bool shown = false;
    for (size_t i = 0; i < point.sample->branch_count; i++) {
        point.branch = &point.sample->branches[i];
        point.site = symbols_any_site(report->symbols, point.thread, point.branch->from);
        if (passes(report, &point)) {
            view->add(view, report, &point);
            shown = true;
        }
    }
    return shown;
}

static struct sample_point point_of(struct report *report, const struct tally_sample *sample)
{
    report->shown++;
    bool is_counted = report->samples->events.items[sample->event]->is_counted;
    struct sample_point point = { .sample = sample,
                                  .thread = symbols_thread(report->symbols, sample),
                                  .weight = { is_counted ? sample->period : 1, sample->period } };
    point.site = symbols_sample_site(report->symbols, point.thread, sample);
    return point;
}

static void show_call_graph(struct report *report, const struct tally_record *record)
{
    const struct tally_sample *sample = &record->sample;
    struct sample_point point = point_of(report, sample);
    const struct tally_branch call = { .from = sample->depth > 1 ? sample->call_chain[1] - 1 : 0,
                                       .to = sample->address };
    if (record->kind == TALLY_RECORD_CALLS) {
        struct site *callee = point.site;
        point.branch = &call;
        point.site = symbols_any_site(report->symbols, point.thread, call.from);
        if (call_is_to_own_part(report, point.site, callee))
            return;
        if (call_is_within_name(report, point.site, callee))
            point.weight = (struct weight){ 0 };
    }
    if (!passes(report, &point))
        return;
    report->pruned += sample->flags & TALLY_SAMPLE_IN_CALLEES ? sample->period : 0;
    for (size_t i = 0; i < report->views.count; i++) {
        struct view *view = report->views.items[i];
        if (point.branch && view->add_calls)
            view->add_calls(view, report, &point);
        else if (!point.branch && view->add_context)
            view->add_context(view, report, &point);
    }
}

static void show_sample(struct report *report, const struct tally_sample *sample)
{
    struct sample_point point = point_of(report, sample);
    bool is_stack = report_samples_are_stacks(report);
    if (report->opts->frames || is_stack) {
        struct sample_stack stack = report_stack(report, &point);
        if (!stack.depth)
            return;
        point.site = stack.sites[0];
    }
    /* In a report of branches, the filters are about those alone. */
    bool of_branches = report->views.items[0]->by_branch;
    bool passed = !of_branches && passes(report, &point);
    /* The page's further views are of lines and instructions, which such a stack lacks. */
    for (size_t i = 0; i < (is_stack ? 1 : report->views.count); i++) {
        struct view *view = report->views.items[i];
        if (view->by_branch)
            passed |= show_branches(report, view, point) && of_branches;
        else if (passed && view->add)
            view->add(view, report, &point);
    }
    if (passed)
        count_passed(report, sample, point.weight);
    report->pruned += passed && sample->flags & TALLY_SAMPLE_IN_CALLEES ? sample->period : 0;
}

static void show_record(struct report *report, const struct tally_record *record)
{
    bool are_stacks = report_samples_are_stacks(report);
    if (record->kind == (are_stacks ? TALLY_RECORD_CONTEXT : TALLY_RECORD_SAMPLE)) {
        report->recorded_fields |=
            record->sample.fields & ~(are_stacks ? (uint64_t)TALLY_SAMPLE_TIME : 0);
        if (is_in_time(report, &record->sample))
            show_sample(report, &record->sample);
    } else if (record->kind != TALLY_RECORD_CALLS && record->kind != TALLY_RECORD_CONTEXT) {
        tally_symbols_follow(report->symbols, record, NULL);
    } else if (!are_stacks &&
               (report_shows_stacks(report->opts) || report->opts->view == VIEW_CALLS)) {
        show_call_graph(report, record);
    }
}

static void show_progress(const struct tally_samples *samples)
{
    fprintf(stderr, "\rreading: %s samples, ", number_count(samples->totals.samples).text);
    if (samples->bytes_in_all >= samples->bytes_read && samples->bytes_in_all)
        fprintf(stderr, "%.0f%%\033[K",
                100 * (double)samples->bytes_read / (double)samples->bytes_in_all);
    else
        fprintf(stderr, "%sB\033[K", number_si((double)samples->bytes_read).text);
    fflush(stderr);
}

static void read_records(struct report *report)
{
    const struct tally_record *record;
    uint64_t first_progress = clock_now_ns() + QUIET_NS, next_progress = first_progress;
    for (uint64_t count = 1;
         tally_samples_next_record(report->samples, &record, &report->damage) > 0; count++) {
        show_record(report, record);
        require_memory(!symbols_exhausted(report->symbols));
        if (report->opts->shows_progress && count % RECORDS_BETWEEN_PROGRESS == 0 &&
            clock_now_ns() >= next_progress) {
            next_progress = clock_now_ns() + REFRESH_NS;
            show_progress(report->samples);
        }
    }
    if (next_progress != first_progress) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    require_memory(report->damage.code != TALLY_E_NO_MEMORY);
}

/* What the options ask of the recording, and it does not have; or NULL. */
static const char *what_is_missing(const struct report *report)
{
    const struct report_opts *opts = report->opts;
    bool are_stacks = report_samples_are_stacks(report);
    if (are_stacks && (opts->view == VIEW_CALLS || (report->costs && !report->stacks)))
        return "--frames chooses among an exact profile's stacks, which have neither instructions "
               "nor numbers of calls; use --symbol or --dso here";
    if ((are_stacks || (report->stacks && report_has_call_graph(report))) &&
        report->traits & KEY_IN_FUNCTION)
        return "the stacks of an exact profile have functions, and not lines or addresses; 'tally "
               "annotate' and --calls --by line,to_symbol show what each line's calls count";
    if ((opts->from_ns || opts->to_ns) && report->samples->totals.samples &&
        (!(report->recorded_fields & TALLY_SAMPLE_TIME) || report->samples->origin.time_in_ticks))
        return "the samples have no times in seconds to choose by";
    return NULL;
}

static int check_memory(const struct report *report, int status)
{
    require_memory(!report->pool->arena.exhausted && !symbols_exhausted(report->symbols));
    return status;
}

int report_read(struct report *report, const struct output *out, struct tally_error *why)
{
    report->out = out;
    read_records(report);
    if (what_is_missing(report))
        return fail(why, TALLY_E_UNSUPPORTED, "%s", what_is_missing(report));
    if (report_is_exact(report) && report->samples->totals.lost && !report->damage.code)
        error_set(&report->damage, TALLY_E_DAMAGED,
                  "some of the command's counts are missing, as tally record said at the time");
    int status = 0;
    for (size_t i = 0; status == 0 && i < report->views.count; i++)
        if (report->views.items[i]->finish)
            status = report->views.items[i]->finish(report->views.items[i], report, why);
    if (status == 0)
        summary_add_notes(report);
    return check_memory(report, status);
}

int report_write(struct report *report, struct tally_error *why)
{
    enum report_format format = report->opts->format;
    int status = 0;
    if (report->opts->view == VIEW_ANNOTATION)
        status = listing_write(report, why);
    else if (format == REPORT_TABLE)
        status = table_write(report, why);
    else if (format == REPORT_JSON || format == REPORT_CSV)
        rows_write(report);
    else if (format == REPORT_FOLDED)
        status = folded_write(report, why);
    else if (format == REPORT_PPROF)
        status = pprof_write(report, why);
    else if (format == REPORT_HTML)
        html_write(report);
    else if (format == REPORT_CALLGRIND)
        callgrind_write(report);
    return check_memory(report, status);
}

void report_close(struct report *report)
{
    if (!report)
        return;
    struct pool *pool = report->pool;
    free(report->notes.list.items);
    tally_ibs_close(report->ibs_names);
    tally_symbols_close(report->symbols);
    tally_samples_close(report->samples);
    pool_free(pool);
    free(pool);
}
