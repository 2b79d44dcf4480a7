/* Copies open files into the cache, a piece at a time. A copy gets its name once it is whole. */
#ifndef TALLY_SYMBOL_COPIER_H
#define TALLY_SYMBOL_COPIER_H

#include "symbol/copies.h"

struct copy_job {
    int fd;
    struct tally_build_id key;
    const char *suffix;
    const char *only_source; /* its name for a note, if a report will find it nowhere else */
    bool may_grow;
    struct stat status; /* unless it may grow: from when the file was known to have that key */
    int draft;
    off_t done;
};

/* All zero but for `symbols` has nothing to do. */
struct copier {
    struct tally_symbols *symbols;
    ARRAY(struct copy_job) jobs;
    size_t current;
    uint64_t kept_bytes;
    bool has_added;
};

/* Takes the job's descriptor, which may be -1. Only the fields up to `status` need be set. */
void copier_add(struct copier *copier, struct copy_job job);
/* Returns whether there is more to copy. */
bool copier_work(struct copier *copier);
/* Drops what is not yet copied, and trims the cache. */
void copier_close(struct copier *copier);

#endif
