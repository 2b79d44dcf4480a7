/* The folder in which the translator keeps translations between runs. */
#ifndef TALLY_BACKEND_SOFT_SAVED_CODE_H
#define TALLY_BACKEND_SOFT_SAVED_CODE_H

#include <stddef.h>

/* Gives its absolute path, and creates it if need be; or "" if none is to be used. */
void soft_saved_code_folder(char *path, size_t size);
/* Deletes the oldest files until the folder is within its size. */
void soft_saved_code_trim(const char *path);

#endif
