/* The small text files and folders of /proc and /sys. Paths are printf formats. */
#ifndef TALLY_BACKEND_KERNEL_FILES_H
#define TALLY_BACKEND_KERNEL_FILES_H

#include "base/error.h"

#include <dirent.h>

enum {
    ENTRY_NAME_SIZE = 256
};

/* As much as fits, without the last newline. 0, or a negative errno and an empty text. */
int file_text(char *text, size_t size, const char *path, ...) PRINTF_LIKE(3);
bool file_number(long long *number, const char *path, ...) PRINTF_LIKE(2);
/* The rest of the line that starts with `key` in a text of "key : value" lines, or "". */
void file_field(char *value, size_t size, const char *text, const char *key);

/* NULL on failure, with errno set. */
DIR *folder_open(const char *path, ...) PRINTF_LIKE(1);
/* The next name that does not start with a dot. Both of these accept NULL. */
const char *folder_next(DIR *folder);
void folder_close(DIR *folder);
/* Finds the entry that has this name in any letter case. */
bool folder_find(char found[ENTRY_NAME_SIZE], const char *name, const char *path, ...)
    PRINTF_LIKE(3);

/*
 * To the calls above, a file that this thread lacked the descriptor or the memory to read looks
 * absent, and so would a PMU or a process. Put these two around work that draws such conclusions:
 * the second returns `status`, or an error if there was a shortage in between. They do not nest.
 */
void files_begin(void);
int files_end(int status, struct tally_error *why);
/* Tells one such stretch from this thread's others, so that it need not read a file twice. Is 0
 * outside them. */
uint64_t files_round(void);

#endif
