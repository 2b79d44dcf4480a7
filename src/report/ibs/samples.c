#include "report/ibs/parts.h"

#include "output/csv.h"

/* A field that both kinds of sample have, such as L2Miss, takes one column. */
static void choose_columns(struct sample_rows *rows, const struct ibs_context *context)
{
    const struct tally_ibs *decoder = context->decoder;
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++) {
        const char *name;
        for (size_t i = 0; (name = ibs_field_name(decoder, kind, i)); i++) {
            struct field_column column = { name,
                                           { ibs_field_index(decoder, TALLY_IBS_FETCH, name),
                                             ibs_field_index(decoder, TALLY_IBS_OP, name) } };
            if (kind == TALLY_IBS_FETCH ||
                !ibs_field_name(decoder, TALLY_IBS_FETCH, column.index[TALLY_IBS_FETCH]))
                context->report->arena.exhausted |= !array_push(&rows->columns, column);
        }
    }
}

void sample_rows_begin(struct sample_rows *rows, const struct ibs_context *context)
{
    struct report *report = context->report;
    rows->keys = keys_or(
        report, "event,comm,pid,tid,cpu,ring,dso,symbol,address,data_symbol,access,level,source");
    choose_columns(rows, context);

    struct csv csv = { .file = report->out->file };
    csv_text(&csv, "sample");
    csv_text(&csv, report->samples->origin.time_in_ticks ? "time_ticks" : "time_ns");
    csv_text(&csv, "period");
    for (size_t i = 0; i < rows->keys.count; i++)
        csv_text(&csv, rows->keys.keys[i]->column.name);
    for (size_t i = 0; i < rows->columns.count; i++)
        csv_text(&csv, rows->columns.items[i].name);
    csv_end_row(&csv);
}

static void write_count(struct csv *csv, bool known, uint64_t count)
{
    if (known)
        csv_count(csv, count);
    else
        csv_text(csv, NULL);
}

void sample_rows_add(struct sample_rows *rows, struct report *report,
                     const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    struct csv csv = { .file = report->out->file };
    csv_text(&csv, ibs_kind_names[sample->ibs->kind]);
    write_count(&csv, sample->fields & TALLY_SAMPLE_TIME, sample->time);
    write_count(&csv, sample->fields & TALLY_SAMPLE_PERIOD, sample->period);
    for (size_t i = 0; i < rows->keys.count; i++) {
        const struct report_key *key = rows->keys.keys[i];
        uint64_t value = key_value(report, key, point);
        struct number room;
        if (key->column.type == COLUMN_COUNT)
            write_count(&csv, value != ABSENT, value);
        else
            csv_text(&csv, key_text(report, key, value, &room));
    }
    for (size_t i = 0; i < rows->columns.count; i++) {
        struct tally_ibs_field field;
        bool valid =
            tally_ibs_field(sample->ibs, rows->columns.items[i].index[sample->ibs->kind], &field) &&
            field.validity == TALLY_IBS_VALID;
        if (valid && field.form != TALLY_IBS_NUMBER)
            csv_text(&csv, ibs_value_text(field.form, field.value).text);
        else
            write_count(&csv, valid, valid ? field.value : 0);
    }
    csv_end_row(&csv);
}
