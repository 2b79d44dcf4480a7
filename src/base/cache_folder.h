/* The folders below $TALLY_CACHE or ~/.cache/tally, in which tally keeps files between runs. */
#ifndef TALLY_BASE_CACHE_FOLDER_H
#define TALLY_BASE_CACHE_FOLDER_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gives a folder's absolute path. It is "", and the result false, if the cache is turned off, or
 * the folder is absent, another user's or open to others' writes. */
bool cache_folder(char *path, size_t size, const char *name, bool create);
/* The bytes that a folder may hold: `usual`, unless TALLY_CACHE_MB says otherwise. */
uint64_t cache_limit(uint64_t usual);
/* Fails if TALLY_CACHE_MB is set to something else than a number. */
int cache_check_limit(struct tally_error *why);
/* Marks a file as just used, and leaves the time of its last change alone. */
void cache_touch(const char *path);
/* Deletes the files that were used longest ago, until the rest fit. */
void cache_trim(const char *path, uint64_t limit, bool (*is_ours)(const char *name));

#endif
