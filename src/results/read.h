/* The one reader of saved results: the JSON of stat, of regions, of merge and of PAPI_hl_*. */
#ifndef TALLY_RESULTS_READ_H
#define TALLY_RESULTS_READ_H

#include "results/result.h"

struct path_list {
    ARRAY(const char *) paths;
    struct arena arena;
};

/* Adds a file, or all *.json of a folder. */
int path_list_add(struct path_list *list, const char *path, struct tally_error *why);
/* By name, with 2 before 10. */
void path_list_sort(struct path_list *list);
void path_list_free(struct path_list *list);

/*
 * Reads a file, without the rows of its threads. `file_count` says how many files are read
 * together, which tells whether the number in the name of PAPI's file is a rank. Messages leave the
 * file's name to the caller. Free the result whatever this returns.
 */
int result_load(struct result *result, const char *path, size_t file_count,
                struct tally_error *why);
/* Fails if writing to `output` would replace counts that cannot be made again. Accepts NULL. */
int result_protect(const char *output, struct tally_error *why);

#endif
