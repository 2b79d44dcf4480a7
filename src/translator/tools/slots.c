/*
 * Giving each thread of a command counters in the shared memory. A process keeps the slot of a
 * thread that has ended for its next one. There is no lock between processes, since any may be
 * killed.
 */
#include "translator/tools/scopes.h"

static void free_slot(struct soft_command *command, uint32_t slot)
{
    command->shared->groups[slot / SLOTS_IN_GROUP].taken &= ~((uint64_t)1 << slot % SLOTS_IN_GROUP);
}

/* Processes that were killed leave their slots taken. The sweeps are ever further apart. */
static void sweep(struct soft_command *command)
{
    uint32_t alive = 0;
    for (uint32_t slot = 0; slot < command->shared->slots_used && slot < MOST_SLOTS; slot++) {
        atomic_int *place = &command_slot(command, slot)->owner;
        int owner = *place;
        if (owner > 0 && owner != process.pid && SYS(SYS_kill, owner, 0) == -ESRCH &&
            atomic_compare_exchange_strong(place, &owner, 0))
            free_slot(command, slot);
        else
            alive++;
    }
    command->shared->next_sweep = 2 * alive;
}

static uint32_t take_free_slot(struct soft_command *command)
{
    struct command_shared *shared = command->shared;
    for (uint32_t group = 0; group < command->most_slots / SLOTS_IN_GROUP; group++) {
        for (uint64_t taken; (taken = shared->groups[group].taken) != UINT64_MAX;) {
            uint64_t lowest = ~taken & (taken + 1);
            if (atomic_compare_exchange_strong(&shared->groups[group].taken, &taken,
                                               taken | lowest))
                return group * SLOTS_IN_GROUP + (uint32_t)__builtin_ctzll(lowest);
        }
    }
    return NO_SLOT;
}

static uint32_t find_slot(struct soft_command *command)
{
    struct command_shared *shared = command->shared;
    uint32_t slot = take_free_slot(command);
    if (slot >= SLOTS_IN_GROUP && slot >= shared->next_sweep && !shared->has_pid_namespaces)
        sweep(command);
    for (uint32_t used; slot != NO_SLOT && (used = shared->slots_used) <= slot;)
        atomic_compare_exchange_strong(&shared->slots_used, &used, slot + 1);
    return slot;
}

static bool map_counters(struct soft_command *command, uint32_t slot, uint64_t *place)
{
    size_t skipped = (size_t)slot % SLOTS_IN_WINDOW * COUNTER_BYTES;
    size_t size = vectors_counter_bytes(process.vectors);
    uint8_t *window = command_map_window(command, slot / SLOTS_IN_WINDOW, skipped + size);
    if (!window)
        return false;
    if (skipped)
        SYS(SYS_munmap, window, skipped);
    return !sys_failed(
        SYS(SYS_mremap, window + skipped, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place));
}

static struct command_row *row_of(const struct soft_command *command, uint32_t slot)
{
    uint32_t number = command->rows ? command_slot(command, slot)->row : 0;
    return number && number <= SOFT_MOST_ROWS ? &command->rows[number - 1] : NULL;
}

static void open_row(struct soft_command *command, const struct guest_thread *thread, int pid)
{
    struct command_shared *shared = command->shared;
    struct command_row *row = row_of(command, thread->slot);
    if (row) {
        command_count_since(command, thread_counters(thread), &row->shown.totals);
        row->open = false;
    }
    command_slot(command, thread->slot)->row =
        shared->rows_used < SOFT_MOST_ROWS ? ++shared->rows_used : 0;
    row = row_of(command, thread->slot);
    if (!row)
        return;
    row->slot = thread->slot;
    vectors_add_up(&shared->vectors, thread_counters(thread), &row->shown.totals);
    row->open = true;
    row->shown.pid = pid;
    row->shown.tid = thread->tid;
}

enum soft_failure command_claim_slot(struct guest_thread *thread, uint32_t inherited)
{
    struct soft_command *command = process.job;
    if (thread->slot == NO_SLOT) {
        uint32_t slot = inherited != NO_SLOT ? inherited : find_slot(command);
        if (slot == NO_SLOT)
            return SOFT_TOO_MANY_THREADS;
        if (!map_counters(command, slot, thread_counters(thread)))
            return SOFT_NO_MEMORY;
        thread->slot = slot;
    }
    struct counter_slot *slot = command_slot(command, thread->slot);
    int pid = thread->is_vfork_child ? thread->tid : process.pid;
    slot->owner = pid;
    if (inherited == NO_SLOT && slot_failure(slot))
        command_fail(command, slot_failure(slot));
    scopes_add_thread(thread, inherited != NO_SLOT);
    thread->has_slot = true;
    if (inherited == NO_SLOT && command->per_thread)
        open_row(command, thread, pid);
    command_name_thread(thread);
    return SOFT_OK;
}

void command_release_slot(struct guest_thread *thread)
{
    if (thread->slot == NO_SLOT)
        return;
    scopes_remove_thread(thread, SOFT_OK);
    command_slot(process.job, thread->slot)->owner = 0;
    free_slot(process.job, thread->slot);
    thread->slot = NO_SLOT;
}

void command_name_thread(const struct guest_thread *thread)
{
    struct command_row *row = thread->slot == NO_SLOT ? NULL : row_of(process.job, thread->slot);
    if (row)
        memcpy(row->shown.name, thread->name, sizeof row->shown.name);
}

void command_expect_failure(const struct guest_thread *thread, enum soft_failure failure)
{
    if (thread->slot == NO_SLOT)
        return;
    if (member_at(thread->slot))
        member_at(thread->slot)->is_in_exec =
            failure == SOFT_OUT_OF_REACH || failure == PENDING_LAUNCH;
    command_slot(process.job, thread->slot)->pending_failure = (int)failure;
}

void command_void_slot(struct soft_command *command, uint32_t slot, enum soft_failure failure)
{
    if (slot >= MOST_MEMBERS)
        return;
    command_slot(command, slot)->pending_failure = (int)failure;
    command->shared->scopes.members[slot].is_in_exec = false;
}
