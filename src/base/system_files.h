/*
 * The small text files and folders of /proc and /sys. A path is given as a printf format.
 *
 * A call returns 1 if it found what it looked for, and 0 if that is absent or closed to this user.
 * It fails only when descriptors or memory have run out. Hand such a failure on: taken for absence,
 * it would make a PMU or a process vanish.
 */
#ifndef TALLY_BASE_SYSTEM_FILES_H
#define TALLY_BASE_SYSTEM_FILES_H

#include "base/error.h"

#include <dirent.h>

enum {
    SYSFILE_NAME_SIZE = 256
};

/* As much as fits, without the last newline. The text is empty unless the result is 1. */
int sysfile_text(struct tally_error *why, char *text, size_t size, const char *format, ...)
    PRINTF_LIKE(4);
/* Leaves *number alone unless the result is 1. */
int sysfile_number(struct tally_error *why, long long *number, const char *format, ...)
    PRINTF_LIKE(3);
/* The rest of the line that starts with `key` in a text of "key : value" lines, or "". */
void sysfile_field(char *value, size_t size, const char *text, const char *key);
/* The decimal or 0x number that it starts with, or 0. */
long long sysfile_field_number(const char *text, const char *key);

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum stat_field {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_START_TIME = 22,
};

/* 0 if the text lacks it. */
uint64_t sysfile_stat_field(const char *text, enum stat_field wanted);

/* *folder is NULL unless the result is 1, and errno then says why. */
int sysdir_open(struct tally_error *why, DIR **folder, const char *format, ...) PRINTF_LIKE(3);
/* The next name that does not start with a dot. Both of these accept NULL. */
const char *sysdir_next(DIR *folder);
void sysdir_close(DIR *folder);
/* Finds the entry that has this name in any letter case. */
int sysdir_find(struct tally_error *why, char found[SYSFILE_NAME_SIZE], const char *name,
                const char *format, ...) PRINTF_LIKE(4);

/* Gives a descriptor for reading, or -1 and errno. Every call above opens its file with this, which
 * is a weak symbol, so that a test can supply a /proc and /sys of its own. */
int sysfile_open(const char *path);

#endif
