#include "translator/tools/command.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/shm.h>

static struct soft_command *attach(long id)
{
    long address = SYS(SYS_shmat, id, 0, 0);
    if (sys_failed(address))
        return NULL;
    SYS(SYS_madvise, address, sizeof(struct soft_command), MADV_DONTDUMP);
    return (struct soft_command *)address;
}

struct soft_command *command_open(const struct soft_config *config,
                                  const struct soft_sampling *sampling, const char *translator_path,
                                  bool per_thread, int *error)
{
    long id =
        SYS(SYS_shmget, IPC_PRIVATE, sizeof(struct soft_command), IPC_CREAT | SHM_NORESERVE | 0600);
    *error = id < 0 ? (int)-id : ENOMEM;
    if (id < 0)
        return NULL;
    struct soft_command *command = attach(id);
    /* Linux keeps it, and lets it be attached, until its last user has gone. */
    SYS(SYS_shmctl, id, IPC_RMID, 0);
    if (!command)
        return NULL;
    SYS(SYS_getrandom, &command->nonce, sizeof command->nonce, GRND_NONBLOCK);
    command->id = (int)id;
    command->user = SYS(SYS_geteuid);
    command->per_thread = per_thread;
    command->config = *config;
    command->sampling = *sampling;
    command->ring.waits = true;
    text_put(command->translator_path, sizeof command->translator_path, translator_path);
    return command;
}

struct soft_command *command_attach(int id, uint64_t nonce)
{
    struct shmid_ds segment = { 0 };
    if (SYS(SYS_shmctl, id, IPC_STAT, &segment) < 0 ||
        segment.shm_segsz != sizeof(struct soft_command))
        return NULL;
    struct soft_command *command = attach(id);
    if (command && command->nonce != nonce) {
        SYS(SYS_shmdt, command);
        return NULL;
    }
    return command;
}

void command_close(struct soft_command *command, bool inherited)
{
    if (!inherited)
        command->ring.waits = false;
    SYS(SYS_shmdt, command);
}

void command_fail(struct soft_command *command, enum soft_failure failure)
{
    int none = SOFT_OK;
    atomic_compare_exchange_strong(&command->failure, &none, (int)failure);
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

/* The program can write to the command, so no number in it is trusted as an index. */
enum soft_failure command_read(struct soft_command *command, struct soft_totals *totals)
{
    *totals = (struct soft_totals){ 0 };
    int failure = command->failure;
    for (uint32_t i = at_most(command->slots_used, MOST_SLOTS); i--;) {
        vectors_add_up(&command->vectors, command->counters[i], totals);
        failure = failure ? failure : command->slots[i].pending_failure;
    }
    if (!failure && *command->config.filter.code.symbol && !command->found_function)
        return SOFT_NO_FUNCTION;
    if (!failure && *command->config.filter.data.symbol && !command->found_variable)
        return SOFT_NO_VARIABLE;
    return (enum soft_failure)at_most((uint32_t)failure, SOFT_FAILURE_COUNT - 1);
}

/* Turns the slot's totals from before into the thread's own. */
static void count_since_claim(const struct soft_command *command, uint32_t slot,
                              struct soft_totals *totals)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        totals->of[i] = -totals->of[i];
    vectors_add_up(&command->vectors, command->counters[slot % MOST_SLOTS], totals);
}

bool command_thread(struct soft_command *command, size_t index, struct soft_thread_row *row)
{
    if (index >= at_most(command->rows_used, SOFT_MOST_ROWS))
        return false;
    const struct row *own = &command->rows[index];
    for (bool open = true; open;) {
        open = own->open;
        *row = own->shown;
        if (open)
            count_since_claim(command, own->slot, &row->totals);
        open = open && !own->open;
    }
    return true;
}

static void open_row(struct soft_command *command, uint32_t slot)
{
    uint32_t *number = &command->slots[slot].row;
    if (*number) {
        struct row *last = &command->rows[*number - 1];
        count_since_claim(command, slot, &last->shown.totals);
        last->open = false;
    }
    *number = command->rows_used < SOFT_MOST_ROWS ? ++command->rows_used : 0;
    if (*number > SOFT_MOST_ROWS)
        *number = 0;
    if (!*number)
        return;
    struct row *row = &command->rows[*number - 1];
    row->slot = slot;
    vectors_add_up(&command->vectors, command->counters[slot], &row->shown.totals);
    row->open = true;
    row->shown.pid = (int32_t)SYS(SYS_getpid);
    row->shown.tid = command->slots[slot].owner;
}

static bool take_slot(struct soft_command *command, uint32_t slot, int from, int tid)
{
    if (!atomic_compare_exchange_strong(&command->slots[slot].owner, &from, tid))
        return false;
    for (uint32_t used = command->slots_used; used <= slot;)
        atomic_compare_exchange_strong(&command->slots_used, &used, slot + 1);
    if (command->slots[slot].pending_failure)
        command_fail(command, (enum soft_failure)command->slots[slot].pending_failure);
    if (command->per_thread)
        open_row(command, slot);
    return true;
}

static uint32_t find_slot(struct soft_command *command, int tid)
{
    for (uint32_t slot = 0; slot < MOST_SLOTS; slot++) {
        /* Threads that were killed leave their slots taken. Look for those as the command grows. */
        if (slot == command->slots_used && slot % 64 == 63 && !command->has_pid_namespaces) {
            for (uint32_t old = 0; old < slot; old++) {
                int owner = command->slots[old].owner;
                if (owner && SYS(SYS_kill, owner, 0) == -ESRCH &&
                    take_slot(command, old, owner, tid))
                    return old;
            }
        }
        if (!command->slots[slot].owner && take_slot(command, slot, 0, tid))
            return slot;
    }
    return NO_SLOT;
}

enum soft_failure command_claim_slot(struct guest_thread *thread, uint32_t slot)
{
    struct soft_command *command = process.command;
    if (slot == NO_SLOT)
        slot = find_slot(command, thread->tid);
    if (slot >= NO_SLOT)
        return SOFT_TOO_MANY_THREADS;
    command->slots[slot].owner = thread->tid;
    command->slots[slot].pending_failure = SOFT_OK;
    thread->slot = slot;
    command_name_thread(thread);
    /* An old size of 0 maps the same shared pages a second time. */
    long mapped = SYS(SYS_mremap, command->counters[slot], 0, COUNTER_BYTES,
                      MREMAP_MAYMOVE | MREMAP_FIXED, thread_counters(thread));
    return sys_failed(mapped) ? SOFT_NO_MEMORY : SOFT_OK;
}

void command_release_slot(struct guest_thread *thread)
{
    if (thread->slot != NO_SLOT)
        process.command->slots[thread->slot].owner = 0;
    thread->slot = NO_SLOT;
}

void command_name_thread(const struct guest_thread *thread)
{
    uint32_t row = thread->slot == NO_SLOT ? 0 : process.command->slots[thread->slot].row;
    if (row)
        SYS(SYS_prctl, PR_GET_NAME, process.command->rows[row - 1].shown.name);
}

void command_expect_failure(const struct guest_thread *thread, enum soft_failure failure)
{
    if (thread->slot != NO_SLOT)
        process.command->slots[thread->slot].pending_failure = (int)failure;
}

void command_note_matches(bool function, bool variable)
{
    if (function)
        process.command->found_function = true;
    if (variable)
        process.command->found_variable = true;
}
