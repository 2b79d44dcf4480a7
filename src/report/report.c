#include "report/filter.h"
#include "report/view.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <tally/recording.h>
#include <unistd.h>

enum {
    RECORDS_BETWEEN_PROGRESS = 1024
};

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

void report_note(struct report *report, const char *format, ...)
{
    char note[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(note, sizeof note, format, args);
    va_end(args);
    const char *copy = arena_strdup(&report->arena, note);
    report->arena.exhausted |= !copy || !array_push(&report->notes, copy);
}

const char *report_note_at(const struct report *report, size_t index)
{
    return index < report->notes.count ? report->notes.items[index] : NULL;
}

const char *report_damage(const struct report *report)
{
    return report->damage.code ? report->damage.message : NULL;
}

const char *report_event_name(const struct report *report, uint64_t event)
{
    return report->samples->events.items[event]->name;
}

struct whole report_whole(struct report *report, uint64_t event)
{
    bool mixed = event == ABSENT && report->sampled_events > 1;
    report->has_mixed_events |= mixed;
    struct weight weight = event == ABSENT ? report->passed : report->events.items[event];
    return (struct whole){ weight, weight.period && !mixed };
}

static int parse_choices(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    struct filters *filters = report->filters = arena_alloc(&report->arena, 1, sizeof *filters);
    if (!filters || !array_reserve(&filters->all, opts->filter_count))
        return fail_memory(why);
    int status = opts->keys ? keys_parse(&report->keys, opts->keys, why) : 0;
    for (size_t i = 0; status == 0 && i < opts->filter_count; i++) {
        struct filter *filter = &filters->all.items[filters->all.count++];
        status = filter_parse(filter, report, opts->filters[i].key, opts->filters[i].patterns, why);
        filters->traits |= status == 0 ? filter->key->traits : 0;
    }
    return status;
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
    report->samples->needs_no_call_chains = !views_show_stacks(opts);
    report->samples->ibs.keeps_all = opts->view == VIEW_IBS;

    bool lines = (keys_traits(&report->keys) | report->filters->traits) & KEY_NEEDS_LINES ||
                 opts->format == REPORT_PPROF;
    bool inlined = opts->inlining == INLINING_ALWAYS ||
                   (opts->inlining == INLINING_IN_STACKS && views_show_stacks(opts));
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
    struct report *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(why);
    made->opts = opts;
    int status = parse_choices(made, why);
    if (status == 0)
        status = views_choose(made, why);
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

/* Every filter is asked, so that the one that never matches can be named. */
static bool passes(struct report *report, const struct hit *hit)
{
    bool passed = true;
    for (size_t i = 0; i < report->filters->all.count; i++)
        passed &= filter_passes(&report->filters->all.items[i], report, hit);
    return passed;
}

static void count_passed(struct report *report, const struct tally_sample *sample)
{
    while (report->events.count <= sample->event) {
        if (!array_push(&report->events, (struct weight){ 0 })) {
            report->arena.exhausted = true;
            return;
        }
    }
    struct weight weight = { 1, sample->period };
    report->sampled_events += !report->events.items[sample->event].samples;
    weight_add(&report->events.items[sample->event], weight);
    weight_add(&report->passed, weight);
    report->fields |= sample->fields;
}

/* Returns whether any branch passed. */
static bool show_branches(struct report *report, struct view *view, struct hit hit)
{
    bool shown = false;
    for (size_t i = 0; i < hit.sample->branch_count; i++) {
        hit.branch = &hit.sample->branches[i];
        hit.site = symbols_any_site(report->symbols, hit.thread, hit.branch->from);
        if (passes(report, &hit)) {
            view->add(view, report, &hit);
            shown = true;
        }
    }
    return shown;
}

static void show_sample(struct report *report, const struct tally_sample *sample)
{
    struct hit hit = { .sample = sample, .thread = symbols_thread(report->symbols, sample) };
    hit.site = symbols_sample_site(report->symbols, hit.thread, sample);
    /* In a report of branches, the filters are about those alone. */
    bool of_branches = report->views.items[0]->by_branch;
    bool passed = !of_branches && passes(report, &hit);
    for (size_t i = 0; i < report->views.count; i++) {
        struct view *view = report->views.items[i];
        if (view->by_branch)
            passed |= show_branches(report, view, hit) && of_branches;
        else if (passed)
            view->add(view, report, &hit);
    }
    if (passed)
        count_passed(report, sample);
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
        int status = samples_next(samples, &record, &report->damage);
        if (status <= 0)
            return status == TALLY_E_NO_MEMORY ? fail_memory(why) : 0;
        if (record->kind == TALLY_RECORD_SAMPLE) {
            report->recorded_fields |= record->sample.fields;
            if (is_in_time(report, &record->sample))
                show_sample(report, &record->sample);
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
    if (status == 0 && (opts->from_ns || opts->to_ns) && report->samples->totals.samples &&
        (!(report->recorded_fields & TALLY_SAMPLE_TIME) || report->samples->origin.time_in_ticks))
        return fail(why, TALLY_E_UNSUPPORTED, "the samples have no times in seconds to choose by");
    for (size_t i = 0; status == 0 && i < report->views.count; i++) {
        struct view *view = report->views.items[i];
        status = view->finish ? view->finish(view, report, why) : 0;
    }
    if (status == 0)
        summary_add_notes(report);
    return status == 0 && is_exhausted(report) ? fail_memory(why) : status;
}

int report_write(struct report *report, struct tally_error *why)
{
    static int (*const writers[])(struct report *, struct tally_error *) = {
        [REPORT_TABLE] = table_write,  [REPORT_JSON] = rows_write_json,
        [REPORT_CSV] = rows_write_csv, [REPORT_FOLDED] = folded_write,
        [REPORT_PPROF] = pprof_write,  [REPORT_HTML] = html_write,
    };
    int status = writers[report->opts->format](report, why);
    return status == 0 && is_exhausted(report) ? fail_memory(why) : status;
}

void report_close(struct report *report)
{
    if (!report)
        return;
    for (size_t i = 0; i < report->views.count; i++)
        report->views.items[i]->release(report->views.items[i]);
    for (size_t i = 0; i < report->sheets.count; i++)
        sheet_free(report->sheets.items[i]);
    for (size_t i = 0; report->filters && i < report->filters->all.count; i++)
        filter_free(&report->filters->all.items[i]);
    if (report->filters)
        free(report->filters->all.items);
    free(report->views.items);
    free(report->sheets.items);
    free(report->events.items);
    free(report->notes.items);
    map_free(&report->key_texts);
    tally_symbols_close(report->symbols);
    samples_close(report->samples);
    arena_free(&report->arena);
    free(report);
}
