/* The files in which the kernel describes the virtual machine. */
#ifndef TALLY_TRANSLATOR_MACHINE_DESCRIPTION_H
#define TALLY_TRANSLATOR_MACHINE_DESCRIPTION_H

#define VIRTUAL_KERNEL "6.1.0"

struct virtual_file {
    const char *path;
    const char *text;
};

/* All end with NULL. The files of a directory follow each other. */
#pragma GCC visibility push(hidden)
extern const struct virtual_file virtual_files[];
/* Where nothing exists but those. */
extern const char *const virtual_folders[];
/* What is real, and yet says nothing about the host or the moment. */
extern const char *const neutral_files[];
#pragma GCC visibility pop

#endif
