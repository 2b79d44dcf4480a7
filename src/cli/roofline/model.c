#include "cli/roofline/model.h"

#include "backend/soft/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Of the functions' time or of their FLOPs. */
#define HOT_SHARE 0.01
#define LEAST_SAMPLES 5

static int by_kind_and_time(const void *left, const void *right)
{
    const struct roofline_row *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    double first = isnan(a->seconds) ? 0 : a->seconds, second = isnan(b->seconds) ? 0 : b->seconds;
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

unsigned roofline_choose(struct roofline *roofline, unsigned wanted)
{
    struct roofline_row *rows = roofline->rows.items, *end = rows + roofline->rows.count;
    double cpu_seconds = 0, flops = 0;
    for (const struct roofline_row *row = rows; row < end; row++) {
        cpu_seconds += row->kind == ROW_FUNCTION ? row->cpu_seconds : 0;
        flops += row->kind == ROW_FUNCTION ? row->counts[WORK_FLOPS] : 0;
    }
    unsigned most = ceilings_cpu_count(), used = 1;
    most = wanted ? wanted : roofline->most_at_once ? MIN(most, roofline->most_at_once) : most;
    roofline->rows.count = 0;
    for (struct roofline_row *row = rows; row < end; row++) {
        row->threads = row->threads ? MIN(row->threads, most) : 1;
        if (row->kind == ROW_FUNCTION) {
            bool is_timed = row->samples >= LEAST_SAMPLES || roofline->times_are_modelled;
            bool is_hot = (is_timed && row->cpu_seconds > HOT_SHARE * cpu_seconds) ||
                          row->counts[WORK_FLOPS] > HOT_SHARE * flops;
            if (!is_hot || row->counts[WORK_CYCLES] == 0)
                continue;
            /* It has the time of its busiest thread so far. */
            row->seconds =
                row->cpu_seconds > 0 ? fmax(row->seconds, row->cpu_seconds / row->threads) : NAN;
        }
        if (row->threads > used && (row->counts[WORK_FLOPS] > HOT_SHARE * flops || flops == 0))
            used = row->threads;
        rows[roofline->rows.count++] = *row;
    }
    used = wanted ? wanted : used;
    for (size_t i = 0; i < roofline->rows.count; i++)
        rows[i].threads = MIN(rows[i].threads, used);
    if (rows)
        qsort(rows, roofline->rows.count, sizeof *rows, by_kind_and_time);
    return used;
}

/* In FLOPs or bytes a second, for a row's own threads. */
static double rate_of(const struct roofline *roofline, const struct roofline_row *row,
                      enum ceiling_kind kind)
{
    double all = roofline->ceilings.of[kind].value;
    if (row->threads >= roofline->ceilings.threads)
        return 1e9 * all;
    double one = roofline->single.of[kind].value;
    return 1e9 * (row->threads == 1 ? one : fmin(all, row->threads * one));
}

/* FLOPs of other precisions go with the double ones. */
static double compute_seconds(const struct roofline *roofline, const struct roofline_row *row,
                              enum ceiling_kind of_doubles)
{
    double single = row->counts[WORK_SP_FLOPS];
    return (row->counts[WORK_FLOPS] - single) / rate_of(roofline, row, of_doubles) +
           single / rate_of(roofline, row, of_doubles + PEAKS_PER_PRECISION);
}

static void place(const struct roofline *roofline, struct roofline_row *row,
                  const double unit_sizes[LEVEL_COUNT])
{
    const double *counts = row->counts;
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++) {
        const double *traffic = &counts[WORK_TRAFFIC + 2 * level];
        row->bytes[level] = unit_sizes[level] * (traffic[0] + traffic[1]);
        row->least_seconds[level] = row->bytes[level] / rate_of(roofline, row, level);
        if (row->least_seconds[level] > row->least_seconds[row->tightest])
            row->tightest = level;
    }
    const struct ceiling *peaks = roofline->ceilings.of;
    enum ceiling_kind top = peaks[CEILING_DP_FMA].value > 0 ? CEILING_DP_FMA : CEILING_DP_VECTOR;
    unsigned precision = 2 * counts[WORK_SP_FLOPS] > counts[WORK_FLOPS] ? PEAKS_PER_PRECISION : 0;
    double computing = compute_seconds(roofline, row, top);
    row->bound = computing > row->least_seconds[row->tightest] ? top + precision : row->tightest;
    row->bound_seconds = fmax(computing, row->least_seconds[row->tightest]);

    if (row->bound_seconds > 0)
        row->bound_name = row->bound < LEVEL_COUNT ? ceiling_names[row->bound] : "compute";
    double seconds = row->seconds > 0 ? row->seconds : NAN;
    row->gflops = counts[WORK_FLOPS] / seconds / 1e9;
    row->percent_of_bound = row->bound_name ? 100 * row->bound_seconds / seconds : NAN;

    double in_vectors = counts[WORK_SP_VECTOR_FLOPS] + counts[WORK_DP_VECTOR_FLOPS];
    enum ceiling_kind own = 2 * in_vectors < counts[WORK_FLOPS] ? CEILING_DP_SCALAR
                            : 4 * counts[WORK_FUSED_INSTRUCTIONS] < counts[WORK_FP_INSTRUCTIONS]
                                ? CEILING_DP_VECTOR
                                : top;
    row->own_peak = own + precision;
    row->own_peak_seconds = compute_seconds(roofline, row, own);
}

void roofline_place(struct roofline *roofline)
{
    struct soft_geometry *caches = roofline->config.geometry;
    soft_geometry_complete(caches);
    const double unit_sizes[LEVEL_COUNT] = { 1, 1U << caches[CACHE_L1D].line_bits,
                                             1U << caches[CACHE_L2].line_bits,
                                             1U << caches[CACHE_LLC].line_bits };
    for (size_t i = 0; i < roofline->rows.count; i++) {
        struct roofline_row *row = &roofline->rows.items[i];
        place(roofline, row, unit_sizes);
        if (row->bound < LEVEL_COUNT && row->percent_of_bound > 115)
            warnings_add(&roofline->notes,
                         "above 100%%, the real caches did better than the model's: they keep part "
                         "of an array that is too large for them, and memory that was never "
                         "written is all one page of zeros");
    }
    if (roofline->ceilings.is_disturbed || roofline->single.is_disturbed)
        warnings_add(&roofline->notes,
                     "the machine was busy while the ceilings were measured, so they may be off");
}
