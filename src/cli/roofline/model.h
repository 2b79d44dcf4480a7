/* A program's work, piece by piece, against the ceilings. */
#ifndef TALLY_CLI_ROOFLINE_MODEL_H
#define TALLY_CLI_ROOFLINE_MODEL_H

#include "base/arena.h"
#include "base/array.h"
#include "base/words.h"
#include "cli/roofline/ceilings.h"
#include "translator/interface.h"

/* The soft PMU's events, in the order of WORK_EVENTS. */
enum work_count {
    WORK_FLOPS,
    WORK_ACTIVE_FLOPS,
    WORK_SP_FLOPS,
    WORK_SP_VECTOR_FLOPS,
    WORK_DP_VECTOR_FLOPS,
    WORK_FP_INSTRUCTIONS,
    WORK_FUSED_INSTRUCTIONS,
    WORK_CYCLES,
    /* Then for each level, what goes up and what comes down: bytes for L1, and lines beyond. */
    WORK_TRAFFIC,
    WORK_COUNTS = WORK_TRAFFIC + 2 * LEVEL_COUNT
};

#define WORK_EVENTS                                                                                \
    "flops,flops-active,flops-sp,flops-sp-vector,flops-dp-vector,fp-instructions,fp-fma,cycles,"   \
    "load-bytes,store-bytes,L1-data-misses,L1-dcache-writebacks,L2-data-misses,L2-writebacks,"     \
    "LLC-data-misses,LLC-writebacks"

enum piece_kind {
    PIECE_PROGRAM,
    PIECE_REGION,
    PIECE_FUNCTION,
    PIECE_KINDS
};

struct code_piece {
    enum piece_kind kind;
    const char *name;
    const char *dso; /* of a function */
    double counts[WORK_COUNTS];
    unsigned threads; /* that did a fair part of them */
    double seconds;   /* NaN if it was not timed */
    /* Of a function, from the native run. */
    uint64_t samples;
    double cpu_seconds;

    /* From roofline_place. */
    double bytes[LEVEL_COUNT];
    double least_seconds[LEVEL_COUNT]; /* that each level needs for them */
    enum ceiling_kind tightest;        /* among the levels */
    enum ceiling_kind bound;           /* that level, or the highest peak of its precision */
    double bound_seconds;
    enum ceiling_kind own_peak; /* of the instructions that do most of its FLOPs */
    double own_peak_seconds;
};

struct roofline {
    const char *command;  /* NULL for the ceilings alone */
    const char *settings; /* of the soft PMU, and the caches that they name */
    struct soft_geometry caches[CACHE_COUNT];
    int exit_status;
    bool times_are_modelled;  /* those of functions, where the kernel gives no samples */
    unsigned most_at_once;    /* of the native run's threads; 0 if that is not known */
    struct ceilings ceilings; /* of as many threads as the program uses */
    struct ceilings single;   /* of one thread, if a piece uses fewer; otherwise all zero */
    ARRAY(struct code_piece) pieces;
    struct warnings notes;
    struct arena arena;
};

/* Keeps the hot functions, and settles each piece's threads and seconds. Returns how many threads
 * the ceilings are needed for: `wanted`, unless that is 0. */
unsigned roofline_choose(struct roofline *roofline, unsigned wanted);
/* Finds each piece's bound, once the ceilings are known. */
void roofline_place(struct roofline *roofline);

/* "compute", or a level; NULL for a piece that did nothing. */
const char *piece_bound_name(const struct code_piece *piece);
/* These are NaN where they mean nothing. */
double piece_gflops(const struct code_piece *piece);
double piece_percent_of_bound(const struct code_piece *piece);

#endif
