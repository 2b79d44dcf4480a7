/* The JSON of `tally stat` and of regions, read back. */
#ifndef TALLY_RESULTS_SAVED_H
#define TALLY_RESULTS_SAVED_H

#include "region/results.h"

/* All zero is empty. Its strings lie in results.arena. */
struct saved {
    struct region_results results;
    struct region_sheet whole; /* stat's counts of the whole program */
    int exit_status;           /* of stat's command */
};

struct path_list {
    ARRAY(const char *) paths;
    struct arena arena;
};

/* Messages leave the file's name to the caller. Free the result whatever these return. */
int saved_load(struct saved *saved, const char *path, struct tally_error *why);
/* This one also keeps each region's threads. */
int saved_parse(struct saved *saved, const char *text, size_t size, struct tally_error *why);
/* Fails if the file that is about to be written holds such a result. Accepts NULL. */
int saved_protect(const char *output, struct tally_error *why);
void saved_free(struct saved *saved);

/* Adds a file, or all *.json of a folder. */
int path_list_add(struct path_list *list, const char *path, struct tally_error *why);
/* By name, with 2 before 10. */
void path_list_sort(struct path_list *list);
void path_list_free(struct path_list *list);

#endif
