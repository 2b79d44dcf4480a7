/* What exists before sampling begins, which the kernel's records therefore never mention. */
#ifndef TALLY_BACKEND_KERNEL_SNAPSHOT_H
#define TALLY_BACKEND_KERNEL_SNAPSHOT_H

#include "backend/backend.h"
#include "base/arena.h"
#include "base/array.h"

#include <tally/sample.h>

/* All zero is empty. The strings lie in the arena. */
struct snapshot {
    ARRAY(struct tally_record) records;
    struct arena arena;
    struct tally_error failure; /* of reading /proc, if its code is set */
};

/* These add what they may read, and fail only when memory runs out. */
int snapshot_kernel(struct snapshot *snapshot, struct tally_error *why);
int snapshot_processes(struct snapshot *snapshot, const struct target *target, bool with_data,
                       struct tally_error *why);
void snapshot_free(struct snapshot *snapshot);

/* Describes this machine, with strings in the arena. */
void snapshot_origin(struct tally_origin *origin, struct arena *arena);

#endif
