#include "report/report.h"

#include "report/formats/formats.h"
#include "report/html/html.h"
#include "report/html/sources.h"
#include "report/ibs/views.h"
#include "report/listing/listing.h"
#include "report/model/frames.h"
#include "report/views/calls.h"
#include "report/views/flat.h"
#include "report/views/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <tally/recording.h>
#include <unistd.h>

enum {
    RECORDS_BETWEEN_PROGRESS = 1024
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
    if (!array_reserve(&report->filters, opts->filter_count))
        return fail_memory(why);
    int status = opts->keys ? keys_parse(&report->keys, opts->keys, why) : 0;
    for (size_t i = 0; i < report->keys.count; i++)
        report->traits |= report->keys.keys[i]->traits;
    for (size_t i = 0; status == 0 && i < opts->filter_count; i++) {
        struct filter *filter = &report->filters.items[report->filters.count++];
        status = filter_parse(filter, report, opts->filters[i].key, opts->filters[i].patterns, why);
        report->traits |= status == 0 ? filter->key->traits : 0;
    }
    return status < 0 ? status : frames_parse(report, why);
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
    struct key_list keys;
    if (!report->opts->hides_source)
        page_sources_add(report);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        /* IBS has tables of its own for all but these. */
        if (view == VIEW_IBS && !strstr(extras[i].keys, ",line"))
            continue;
        keys_parse(&keys, extras[i].keys, NULL);
        flat_view_add(report, extras[i].kind, &keys, extras[i].title);
    }
    keys_parse(&keys, "event,dso,symbol,to_dso,to_symbol", NULL);
    calls_view_add(report, &keys, "Calls");
    return ibs_views_add(report, view != VIEW_IBS, why);
}

static int choose_views(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    enum report_view view = opts->view;
    if (keys_position(&report->keys, "derived") != SIZE_MAX && !opts->ibs_events.count)
        return fail(why, TALLY_E_INVALID, "the key derived needs a list in --ibs-events");
    if (view == VIEW_NONE)
        return 0;
    if (view == VIEW_IBS && !report_shows_stacks(opts))
        return ibs_views_add(report, false, why);
    if (view == VIEW_CALLS && (report_shows_stacks(opts) || opts->focus))
        return fail(why, TALLY_E_INVALID,
                    "--calls comes as a table, JSON or CSV, and takes filters but no --focus");
    if (view == VIEW_CALLS) {
        struct key_list keys = keys_or(report, default_keys(opts, view));
        calls_view_add(report, &keys, NULL);
        return 0;
    }
    if (report->traits & KEY_OF_BRANCH) {
        if ((view != VIEW_FLAT && view != VIEW_BRANCHES) || report_shows_stacks(opts))
            return fail(why, TALLY_E_INVALID,
                        "only a branch has a target: the keys that start with to_ go with "
                        "--branches, as a table, JSON or CSV");
        view = VIEW_BRANCHES;
    }
    if ((view == VIEW_BRANCHES || view == VIEW_MEMORY || view == VIEW_IBS) &&
        opts->format >= REPORT_FOLDED && opts->format != REPORT_HTML)
        return fail(why, TALLY_E_INVALID,
                    "folded, pprof, callgrind and script hold stacks; branches, memory and IBS "
                    "come as a table, "
                    "JSON, CSV or HTML");

    if (opts->focus && !report_shows_stacks(opts))
        return fail(why, TALLY_E_INVALID, "--focus chooses among stacks, and this view has none");

    if (opts->format >= REPORT_CALLGRIND && (opts->focus || opts->keys))
        return fail(why, TALLY_E_INVALID, "--focus and --by do not apply to callgrind and script");
    if (view == VIEW_ANNOTATION || opts->format == REPORT_CALLGRIND)
        return site_costs_add(report, true) ? 0 : fail_memory(why);
    if (opts->format == REPORT_SCRIPT) {
        script_view_add(report);
        return 0;
    }

    struct key_list keys = keys_or(report, default_keys(opts, view));
    if (!report_shows_stacks(opts)) {
        flat_view_add(report, view, &keys, NULL);
        return 0;
    }
    int status = stacks_view_add(report, &keys, why);
    return status < 0 || opts->format != REPORT_HTML ? status : add_page_views(report, view, why);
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
    status = tally_symbols_open(&report->symbols, &symbols, why);
    if (status == 0)
        frames_connect(report);
    return status;
}

