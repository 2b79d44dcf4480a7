#include "cli/roofline/print.h"

#include "output/grid.h"
#include "output/number.h"

#include <math.h>

enum {
    FEW_SAMPLES = 25, /* which leave a time uncertain by a fifth */
    LONGEST_NAME = 48,
};

struct words piece_remark(const struct code_piece *piece)
{
    struct words remark = { 0 };
    const double flops = piece->counts[WORK_FLOPS], active = piece->counts[WORK_ACTIVE_FLOPS];
    bool is_scalar = piece->own_peak == CEILING_DP_SCALAR || piece->own_peak == CEILING_SP_SCALAR;
    if (piece->own_peak_seconds > 1.1 * piece->bound_seconds && piece->seconds > 0)
        remark = words_of("%s, at %.0f%% of that peak", is_scalar ? "scalar" : "no FMA",
                          100 * piece->own_peak_seconds / piece->seconds);
    if (active < 0.95 * flops) {
        words_add(&remark, remark.length ? "; " : "");
        words_add(&remark, words_of("%.0f%% of lanes active", 100 * active / flops).text);
    }
    return remark;
}

static void add_number(struct grid *grid, enum style style, double value, const char *unit)
{
    if (value > 9999 && isfinite(value))
        grid_format(grid, STYLE_DIM, ">9,999%s", unit);
    else if (isfinite(value))
        grid_format(grid, style, "%s%s", number_real(value).text, unit);
    else
        grid_text(grid, STYLE_DIM, "-");
}

static void add_piece(struct grid *grid, const struct roofline *roofline,
                      const struct code_piece *piece)
{
    const char *unit;
    struct number time = number_duration(1e9 * piece->seconds, &unit);
    bool is_rough = piece->kind == PIECE_FUNCTION &&
                    (roofline->times_are_modelled || piece->samples < FEW_SAMPLES);
    grid_format(grid, piece->kind == PIECE_PROGRAM ? STYLE_BOLD : STYLE_PLAIN, "%s%.*s",
                piece->kind == PIECE_REGION ? "region " : "", LONGEST_NAME, piece->name);
    if (piece->seconds > 0)
        grid_format(grid, STYLE_PLAIN, "%s%s %s", is_rough ? "~" : "", time.text, unit);
    else
        grid_text(grid, STYLE_DIM, "-");
    if (roofline->ceilings.threads > 1)
        grid_format(grid, STYLE_PLAIN, "%u", piece->threads);
    else
        grid_skip(grid, 1);
    double flops = piece->counts[WORK_FLOPS];
    add_number(grid, STYLE_PLAIN, piece_gflops(piece), "");
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++)
        add_number(grid, level == piece->bound ? STYLE_BOLD : STYLE_PLAIN,
                   flops > 0 ? flops / piece->bytes[level] : NAN, "");
    grid_text(grid, STYLE_BOLD, piece_bound_name(piece));
    double percent = piece_percent_of_bound(piece);
    add_number(grid, percent >= 70 ? STYLE_GOOD : STYLE_PLAIN, percent, "%");
    grid_text(grid, STYLE_DIM, piece_remark(piece).text);
}

static int print_pieces(const struct roofline *roofline, const struct output *out,
                        struct tally_error *why)
{
    const struct grid_column columns[] = {
        { NULL, false },
        { "time", true },
        { roofline->ceilings.threads > 1 ? "threads" : NULL, true },
        { "GFLOP/s", true },
        { "FLOP/B: l1", true },
        { "l2", true },
        { "llc", true },
        { "memory", true },
        { "bound", false },
        { "reached", true },
        { NULL, false },
    };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    fputs("\nRoofline of ", out->file);
    styled_print(out, STYLE_BOLD, roofline->command);
    fputs("\n\n", out->file);
    for (size_t i = 0; i < roofline->pieces.count; i++)
        add_piece(&grid, roofline, &roofline->pieces.items[i]);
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
    int status = roofline->command ? print_pieces(roofline, out, why) : 0;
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
