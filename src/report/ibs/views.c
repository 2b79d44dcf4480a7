/* Chooses the parts of an IBS report, and shows them the samples. */
#include "report/ibs/views.h"

#include "base/text.h"
#include "report/ibs/parts.h"
#include "report/views/cache_lines.h"
#include "sample/ibs/attach.h"

#include <inttypes.h>
#include <string.h>

/* The tables follow, in the order of their specs. */
enum ibs_part {
    PART_EVENTS,
    PART_LINES,
    PART_SHARING,
    PART_SAMPLES,
    PART_TABLES
};

static const char *const part_names[PART_TABLES] = { "events", "lines", "sharing", "samples" };

struct ibs_view {
    struct view view;
    struct ibs_context context;
    bool is_extra;
    uint32_t parts; /* bits by enum ibs_part */

    struct ibs_event_totals events;
    struct ibs_table *tables;
    size_t table_count;
    struct cache_lines lines; /* of the IBS samples, or of any others until the first of those */
    struct sample_rows rows;

    struct sample_amounts counted;
    uint64_t samples;
    uint64_t voided;
    const char *void_reason;
    uint64_t accesses;
    uint64_t translated; /* accesses that have a physical address */
};

static bool has_part(const struct ibs_view *own, size_t part)
{
    return own->parts >> part & 1;
}

/* Contended lines need only data addresses, whatever took the samples. */
static bool shows_any_sharing(const struct ibs_view *own)
{
    return own->parts == 1U << PART_SHARING || own->is_extra;
}

static uint64_t value_of_field(const struct tally_ibs_sample *ibs, const char *name)
{
    struct tally_ibs_field field;
    return tally_ibs_field(ibs, ibs_field_index(ibs->decoder, ibs->kind, name), &field)
               ? field.value
               : 0;
}

static void note_filters(struct report *report, const struct tally_sample *sample)
{
    const char *event = report_event_name(report, sample->event);
    uint64_t threshold = value_of_field(sample->ibs, "LdLatThrsh");
    if (ibs_is_narrowed(&report->samples->ibs, sample->event))
        report_note(report,
                    "%s stands for a part of the IBS samples, and the IBS tables describe that "
                    "alone; --ibs shows all",
                    event);
    else if (threshold)
        report_note(report,
                    "%s kept only loads of at least %" PRIu64 " cycles, so the rates describe "
                    "those alone",
                    event, threshold);
    else if (value_of_field(sample->ibs, "L3MissOnly"))
        report_note(report, "%s kept only what missed L3, so the rates describe that alone", event);
}

static void first_of_kind(struct ibs_view *own, const struct tally_sample *sample)
{
    struct ibs_context *context = &own->context;
    context->decoder = sample->ibs->decoder;
    context->sampled[sample->ibs->kind] = true;
    note_filters(context->report, sample);
    if (!own->samples)
        own->lines = (struct cache_lines){ 0 };
    if (!own->samples && has_part(own, PART_SAMPLES))
        sample_rows_begin(&own->rows, context);
}

static void count_amounts(struct sample_amounts *counted, const struct sample_point *point)
{
    const struct tally_ibs_sample *ibs = point->sample->ibs;
    memset(counted->amounts, 0, sizeof counted->amounts);
    counted->point = point;
    counted->events = ibs_events_of(ibs);
    ibs_add(ibs, &counted->events, counted->amounts);
    bool timed = ibs->has & TALLY_IBS_HAS_LATENCY;
    counted->amounts[AMOUNT_SAMPLES] = 1;
    counted->amounts[AMOUNT_TIMED] = timed;
    counted->amounts[AMOUNT_CYCLES] = ibs->latency;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct ibs_view *own = (struct ibs_view *)view;
    const struct tally_ibs_sample *ibs = point->sample->ibs;
    if (!ibs) {
        if (!own->samples && shows_any_sharing(own))
            lines_add(&own->lines, report, point);
        return;
    }
    if (!own->context.sampled[ibs->kind])
        first_of_kind(own, point->sample);
    own->samples++;
    if (has_part(own, PART_SAMPLES)) {
        if (!report->opts->limit || own->samples <= report->opts->limit)
            sample_rows_add(&own->rows, report, point);
        return;
    }
    if (ibs->void_reason) {
        own->voided++;
        own->void_reason = ibs->void_reason;
        return;
    }
    own->accesses += !!(point->sample->fields & TALLY_SAMPLE_DATA_ADDRESS);
    own->translated += !!(point->sample->fields & TALLY_SAMPLE_PHYSICAL_ADDRESS);

    count_amounts(&own->counted, point);
    if (has_part(own, PART_EVENTS))
        events_add(&own->events, &own->context, &own->counted);
    for (size_t i = 0; i < own->table_count; i++)
        table_add(&own->tables[i], report, &own->counted);
    if (has_part(own, PART_LINES) || has_part(own, PART_SHARING))
        lines_add(&own->lines, report, point);
}

static void add_notes(const struct ibs_view *own, struct report *report)
{
    const struct tally_ibs_processor *cpu = tally_ibs_processor(own->context.decoder);
    if (own->samples && cpu->guessed)
        warnings_add(
            &report->notes,
            "the recording names no processor that has IBS; by its capabilities it is read "
            "as %s",
            cpu->title);
    if (own->voided)
        report_note(report, "%s of %s IBS samples count towards nothing: %s",
                    number_count(own->voided).text, number_count(own->samples).text,
                    own->void_reason);
    if (own->accesses && !own->translated &&
        report->samples->events.items[0]->source != TALLY_SOURCE_SIMULATED)
        report_note(report,
                    "no sample has a physical address, which the kernel hides from unprivileged "
                    "users; TLB figures that depend on it may be too low or missing");
}