int report_open(struct report **report, const struct report_opts *opts, struct tally_error *why)
{
    *report = NULL;
    struct report *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(why);
    made->opts = opts;
    made->notes.arena = &made->arena;
    int status = parse_keys(made, why);
    if (status == 0)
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
    while (report->events.count <= sample->event) {
        if (!array_push(&report->events, (struct weight){ 0 })) {
            report->arena.exhausted = true;
            return;
        }
    }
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
    for (size_t i = passes(report, &point) ? 0 : SIZE_MAX; i < report->views.count; i++) {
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
    if (report->frames && !frames_place(report, &point))
        return;
    /* In a report of branches, the filters are about those alone. */
    bool of_branches = report->views.items[0]->by_branch;
    bool passed = !of_branches && passes(report, &point);
    for (size_t i = 0; i < report->views.count; i++) {
        struct view *view = report->views.items[i];
        if (view->by_branch)
            passed |= show_branches(report, view, point) && of_branches;
        else if (passed && view->add)
            view->add(view, report, &point);
    }
    if (passed)
        count_passed(report, sample, point.weight);
}

static bool is_exhausted(const struct report *report)
{
    bool exhausted = report->arena.exhausted || symbols_exhausted(report->symbols);
    for (size_t i = 0; i < report->sheets.count; i++)
        exhausted |= report->sheets.items[i]->exhausted;
    return exhausted;
}

static int read_records(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    struct tally_samples *samples = report->samples;
    const struct tally_record *record;
    for (uint64_t count = 1; !is_exhausted(report); count++) {
        int status = tally_samples_next_record(samples, &record, &report->damage);
        if (status <= 0)
            return status == TALLY_E_NO_MEMORY ? fail_memory(why) : 0;
        if (record->kind == TALLY_RECORD_SAMPLE) {
            report->recorded_fields |= record->sample.fields;
            if (is_in_time(report, &record->sample))
                show_sample(report, &record->sample);
        } else if (record->kind == TALLY_RECORD_CALLS || record->kind == TALLY_RECORD_CONTEXT) {
            if (report_shows_stacks(opts) || opts->view == VIEW_CALLS)
                show_call_graph(report, record);
        } else {
            tally_symbols_follow(report->symbols, record, NULL);
        }
        if (count % RECORDS_BETWEEN_PROGRESS == 0 && opts->progress)
            opts->progress(opts->context, samples->totals.samples, samples->bytes_read,
                           samples->bytes_in_all);
    }
    return fail_memory(why);
}

int report_read(struct report *report, const struct output *out, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    report->out = out;
    int status = read_records(report, why);
    if (report->frames && report_is_exact(report))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "--frames needs a stack for each sample, and an exact profile has none; record "
                    "without --exact");
    frames_add_note(report);
    if (report_is_exact(report) && report->samples->totals.lost && !report->damage.code)
        error_set(&report->damage, TALLY_E_DAMAGED,
                  "some of the command's counts are missing, as tally record said at the time");
    if (status == 0 && (opts->from_ns || opts->to_ns) && report->samples->totals.samples &&
        (!(report->recorded_fields & TALLY_SAMPLE_TIME) || report->samples->origin.time_in_ticks))
        return fail(why, TALLY_E_UNSUPPORTED, "the samples have no times in seconds to choose by");
    for (size_t i = 0; status == 0 && i < report->views.count; i++)
        if (report->views.items[i]->finish)
            status = report->views.items[i]->finish(report->views.items[i], report, why);
    if (status == 0)
        summary_add_notes(report);
    return status == 0 && is_exhausted(report) ? fail_memory(why) : status;
}

int report_write(struct report *report, struct tally_error *why)
{
    static int (*const writers[])(struct report *, struct tally_error *) = {
        [REPORT_TABLE] = table_write,         [REPORT_JSON] = rows_write_json,
        [REPORT_CSV] = rows_write_csv,        [REPORT_FOLDED] = folded_write,
        [REPORT_PPROF] = pprof_write,         [REPORT_HTML] = html_write,
        [REPORT_CALLGRIND] = callgrind_write,
    };
    const struct report_opts *opts = report->opts;
    int status = opts->view == VIEW_ANNOTATION   ? listing_write(report, why)
                 : opts->format == REPORT_SCRIPT ? 0
                                                 : writers[opts->format](report, why);
    return status == 0 && is_exhausted(report) ? fail_memory(why) : status;
}

void report_close(struct report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->views.count; i++)
        if (report->views.items[i]->release)
            report->views.items[i]->release(report->views.items[i]);
    for (size_t i = 0; i < report->sheets.count; i++)
        sheet_free(report->sheets.items[i]);
    for (size_t i = 0; i < report->filters.count; i++)
        filter_free(&report->filters.items[i]);
    timeline_free(report->timeline);
    frames_free(report->frames);
    free(report->filters.items);
    free(report->views.items);
    free(report->sheets.items);
    free(report->events.items);
    free(report->notes.list.items);
    map_free(&report->key_texts);
    map_free(&report->source_files);
    tally_symbols_close(report->symbols);
    tally_samples_close(report->samples);
    arena_free(&report->arena);
    free(report);
}
