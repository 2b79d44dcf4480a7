/* A merge in its four formats. */
#ifndef TALLY_CLI_MERGE_PRINT_H
#define TALLY_CLI_MERGE_PRINT_H

#include "output/output.h"
#include "results/merge.h"

int merge_print_table(struct merge *merge, const struct output *out, struct tally_error *why);
void merge_print_json(struct merge *merge, const struct output *out);
void merge_print_csv(struct merge *merge, const struct output *out);
void merge_print_html(struct merge *merge, const struct output *out);

/* The first `most` outlying ranks. */
struct words outliers_text(const struct distribution *figures, size_t most);

#endif
