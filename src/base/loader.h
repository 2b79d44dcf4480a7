/*
 * The dynamic loader, kept apart from the program's forks. A child inherits a library half loaded,
 * or the lock of dl_iterate_phdr taken, if another thread was in the loader. So a fork waits.
 */
#ifndef TALLY_BASE_LOADER_H
#define TALLY_BASE_LOADER_H

#include <link.h>

/* As dlopen. */
void *loader_open(const char *name, int flags);
/* As dl_iterate_phdr. */
int loader_walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

#endif
