/* A merge in its four formats. */
#ifndef TALLY_CLI_MERGE_PRINT_H
#define TALLY_CLI_MERGE_PRINT_H

#include "output/output.h"
#include "results/merge.h"

int merge_print_table(struct merge *merge, const struct output *out, struct tally_error *why);
int merge_print_json(struct merge *merge, const struct output *out, struct tally_error *why);
int merge_print_csv(struct merge *merge, const struct output *out, struct tally_error *why);
int merge_print_html(struct merge *merge, const struct output *out, struct tally_error *why);

/* The first `most` outlying ranks. In the merge's arena; NULL without memory. */
const char *merge_outliers_text(struct merge *merge, const struct distribution *figures,
                                size_t most);

#endif
