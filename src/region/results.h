/* What one process's regions came to, as plain data, and its two forms. */
#ifndef TALLY_REGION_RESULTS_H
#define TALLY_REGION_RESULTS_H

#include "base/intern.h"
#include "base/rank.h"
#include "output/marks.h"

/* An event or a metric. */
struct measure {
    struct tally_reading reading; /* with the regions inside */
    double exclusive;             /* without them; NaN if there is none */
    bool is_metric;
    uint64_t runs;    /* above 1 for a mean, as `stat -r` saves it */
    double deviation; /* among those runs */
};

/* One region in one thread, or in all. */
struct region_sheet {
    uint64_t calls;
    pid_t pid;
    pid_t tid; /* 0 for the threads that were added up to save memory */
    const char *comm;
    struct measure *measures; /* the events, then the metrics */
    size_t count;
};

struct region {
    const char *name;
    const char *parent; /* the region in which it first began, or NULL */
    struct region_sheet total;
    ARRAY(struct region_sheet) threads;
};

/* All zero is empty. Running out of memory shows in arena.exhausted. */
struct region_results {
    const char *program;
    struct rank rank;
    pid_t pid;
    bool is_child; /* of a process that reports regions itself */
    ARRAY(struct region) regions;
    ARRAY(const char *) warnings;
    const char *hint; /* how to get more, or NULL */
    struct interner names;
    struct arena arena;
};

/* Finds a region, or adds an empty one; NULL without memory. The next call may move it. */
struct region *region_results_find(struct region_results *results, const char *name);
void region_results_warn(struct region_results *results, const char *format, ...) PRINTF_LIKE(2);
void region_results_free(struct region_results *results);

/* The footnotes are left for the caller to print. */
int region_results_print_table(const struct region_results *results, const struct output *out,
                               struct footnotes *notes, struct tally_error *why);
/* A failed write shows in the stream. */
int region_results_print_json(const struct region_results *results, FILE *file,
                              struct tally_error *why);

#endif
