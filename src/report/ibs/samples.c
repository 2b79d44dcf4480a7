#include "report/ibs/parts.h"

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
                pool_push(context->report->pool, &rows->columns, column);
        }
    }
}

void sample_rows_begin(struct sample_rows *rows, const struct ibs_context *context)
{
    struct report *report = context->report;
    rows->keys = keys_or(
        report, "event,comm,pid,tid,cpu,ring,dso,symbol,address,data_symbol,access,level,source");
    choose_columns(rows, context);

    struct data_writer csv = { .file = report->out->file, .csv = true };
    data_begin_object(&csv, NULL);
    data_text(&csv, NULL, "sample");
    data_text(&csv, NULL, report->samples->origin.time_in_ticks ? "time_ticks" : "time_ns");
    data_text(&csv, NULL, "period");
    for (size_t i = 0; i < rows->keys.count; i++)
        data_text(&csv, NULL, rows->keys.keys[i]->column.name);
    for (size_t i = 0; i < rows->columns.count; i++)
        data_text(&csv, NULL, rows->columns.items[i].name);
    data_end_object(&csv);
}

void sample_rows_add(struct sample_rows *rows, struct report *report,
                     const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    struct data_writer csv = { .file = report->out->file, .csv = true };
    data_begin_object(&csv, NULL);
    data_text(&csv, NULL, ibs_kind_names[sample->ibs->kind]);
    data_count_if(&csv, NULL, sample->fields & TALLY_SAMPLE_TIME, sample->time);
    data_count_if(&csv, NULL, sample->fields & TALLY_SAMPLE_PERIOD, sample->period);
    for (size_t i = 0; i < rows->keys.count; i++) {
        const struct report_key *key = rows->keys.keys[i];
        uint64_t value = key_value(report, key, point);
        struct number room;
        if (key->column.type == COLUMN_COUNT)
            data_count_if(&csv, NULL, value != ABSENT, value);
        else
            data_text(&csv, NULL, key_text(report, key, value, &room));
    }
    for (size_t i = 0; i < rows->columns.count; i++) {
        struct tally_ibs_field field;
        bool valid =
            tally_ibs_field(sample->ibs, rows->columns.items[i].index[sample->ibs->kind], &field) &&
            field.validity == TALLY_IBS_VALID;
        if (valid && field.form != TALLY_IBS_NUMBER)
            data_text(&csv, NULL, ibs_value_text(field.form, field.value).text);
        else
            data_count_if(&csv, NULL, valid, valid ? field.value : 0);
    }
    data_end_object(&csv);
}
