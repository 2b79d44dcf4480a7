/*
 * The copies that keep a recording's names after its files have changed or gone. They lie in the
 * cache's folder "build-ids", each named by a key and a suffix:
 *
 *   KEY, KEY.debug, KEY.dwp   a program or library, its debug file and its split debug information.
 *                             The key is the build id, or else the stamp of the mapping
 *   KEY.kallsyms              the kernel's symbols, by its build id
 *   KEY.map, KEY.dump         a process's perf map and jitdump, by the recording's id and the pid
 *   KEY.draftID               a copy that the recording with that id has yet to complete
 */
#ifndef TALLY_SYMBOL_COPIES_H
#define TALLY_SYMBOL_COPIES_H

#include "symbol/symbols.h"

#include <limits.h>
#include <sys/stat.h>

#define COPIES_FOLDER "build-ids"

struct file_path {
    char text[PATH_MAX]; /* "" for none */
};

/* "" if it does not fit. */
struct file_path path_of(const char *format, ...) PRINTF_LIKE(1);
/* A descriptor, or -1 for anything but a regular file. Paths come from recordings and from folders
 * that anyone can write to, and merely opening a device or a pipe can have effects. */
int open_regular(const char *path, struct stat *status);

/* Differs between two versions of a file, even if the second has the inode, the size and the
 * modification time of the first. The top bit tells it from the generation of an inode, whose place
 * it takes in a recording. */
uint64_t file_stamp(const struct stat *status);
/* For a file that was deleted or overwritten before the recorder saw it. No file has this stamp. */
#define STAMP_OF_LOST_FILE (UINT64_C(1) << 62)

/* Its size is 0 if there is no such key. */
struct tally_build_id copy_key_of_file(const struct tally_build_id *id, uint64_t stamp);
struct tally_build_id copy_key_of_process(const struct tally_symbols *symbols, int32_t pid);
/* Where the copy is or would be. */
struct file_path copy_path(const struct tally_symbols *symbols, struct tally_build_id key,
                           const char *suffix);
/* The same if it exists, and then marks it as used. */
struct file_path copy_find(const struct tally_symbols *symbols, struct tally_build_id key,
                           const char *suffix);
bool is_name_of_copy(const char *name);

/* "~/.debug/.build-id/xx/yyyy/NAME", where perf keeps its own. */
struct file_path perf_copy_path(const struct tally_symbols *symbols,
                                const struct tally_build_id *id, const char *name);

/* A running process's id in its own PID namespace, or 0 if there is no such process. */
int32_t process_inner_pid(int32_t pid);

#endif
