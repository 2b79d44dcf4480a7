#include "translator/tools/board.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/shm.h>

static struct board *attach(long id)
{
    long address = SYS(SYS_shmat, id, 0, 0);
    if (sys_failed(address))
        return NULL;
    SYS(SYS_madvise, address, sizeof(struct board), MADV_DONTDUMP);
    return (struct board *)address;
}

struct board *board_open(const struct soft_config *config, const struct soft_sampling *sampling,
                         const char *engine_path, bool per_thread, int *error)
{
    long id = SYS(SYS_shmget, IPC_PRIVATE, sizeof(struct board), IPC_CREAT | SHM_NORESERVE | 0600);
    *error = id < 0 ? (int)-id : ENOMEM;
    if (id < 0)
        return NULL;
    struct board *board = attach(id);
    /* Linux keeps it, and lets it be attached, until its last user has gone. */
    SYS(SYS_shmctl, id, IPC_RMID, 0);
    if (!board)
        return NULL;
    SYS(SYS_getrandom, &board->nonce, sizeof board->nonce, GRND_NONBLOCK);
    board->id = (int)id;
    board->user = SYS(SYS_geteuid);
    board->per_thread = per_thread;
    board->config = *config;
    board->sampling = *sampling;
    board->ring.waits = true;
    text_put(board->engine_path, sizeof board->engine_path, engine_path);
    return board;
}

struct board *board_attach(int id, uint64_t nonce)
{
    struct shmid_ds segment = { 0 };
    if (SYS(SYS_shmctl, id, IPC_STAT, &segment) < 0 || segment.shm_segsz != sizeof(struct board))
        return NULL;
    struct board *board = attach(id);
    if (board && board->nonce != nonce) {
        SYS(SYS_shmdt, board);
        return NULL;
    }
    return board;
}

void board_close(struct board *board, bool inherited)
{
    if (!inherited)
        board->ring.waits = false;
    SYS(SYS_shmdt, board);
}

void board_fail(struct board *board, enum soft_failure failure)
{
    int none = SOFT_OK;
    atomic_compare_exchange_strong(&board->failure, &none, (int)failure);
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

/* The program can write to the board, so no number in it is trusted as an index. */
enum soft_failure board_read(struct board *board, struct soft_totals *totals)
{
    *totals = (struct soft_totals){ 0 };
    int failure = board->failure;
    for (uint32_t i = at_most(board->slots_used, MOST_SLOTS); i--;) {
        vectors_add_up(&board->vectors, board->counters[i], totals);
        failure = failure ? failure : board->slots[i].pending_failure;
    }
    if (!failure && *board->config.filter.code.symbol && !board->found_function)
        return SOFT_NO_FUNCTION;
    if (!failure && *board->config.filter.data.symbol && !board->found_variable)
        return SOFT_NO_VARIABLE;
    return (enum soft_failure)at_most((uint32_t)failure, SOFT_FAILURE_COUNT - 1);
}

/* Turns the slot's totals from before into the thread's own. */
static void count_since_claim(const struct board *board, uint32_t slot, struct soft_totals *totals)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        totals->of[i] = -totals->of[i];
    vectors_add_up(&board->vectors, board->counters[slot % MOST_SLOTS], totals);
}

bool board_thread(struct board *board, size_t index, struct soft_thread_row *row)
{
    if (index >= at_most(board->rows_used, SOFT_MOST_ROWS))
        return false;
    const struct row *own = &board->rows[index];
    for (bool open = true; open;) {
        open = own->open;
        *row = own->shown;
        if (open)
            count_since_claim(board, own->slot, &row->totals);
        open = open && !own->open;
    }
    return true;
}

static void open_row(struct board *board, uint32_t slot)
{
    uint32_t *number = &board->slots[slot].row;
    if (*number) {
        struct row *last = &board->rows[*number - 1];
        count_since_claim(board, slot, &last->shown.totals);
        last->open = false;
    }
    *number = board->rows_used < SOFT_MOST_ROWS ? ++board->rows_used : 0;
    if (*number > SOFT_MOST_ROWS)
        *number = 0;
    if (!*number)
        return;
    struct row *row = &board->rows[*number - 1];
    row->slot = slot;
    vectors_add_up(&board->vectors, board->counters[slot], &row->shown.totals);
    row->open = true;
    row->shown.pid = (int32_t)SYS(SYS_getpid);
    row->shown.tid = board->slots[slot].owner;
}

static bool take_slot(struct board *board, uint32_t slot, int from, int tid)
{
    if (!atomic_compare_exchange_strong(&board->slots[slot].owner, &from, tid))
        return false;
    for (uint32_t used = board->slots_used; used <= slot;)
        atomic_compare_exchange_strong(&board->slots_used, &used, slot + 1);
    if (board->slots[slot].pending_failure)
        board_fail(board, (enum soft_failure)board->slots[slot].pending_failure);
    if (board->per_thread)
        open_row(board, slot);
    return true;
}

static uint32_t find_slot(struct board *board, int tid)
{
    for (uint32_t slot = 0; slot < MOST_SLOTS; slot++) {
        /* Threads that were killed leave their slots taken. Look for those as the board grows. */
        if (slot == board->slots_used && slot % 64 == 63 && !board->has_pid_namespaces) {
            for (uint32_t old = 0; old < slot; old++) {
                int owner = board->slots[old].owner;
                if (owner && SYS(SYS_kill, owner, 0) == -ESRCH && take_slot(board, old, owner, tid))
                    return old;
            }
        }
        if (!board->slots[slot].owner && take_slot(board, slot, 0, tid))
            return slot;
    }
    return NO_SLOT;
}

enum soft_failure board_claim_slot(struct guest_thread *thread, uint32_t slot)
{
    struct board *board = process.board;
    if (slot == NO_SLOT)
        slot = find_slot(board, thread->tid);
    if (slot >= NO_SLOT)
        return SOFT_TOO_MANY_THREADS;
    board->slots[slot].owner = thread->tid;
    board->slots[slot].pending_failure = SOFT_OK;
    thread->slot = slot;
    board_name_thread(thread);
    /* An old size of 0 maps the same shared pages a second time. */
    long mapped = SYS(SYS_mremap, board->counters[slot], 0, COUNTER_BYTES,
                      MREMAP_MAYMOVE | MREMAP_FIXED, thread_counters(thread));
    return sys_failed(mapped) ? SOFT_NO_MEMORY : SOFT_OK;
}

void board_release_slot(struct guest_thread *thread)
{
    if (thread->slot != NO_SLOT)
        process.board->slots[thread->slot].owner = 0;
    thread->slot = NO_SLOT;
}

void board_name_thread(const struct guest_thread *thread)
{
    uint32_t row = thread->slot == NO_SLOT ? 0 : process.board->slots[thread->slot].row;
    if (row)
        SYS(SYS_prctl, PR_GET_NAME, process.board->rows[row - 1].shown.name);
}

void board_expect_failure(const struct guest_thread *thread, enum soft_failure failure)
{
    if (thread->slot != NO_SLOT)
        process.board->slots[thread->slot].pending_failure = (int)failure;
}
