/* When a file was last written. */
#ifndef TALLY_BASE_MODIFIED_H
#define TALLY_BASE_MODIFIED_H

#include <stdint.h>
#include <sys/stat.h>

/* In nanoseconds since 1970; 0 for a time that does not fit. */
static inline int64_t modified_ns(const struct stat *status)
{
    int64_t ns;
    if (__builtin_mul_overflow(status->st_mtim.tv_sec, 1000000000, &ns) ||
        __builtin_add_overflow(ns, status->st_mtim.tv_nsec, &ns))
        return 0;
    return ns;
}

#endif
