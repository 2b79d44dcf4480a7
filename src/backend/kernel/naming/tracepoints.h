/* Tracepoints, as tracefs lists them. */
#ifndef TALLY_BACKEND_KERNEL_TRACEPOINTS_H
#define TALLY_BACKEND_KERNEL_TRACEPOINTS_H

#include "catalog/listing.h"

struct tracefs {
    char root[48];
    int private_mount; /* or -1 */
};

int tracefs_open(struct tracefs *tracefs, struct tally_error *why);
void tracefs_close(const struct tracefs *tracefs);

struct tracepoint {
    uint64_t id;
    bool fires_in_user_mode; /* system calls and uprobes; all others fire in the kernel */
};

/* TALLY_E_NOT_FOUND means that tracefs could be read and lacks it. */
int tracepoint_find(struct tracepoint *tracepoint, const char *system, const char *name,
                    struct tally_error *why);
/* Lists none where tracefs cannot be read. */
int tracepoints_list(struct listing *listing, struct tally_error *why);

#endif
