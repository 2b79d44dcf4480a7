#include "cli/roofline/model.h"

#include "output/marks.h"

#include <math.h>
#include <string.h>

enum {
    FEW_SAMPLES = 25, /* which leave a time uncertain by a fifth */
    LONGEST_NAME = 44,
};

static struct words figure(double value, const char *unit)
{
    return words_of("%s%s",
                    !isfinite(value) ? "-"
                    : value > 9999   ? ">9,999"
                                     : number_real(value).text,
                    isfinite(value) ? unit : "");
}

struct row_texts row_texts(const struct roofline *roofline, const struct roofline_row *row)
{
    bool is_rough =
        row->kind == ROW_FUNCTION && (roofline->times_are_modelled || row->samples < FEW_SAMPLES);
    struct row_texts texts = {
        .name = words_of("%s%s", row->kind == ROW_REGION ? "region " : "",
                         words_cut(row->name, LONGEST_NAME).text),
        .time = row->seconds > 0 ? words_of("%s%s", is_rough ? "~" : "",
                                            number_with_unit(1e9 * row->seconds, "ns").text)
                                 : words_of("-"),
        .threads = words_of("%u", row->threads),
        .gflops = figure(row->gflops, ""),
        .bound = words_of("%s", row->bound_name ? row->bound_name : "-"),
        .reached = figure(row->percent_of_bound, "%"),
    };
    const double flops = row->counts[WORK_FLOPS], active = row->counts[WORK_ACTIVE_FLOPS];
    bool is_scalar = row->own_peak == CEILING_DP_SCALAR || row->own_peak == CEILING_SP_SCALAR;
    if (row->own_peak_seconds > 1.1 * row->bound_seconds && row->seconds > 0)
        texts.remark = words_of("%s, at %.0f%% of that peak", is_scalar ? "scalar" : "no FMA",
                                100 * row->own_peak_seconds / row->seconds);
    if (active < 0.95 * flops)
        words_format(&texts.remark, "%s%.0f%% of lanes active", texts.remark.length ? "; " : "",
                     100 * active / flops);
    return texts;
}

static void add_figure(struct grid *grid, enum style style, const char *text)
{
    grid_text(grid, *text == '-' || *text == '>' ? STYLE_DIM : style, text);
}

static void add_row(struct grid *grid, const struct roofline *roofline,
                    const struct roofline_row *row)
{
    struct row_texts texts = row_texts(roofline, row);
    double flops = row->counts[WORK_FLOPS];
    grid_text(grid, row->kind == ROW_PROGRAM ? STYLE_BOLD : STYLE_PLAIN, texts.name.text);
    add_figure(grid, STYLE_PLAIN, texts.time.text);
    grid_text(grid, STYLE_PLAIN, roofline->ceilings.threads > 1 ? texts.threads.text : NULL);
    add_figure(grid, STYLE_PLAIN, texts.gflops.text);
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++)
        add_figure(grid, level == row->bound ? STYLE_BOLD : STYLE_PLAIN,
                   figure(flops > 0 ? flops / row->bytes[level] : NAN, "").text);
    add_figure(grid, STYLE_BOLD, texts.bound.text);
    add_figure(grid, row->percent_of_bound >= 70 ? STYLE_GOOD : STYLE_PLAIN, texts.reached.text);
    grid_text(grid, STYLE_DIM, texts.remark.text);
}

static int print_rows(const struct roofline *roofline, const struct output *out,
                      struct tally_error *why)
{
    static const struct grid_column columns[] = {
        { NULL, false },        { "time", true },    { "threads", true }, { "GFLOP/s", true },
        { "FLOP/B: l1", true }, { "l2", true },      { "llc", true },     { "memory", true },
        { "bound", false },     { "reached", true }, { NULL, false },
    };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    fputs("\nRoofline of ", out->file);
    styled_print(out, STYLE_BOLD, roofline->command);
    fputs("\n\n", out->file);
    for (size_t i = 0; i < roofline->rows.count; i++)
        add_row(&grid, roofline, &roofline->rows.items[i]);
    return grid_print(&grid, out, why);
}

static int print_ceilings(const struct ceilings *ceilings, const struct output *out,
                          struct tally_error *why)
{
    static const char *const titles[] = { "GB/s", "GFLOP/s, double", "GFLOP/s, single" };
    static const char *const peaks[PEAKS_PER_PRECISION] = { "scalar", "vector", "FMA" };
    struct grid grid = { .column_count = 1 + LEVEL_COUNT, .indent = 2 };
    fprintf(out->file, "\nCeilings of %u thread%s%s\n\n", ceilings->threads,
            ceilings->threads == 1 ? "" : "s",
            ceilings->was_kept ? ", from an earlier run (--remeasure renews them)" : "");
    grid_text(&grid, STYLE_DIM, *titles);
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        grid_format(&grid, STYLE_PLAIN, "%s %s", ceiling_names[level],
                    number_real(ceilings->of[level].value).text);
    for (size_t precision = 0; precision < 2; precision++) {
        grid_text(&grid, STYLE_DIM, titles[1 + precision]);
        const struct ceiling *peak = &ceilings->of[LEVEL_COUNT + precision * PEAKS_PER_PRECISION];
        for (size_t i = 0; i < PEAKS_PER_PRECISION; i++)
            grid_format(&grid, STYLE_PLAIN, "%s %s", peaks[i],
                        peak[i].value > 0 ? number_real(peak[i].value).text : "-");
        grid_format(&grid, STYLE_DIM, "%u bits", peak[2].bits ? peak[2].bits : peak[1].bits);
    }
    return grid_print(&grid, out, why);
}

int roofline_print_table(const struct roofline *roofline, const struct output *out,
                         struct tally_error *why)
{
    int status = roofline->command ? print_rows(roofline, out, why) : 0;
    if (status == 0)
        status = print_ceilings(&roofline->ceilings, out, why);
    if (status == 0 && roofline->single.threads)
        status = print_ceilings(&roofline->single, out, why);
    fputc('\n', out->file);
    if (roofline->command)
        paragraph_print(out,
                        "FLOPs and the bytes of l1 are exact; the other levels' are modelled.");
    for (size_t i = 0; i < roofline->notes.list.count; i++)
        paragraph_print(out, words_of("Note: %s.", roofline->notes.list.items[i]).text);
    return status;
}
