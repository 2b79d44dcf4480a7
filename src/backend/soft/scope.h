/* Sessions that count more than the thread that starts them, or another one, outside a launch. */
#ifndef TALLY_BACKEND_SOFT_SCOPE_H
#define TALLY_BACKEND_SOFT_SCOPE_H

#include "backend/backend.h"
#include "backend/soft/objects.h"

/* Set the first three fields and zero the rest. */
struct soft_scope {
    const struct soft_translator *translator;
    const struct target *target;
    const struct soft_config *config;

    uint32_t id; /* the translator's; 0 until the threads have been taken over */
    bool is_running;
    enum soft_failure failure;
    struct soft_totals settled; /* while it runs, less the scope's totals at the start */
    struct soft_objects objects;
    ARRAY(struct soft_thread_row) rows;
    ARRAY(struct soft_totals) row_offsets;
};

bool soft_needs_scope(const struct target *target);
/* Whether the soft PMU can count the target at all. */
int soft_scope_check(const struct target *target, struct tally_error *why);
/* Takes over what has to be followed from now on. The rest waits for the first start. */
int soft_scope_open(struct soft_scope *scope, struct tally_error *why);
/* Without a return slot, the calling thread joins when something else translates it. */
int soft_scope_start(struct soft_scope *scope, void *return_slot, struct tally_error *why);
void soft_scope_stop(struct soft_scope *scope);
enum soft_failure soft_scope_read(struct soft_scope *scope, struct soft_totals *totals);
/* Brings `rows` up to date for a scope of this process. False without memory. */
bool soft_scope_read_rows(struct soft_scope *scope, enum soft_failure *failure);
void soft_scope_close(struct soft_scope *scope, bool inherited);

#endif
