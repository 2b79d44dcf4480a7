#include "cli/roofline/model.h"

#include "output/data_writer.h"

#include <math.h>

static void write_ceilings(struct data_writer *data, const struct ceilings *ceilings)
{
    for (enum ceiling_kind i = 0; ceilings->threads && i < CEILING_COUNT; i++) {
        if (!(ceilings->of[i].value > 0))
            continue;
        data_begin_object(data, NULL);
        data_text(data, "name", ceiling_names[i]);
        data_real(data, "value", ceilings->of[i].value);
        data_text(data, "unit", ceiling_unit(i));
        data_count(data, "bits", ceilings->of[i].bits);
        data_count(data, "threads", ceilings->threads);
        data_end_object(data);
    }
}

#define ROW_HEADER                                                                                 \
    "kind,name,dso,threads,flops,flops_active,seconds,samples,gflops,bytes_l1,bytes_l2,bytes_llc," \
    "bytes_memory,intensity_l1,intensity_l2,intensity_llc,intensity_memory,bound,bound_gflops,"    \
    "percent_of_bound,peak,peak_gflops"

static void write_row(struct data_writer *data, const char *key, const struct roofline_row *row)
{
    static const char *const kinds[ROW_KINDS] = { "program", "region", "function" };
    double flops = row->counts[WORK_FLOPS];
    data_begin_object(data, key);
    if (data->csv)
        data_text(data, "kind", kinds[row->kind]);
    data_text(data, row->kind == ROW_FUNCTION ? "symbol" : "name", row->name);
    data_text(data, "dso", row->dso);
    data_count(data, "threads", row->threads);
    data_real(data, "flops", flops);
    data_real(data, "flops_active", row->counts[WORK_ACTIVE_FLOPS]);
    data_real(data, "seconds", row->seconds);
    data_count_if(data, "samples", row->kind == ROW_FUNCTION, row->samples);
    data_real(data, "gflops", row->gflops);
    for (int is_ratio = 0; is_ratio < 2; is_ratio++) {
        data_begin_object(data, is_ratio ? "intensity" : "bytes");
        for (size_t level = 0; level < LEVEL_COUNT; level++) {
            double bytes = row->bytes[level];
            data_real(data, ceiling_names[level],
                      !is_ratio   ? bytes
                      : bytes > 0 ? flops / bytes
                                  : NAN);
        }
        data_end_object(data);
    }
    data_text(data, "bound", row->bound_name);
    data_real(data, "bound_gflops", flops > 0 ? flops / row->bound_seconds / 1e9 : NAN);
    data_real(data, "percent_of_bound", row->percent_of_bound);
    data_text(data, "peak", flops > 0 ? ceiling_names[row->own_peak] : NULL);
    data_real(data, "peak_gflops", flops > 0 ? flops / row->own_peak_seconds / 1e9 : NAN);
    data_end_object(data);
}

static void write_rows(struct data_writer *data, const struct roofline *roofline,
                       enum row_kind kind, const char *key)
{
    for (size_t i = 0; i < roofline->rows.count; i++)
        if (roofline->rows.items[i].kind == kind)
            write_row(data, key, &roofline->rows.items[i]);
}

static void write_json(struct data_writer *data, const struct roofline *roofline)
{
    data_begin_document(data);
    data_text(data, "command", roofline->command);
    data_count_if(data, "exit_status", roofline->command, (uint64_t)roofline->exit_status);
    data_count(data, "threads", roofline->ceilings.threads);
    data_begin_list(data, "ceilings");
    write_ceilings(data, &roofline->ceilings);
    data_end_list(data);
    data_begin_list(data, "single_thread_ceilings");
    write_ceilings(data, &roofline->single);
    data_end_list(data);
    data_begin_object(data, "quality");
    data_text(data, "flops", "exact");
    data_text(data, "bytes", "modelled");
    data_text(data, "function_seconds", roofline->times_are_modelled ? "modelled" : "sampled");
    data_end_object(data);
    write_rows(data, roofline, ROW_PROGRAM, "program");
    for (enum row_kind kind = ROW_REGION; kind < ROW_KINDS; kind++) {
        data_begin_list(data, kind == ROW_REGION ? "regions" : "functions");
        write_rows(data, roofline, kind, NULL);
        data_end_list(data);
    }
    data_texts(data, "notes", roofline->notes.list.items, roofline->notes.list.count);
    data_end_object(data);
}

void roofline_print_data(const struct roofline *roofline, const struct output *out, bool as_csv)
{
    struct data_writer data = { out->file, .csv = as_csv };
    if (!as_csv) {
        write_json(&data, roofline);
        return;
    }
    data_begin_rows(&data, roofline->command ? ROW_HEADER : "name,value,unit,bits,threads");
    for (size_t i = 0; i < roofline->rows.count; i++)
        write_row(&data, NULL, &roofline->rows.items[i]);
    if (!roofline->command)
        write_ceilings(&data, &roofline->ceilings);
    data_end_object(&data);
}
