/* A program's work against the ceilings. A row is the whole program, a region or a function. */
#ifndef TALLY_CLI_ROOFLINE_MODEL_H
#define TALLY_CLI_ROOFLINE_MODEL_H

#include "base/words.h"
#include "cli/roofline/ceilings.h"
#include "output/output.h"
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

enum row_kind {
    ROW_PROGRAM,
    ROW_REGION,
    ROW_FUNCTION,
    ROW_KINDS
};

struct roofline_row {
    enum row_kind kind;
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
    const char *bound_name;            /* "compute" or the level; NULL if the row did nothing */
    double bound_seconds;
    double gflops, percent_of_bound; /* NaN if they are not known */
    enum ceiling_kind own_peak;      /* of the instructions that do most of its FLOPs */
    double own_peak_seconds;
};

struct roofline {
    const char *command;       /* NULL for the ceilings alone */
    const char *settings;      /* of the soft PMU */
    struct soft_config config; /* the same, parsed */
    int exit_status;
    bool times_are_modelled;  /* those of functions, where the kernel gives no samples */
    unsigned most_at_once;    /* of the native run's threads; 0 if that is not known */
    struct ceilings ceilings; /* of as many threads as the program uses */
    struct ceilings single;   /* of one thread, if a row uses fewer; otherwise all zero */
    ARRAY(struct roofline_row) rows;
    struct warnings notes;
    struct arena arena;
};

/* runs.c. Adds the program, its regions and all its functions, and sets the exit status. */
int roofline_run(struct roofline *roofline, char *const *command, struct tally_error *why);

/* model.c. Keeps the hot functions, and settles each row's threads and seconds. Returns how many
 * threads the ceilings are needed for: `wanted`, unless that is 0. */
unsigned roofline_choose(struct roofline *roofline, unsigned wanted);
/* Finds each row's bound, once the ceilings are known. */
void roofline_place(struct roofline *roofline);

/* print_table.c: a row in words, for the table and the chart. What is not known is "-". */
struct row_texts {
    struct words name, time, threads, gflops, bound, reached;
    struct words remark; /* what else holds it back; or "" */
};
struct row_texts row_texts(const struct roofline *roofline, const struct roofline_row *row);
int roofline_print_table(const struct roofline *roofline, const struct output *out,
                         struct tally_error *why);
/* print_data.c */
void roofline_print_data(const struct roofline *roofline, const struct output *out, bool as_csv);
/* chart.c: SVG, alone or in a page. */
void roofline_print_chart(const struct roofline *roofline, const struct output *out, bool as_page);

#endif
