/* The files of many ranks as one result. It keeps eight bytes for each rank and row. */
#ifndef TALLY_RESULTS_MERGE_H
#define TALLY_RESULTS_MERGE_H

#include "results/saved.h"
#include "results/spread.h"

enum row_kind {
    ROW_CALLS,
    ROW_EVENT,
    ROW_METRIC
};

/* Consecutive numbers: files or ranks. */
struct span {
    uint32_t first;
    uint32_t count;
};

/* One event of one region from one source. The ranks that could not count it have their own. */
struct merged_row {
    enum row_kind kind;
    struct tally_reading marks; /* all but the numbers; the quality is the worst rank's */
    bool is_split;              /* another row has the same event from another source */
    struct spread spread;       /* a metric has no total */
    ARRAY(double) values;
    ARRAY(struct span) files; /* where those come from */
};

struct merged_region {
    const char *name; /* NULL for the whole program */
    ARRAY(struct merged_row *) rows;
};

struct merged_file {
    const char *path;
    const char *host;
    uint32_t rank;
    bool has_rank;
    bool is_child;
};

struct merge_problem {
    const char *path;
    const char *reason;
};

/* Set `exclusive`, zero the rest, add each file and finish. */
struct merge {
    bool exclusive; /* take regions without those inside */

    ARRAY(struct merged_region) regions; /* the whole program comes first, and may be empty */
    ARRAY(struct merged_file) files;
    ARRAY(struct merge_problem) problems; /* the files that were left out */
    ARRAY(struct span) missing;
    ARRAY(const char *) notes;
    size_t missing_count;
    size_t rank_count; /* those with a file */
    uint32_t job_size; /* as stated; after the finish, at least one more than every rank */

    struct map file_of_rank; /* numbered from 1 */
    struct map file_of_child;
    struct interner region_names;
    struct interner row_keys;
    ARRAY(struct merged_row *) rows; /* by the number of the key */
    struct interner texts;
    size_t warning_files;
    ARRAY(struct point) points;
    struct arena arena;
};

/* A file that cannot be used becomes a problem, not an error. The path must outlive the merge. */
int merge_add_file(struct merge *merge, const char *path, struct tally_error *why);
int merge_finish(struct merge *merge, struct tally_error *why);
void merge_free(struct merge *merge);

/* Puts a row's value for each rank into merge->points, in the order of the ranks. */
void merge_list_points(struct merge *merge, const struct merged_row *row);
/* A rank's own file; failing that, a child's. */
const struct merged_file *merge_file_of(const struct merge *merge, uint32_t rank);

#endif
