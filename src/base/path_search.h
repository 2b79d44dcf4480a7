/* Finding the file that a command's name stands for. */
#ifndef TALLY_BASE_PATH_SEARCH_H
#define TALLY_BASE_PATH_SEARCH_H

#include <limits.h>

/* Searches PATH as execvp does, but without running anything, so that the caller can look at the
 * file first. Returns 0, or the errno with which execvp would fail. */
int path_search(char path[PATH_MAX], const char *name);

#endif
