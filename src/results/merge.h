/* The results of many ranks as one. It keeps eight bytes for each rank and measure. */
#ifndef TALLY_RESULTS_MERGE_H
#define TALLY_RESULTS_MERGE_H

#include "base/words.h"
#include "results/distribution.h"
#include "results/result.h"

/* Consecutive numbers of files or of ranks. */
struct number_span {
    uint32_t first;
    uint32_t count;
};

/* What each file gave for one measure. */
struct rank_values {
    ARRAY(double) values;
    ARRAY(struct number_span) files; /* where those come from */
    bool is_split;                   /* other ranks counted the same event in another way */
};

struct merged_file {
    const char *path;
    const char *host;
    uint32_t rank;
    bool has_rank;
    bool is_child;
};

struct unused_file {
    const char *path;
    const char *reason;
};

/* Set result.is_exclusive to leave out the regions inside each, zero the rest, add each file and
 * finish. Paths must outlive the merge. */
struct merge {
    /* Events are totals over the ranks, and metrics are means. An event has one measure for each
     * way in which it was counted, or not counted. The warnings are notes about the job. */
    struct result result;
    ARRAY(struct merged_file) files;
    ARRAY(struct unused_file) left_out;
    ARRAY(struct number_span) missing;
    size_t missing_count;
    size_t rank_count; /* those with a file */
    uint32_t job_size; /* as stated; after the finish, at least one more than every rank */

    struct map file_of_rank; /* numbered from 1 */
    struct map file_of_child;
    size_t warning_files;
    ARRAY(struct rank_value) points;
    struct arena arena;
};

/* Fails with TALLY_E_CONFLICT, and adds nothing, if the part does not belong with those before. */
int merge_add(struct merge *merge, const char *path, const struct result *part,
              struct tally_error *why);
/* Records a file that could not be used. */
void merge_leave_out(struct merge *merge, const char *path, const char *reason);
int merge_finish(struct merge *merge, struct tally_error *why);
void merge_free(struct merge *merge);

/* Puts a measure's value for each rank into merge->points, in the order of the ranks. */
void merge_list_points(struct merge *merge, const struct measure *measure);
/* A metric has no total. This overwrites merge->points. */
struct distribution merge_distribution(struct merge *merge, const struct measure *measure);
/* A rank's own file; failing that, a child's. */
const struct merged_file *merge_file_of(const struct merge *merge, uint32_t rank);
/* "2, 5-9", cut short if it is long. */
struct words merge_missing_text(const struct merge *merge);

#endif
