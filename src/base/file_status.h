/* What a struct stat says. */
#ifndef TALLY_BASE_FILE_STATUS_H
#define TALLY_BASE_FILE_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* When it was last written, in nanoseconds since 1970; 0 for a time that does not fit. */
static inline int64_t modified_ns(const struct stat *status)
{
    int64_t ns;
    if (__builtin_mul_overflow(status->st_mtim.tv_sec, 1000000000, &ns) ||
        __builtin_add_overflow(ns, status->st_mtim.tv_nsec, &ns))
        return 0;
    return ns;
}

#endif
