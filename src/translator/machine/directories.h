/* Listing directories. Each file system has an order of its own, often with a random seed. */
#ifndef TALLY_TRANSLATOR_MACHINE_DIRECTORIES_H
#define TALLY_TRANSLATOR_MACHINE_DIRECTORIES_H

#include "translator/core/arch.h"

#include <sys/stat.h>

/* A virtual directory is a memfd with this mode, which holds its entries. */
#define VIRTUAL_DIRECTORY_MODE (S_IFREG | S_ISVTX | 0555)

static inline bool directory_is_virtual(uint32_t mode, uint64_t links)
{
    return mode == VIRTUAL_DIRECTORY_MODE && !links;
}

/* For getdents64 and lseek. */
syscall_handler *directories_handler(const struct system_call *call);

/* Writes an entry as getdents64 does, into zeroed memory, and returns its size. */
size_t directory_put_entry(void *to, const char *name, size_t length, bool is_directory);

#endif
