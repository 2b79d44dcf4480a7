/* The folders and files that TALLY_PATH leads to. */
#ifndef TALLY_CATALOG_USER_FILES_H
#define TALLY_CATALOG_USER_FILES_H

#include "base/array.h"
#include "base/error.h"

/* A result other than 0 ends the walk, and is returned. */
typedef int path_user(void *context, const char *path, struct tally_error *why);

int search_path_each(path_user *use, void *context, struct tally_error *why);
/* The files that have the ending, in the order of their names. If `folder` is a file, just that. */
int folder_each_file(const char *folder, const char *ending, path_user *use, void *context,
                     struct tally_error *why);

/* A terminated text, in a buffer that can serve one file after another. Free bytes.items. */
struct file_text {
    ARRAY(char) bytes;
};

int file_text_read(struct file_text *text, const char *path, size_t most_bytes,
                   struct tally_error *why);
/* Drops a byte-order mark, and makes every line end a newline. */
int file_text_clean(char *text, size_t size, const char *file, struct tally_error *why);

#endif
