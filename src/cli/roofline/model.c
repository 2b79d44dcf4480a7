#include "cli/roofline/model.h"

#include "backend/soft/settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the functions' time or of their FLOPs. */
#define HOT_SHARE 0.01
#define LEAST_SAMPLES 5

static unsigned fewer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static int by_kind_and_time(const void *left, const void *right)
{
    const struct code_piece *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    double first = isnan(a->seconds) ? 0 : a->seconds, second = isnan(b->seconds) ? 0 : b->seconds;
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

unsigned roofline_choose(struct roofline *roofline, unsigned wanted)
{
    struct code_piece *pieces = roofline->pieces.items, *end = pieces + roofline->pieces.count;
    double cpu_seconds = 0, flops = 0;
    for (const struct code_piece *piece = pieces; piece < end; piece++) {
        cpu_seconds += piece->kind == PIECE_FUNCTION ? piece->cpu_seconds : 0;
        flops += piece->kind == PIECE_FUNCTION ? piece->counts[WORK_FLOPS] : 0;
    }
    unsigned most = ceilings_cpu_count(), used = 1;
    most = wanted ? wanted : roofline->most_at_once ? fewer(most, roofline->most_at_once) : most;
    roofline->pieces.count = 0;
    for (struct code_piece *piece = pieces; piece < end; piece++) {
        piece->threads = piece->threads ? fewer(piece->threads, most) : 1;
        if (piece->kind == PIECE_FUNCTION) {
            bool is_timed = piece->samples >= LEAST_SAMPLES || roofline->times_are_modelled;
            bool is_hot = (is_timed && piece->cpu_seconds > HOT_SHARE * cpu_seconds) ||
                          piece->counts[WORK_FLOPS] > HOT_SHARE * flops;
            if (!is_hot || piece->counts[WORK_CYCLES] == 0)
                continue;
            /* It has the time of its busiest thread so far. */
            piece->seconds = piece->cpu_seconds > 0
                                 ? fmax(piece->seconds, piece->cpu_seconds / piece->threads)
                                 : NAN;
        }
        if (piece->threads > used && (piece->counts[WORK_FLOPS] > HOT_SHARE * flops || flops == 0))
            used = piece->threads;
        pieces[roofline->pieces.count++] = *piece;
    }
    used = wanted ? wanted : used;
    for (size_t i = 0; i < roofline->pieces.count; i++)
        pieces[i].threads = fewer(pieces[i].threads, used);
    if (pieces)
        qsort(pieces, roofline->pieces.count, sizeof *pieces, by_kind_and_time);
    return used;
}

/* In FLOPs or bytes a second, for a piece's own threads. */
static double rate_of(const struct roofline *roofline, const struct code_piece *piece,
                      enum ceiling_kind kind)
{
    double all = roofline->ceilings.of[kind].value;
    if (piece->threads >= roofline->ceilings.threads)
        return 1e9 * all;
    double one = roofline->single.of[kind].value;
    return 1e9 * (piece->threads == 1 ? one : fmin(all, piece->threads * one));
}

/* FLOPs of other precisions go with the double ones. */
static double compute_seconds(const struct roofline *roofline, const struct code_piece *piece,
                              enum ceiling_kind of_doubles)
{
    double single = piece->counts[WORK_SP_FLOPS];
    return (piece->counts[WORK_FLOPS] - single) / rate_of(roofline, piece, of_doubles) +
           single / rate_of(roofline, piece, of_doubles + PEAKS_PER_PRECISION);
}

static void place(const struct roofline *roofline, struct code_piece *piece,
                  const double unit_sizes[LEVEL_COUNT])
{
    const double *counts = piece->counts;
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++) {
        const double *traffic = &counts[WORK_TRAFFIC + 2 * level];
        piece->bytes[level] = unit_sizes[level] * (traffic[0] + traffic[1]);
        piece->least_seconds[level] = piece->bytes[level] / rate_of(roofline, piece, level);
        if (piece->least_seconds[level] > piece->least_seconds[piece->tightest])
            piece->tightest = level;
    }
    const struct ceiling *peaks = roofline->ceilings.of;
    enum ceiling_kind top = peaks[CEILING_DP_FMA].value > 0 ? CEILING_DP_FMA : CEILING_DP_VECTOR;
    unsigned precision = 2 * counts[WORK_SP_FLOPS] > counts[WORK_FLOPS] ? PEAKS_PER_PRECISION : 0;
    double computing = compute_seconds(roofline, piece, top);
    piece->bound =
        computing > piece->least_seconds[piece->tightest] ? top + precision : piece->tightest;
    piece->bound_seconds = fmax(computing, piece->least_seconds[piece->tightest]);

    double in_vectors = counts[WORK_SP_VECTOR_FLOPS] + counts[WORK_DP_VECTOR_FLOPS];
    enum ceiling_kind own = 2 * in_vectors < counts[WORK_FLOPS] ? CEILING_DP_SCALAR
                            : 4 * counts[WORK_FUSED_INSTRUCTIONS] < counts[WORK_FP_INSTRUCTIONS]
                                ? CEILING_DP_VECTOR
                                : top;
    piece->own_peak = own + precision;
    piece->own_peak_seconds = compute_seconds(roofline, piece, own);
}

void roofline_place(struct roofline *roofline)
{
    struct soft_geometry caches[CACHE_COUNT];
    memcpy(caches, roofline->caches, sizeof caches);
    soft_geometry_complete(caches);
    const double unit_sizes[LEVEL_COUNT] = { 1, 1U << caches[CACHE_L1D].line_bits,
                                             1U << caches[CACHE_L2].line_bits,
                                             1U << caches[CACHE_LLC].line_bits };
    for (size_t i = 0; i < roofline->pieces.count; i++) {
        struct code_piece *piece = &roofline->pieces.items[i];
        place(roofline, piece, unit_sizes);
        if (piece->bound < LEVEL_COUNT && piece_percent_of_bound(piece) > 115)
            warnings_add(&roofline->notes,
                         "above 100%%, the real caches did better than the model's: they keep part "
                         "of an array that is too large for them, and memory that was never "
                         "written is all one page of zeros");
    }
    if (roofline->ceilings.is_disturbed || roofline->single.is_disturbed)
        warnings_add(&roofline->notes,
                     "the machine was busy while the ceilings were measured, so they may be off");
}

const char *piece_bound_name(const struct code_piece *piece)
{
    return !(piece->bound_seconds > 0)  ? NULL
           : piece->bound < LEVEL_COUNT ? ceiling_names[piece->bound]
                                        : "compute";
}

double piece_gflops(const struct code_piece *piece)
{
    return piece->seconds > 0 ? piece->counts[WORK_FLOPS] / piece->seconds / 1e9 : NAN;
}

double piece_percent_of_bound(const struct code_piece *piece)
{
    return piece->seconds > 0 && piece->bound_seconds > 0
               ? 100 * piece->bound_seconds / piece->seconds
               : NAN;
}