static int refuse(const struct report *report, struct tally_error *why)
{
    for (size_t i = 0; i < report->samples->events.count; i++) {
        const struct tally_sampled_event *event = report->samples->events.items[i];
        if (event->pmu && text_starts(event->pmu, "ibs_"))
            return fail(why, TALLY_E_UNSUPPORTED,
                        "%s was recorded without its raw registers; add -R to perf record, or use "
                        "tally record",
                        event->name);
    }
    return fail(why, TALLY_E_UNSUPPORTED,
                "the recording holds no IBS samples; on an AMD processor, tally record -e ibs_op "
                "takes them, and so does perf record -R");
}

static int finish_without_ibs(struct ibs_view *own, struct report *report, struct tally_error *why)
{
    if (!own->is_extra && !(report->recorded_fields & TALLY_SAMPLE_DATA_ADDRESS))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the samples hold no data addresses; tally record --mem takes them");
    struct line_sheets sheets = { .contended = true,
                                  .only_modified = own->is_extra,
                                  .limit = ibs_row_limit(&own->context),
                                  .has_remote = !own->lines.is_modelled,
                                  .has_modified = true };
    lines_finish(&own->lines, report, sheets);
    if (!own->is_extra && !own->lines.uses.count)
        report_note(report, "no sample shows a contended line");
    return 0;
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    struct ibs_view *own = (struct ibs_view *)view;
    bool lacks_ibs =
        report->samples->totals.samples && !(report->recorded_fields & TALLY_SAMPLE_IBS);
    if (own->is_extra ? !own->samples : lacks_ibs && shows_any_sharing(own))
        return finish_without_ibs(own, report, why);
    if (lacks_ibs && !report->damage.code)
        return refuse(report, why);

    if (!own->samples && has_part(own, PART_SAMPLES))
        sample_rows_begin(&own->rows, &own->context);
    for (size_t i = 0; i < own->table_count; i++)
        table_finish(&own->tables[i], &own->context);
    if (has_part(own, PART_LINES) || has_part(own, PART_SHARING))
        lines_finish(&own->lines, report,
                     (struct line_sheets){
                         .costliest = has_part(own, PART_LINES),
                         .contended = has_part(own, PART_SHARING),
                         .limit = ibs_row_limit(&own->context),
                         .has_remote = ibs_has_event(&own->context, "IBS_OP_NB_REMOTE_ONLY"),
                         .has_modified = ibs_has_event(&own->context, "IBS_OP_NB_CACHE_OWNED"),
                     });
    if (has_part(own, PART_EVENTS))
        events_finish(&own->events, &own->context);
    add_notes(own, report);
    return 0;
}

static const char *part_name(size_t part)
{
    return part < PART_TABLES ? part_names[part] : table_specs[part - PART_TABLES].name;
}

static uint32_t all_parts(void)
{
    return ((1U << (PART_TABLES + table_spec_count)) - 1) & ~(1U << PART_SAMPLES);
}

static int choose_part(struct ibs_view *own, char *name, struct tally_error *why)
{
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    if (text_equal(name, "all")) {
        own->parts |= all_parts();
        return 0;
    }
    for (size_t part = 0; part < PART_TABLES + table_spec_count; part++) {
        if (text_equal(name, part_name(part))) {
            own->parts |= 1U << part;
            return 0;
        }
    }
    error_set(why, TALLY_E_NOT_FOUND, "there is no IBS view '%s'; there are all", name);
    for (size_t part = 0; part < PART_TABLES + table_spec_count; part++)
        error_append(why, ", %s", part_name(part));
    return TALLY_E_NOT_FOUND;
}

static int choose_parts(struct ibs_view *own, struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    int status = 0;
    for (char *rest = pool_strdup(report->pool, opts->ibs_views); rest && status == 0;)
        status = choose_part(own, text_trim(strsep(&rest, ",")), why);
    if (status < 0)
        return status;
    if (!own->parts && !own->is_extra && (opts->ibs_events.count || !is_human_format(report)))
        own->parts = 1U << PART_EVENTS;
    own->context.is_overview = !own->parts;
    own->parts = own->parts ? own->parts : all_parts();

    if (has_part(own, PART_SAMPLES) && opts->format != REPORT_CSV)
        return fail(why, TALLY_E_INVALID, "the IBS view 'samples' comes only with --format csv");
    if (opts->format == REPORT_CSV && own->parts & (own->parts - 1))
        return fail(why, TALLY_E_INVALID, "a CSV file holds one table; name one IBS view");
    return 0;
}

int ibs_views_add(struct report *report, bool as_extras, struct tally_error *why)
{
    /* The to_ keys need a branch, of which an op sample has at most one. */
    bool by_branch = report->traits & KEY_OF_BRANCH;
    struct view view = { .add = add, .finish = finish, .by_branch = by_branch };
    struct ibs_view *own = report_add_view(report, &view, sizeof *own);
    own->tables = pool_alloc(report->pool, table_spec_count, sizeof *own->tables);
    own->is_extra = as_extras;
    int status = ibs_open_any(&report->ibs_names, why);
    own->context = (struct ibs_context){ .report = report, .decoder = report->ibs_names };
    if (status == 0)
        status = choose_parts(own, report, why);
    if (status == 0)
        events_open(&own->events, &own->context);
    for (size_t i = 0; status == 0 && i < table_spec_count; i++)
        if (has_part(own, PART_TABLES + i))
            table_open(&own->tables[own->table_count++], &table_specs[i], &own->context);
    return status;
}
