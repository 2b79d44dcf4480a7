#include "region/ledger.h"

#include <stdlib.h>
#include <string.h>

enum frame_part {
    FRAME_BEGIN,  /* the counters when the call began */
    FRAME_BEFORE, /* its account's inclusive sums then, so that recursion counts nothing twice */
    FRAME_INNER,  /* what the calls inside it have counted */
    FRAME_PARTS
};

struct ledger *ledger_create(size_t width)
{
    struct ledger *ledger = malloc(sizeof *ledger);
    if (!ledger)
        return NULL;
    /* Recursive, since a signal handler may call exit while its thread holds the lock. */
    *ledger = (struct ledger){ .width = width, .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
    ledger->now = arena_alloc(&ledger->arena, width, sizeof *ledger->now);
    if (ledger->now)
        return ledger;
    free(ledger);
    return NULL;
}

void ledger_destroy(struct ledger *ledger)
{
    free(ledger->open.items);
    free(ledger->frames.items);
    free(ledger->accounts.items);
    interner_free(&ledger->names);
    arena_free(&ledger->arena);
    free(ledger);
}

static struct account *add_account(struct ledger *ledger, const char *name, const char *parent)
{
    pthread_mutex_lock(&ledger->lock);
    size_t size = sizeof(struct account) + 2 * ledger->width * sizeof(struct count);
    struct account *account = arena_alloc(&ledger->arena, 1, size);
    size_t number = ledger->accounts.count;
    const char *parent_copy = arena_strdup(&ledger->arena, parent);
    if (account && (parent_copy || !parent) && array_reserve(&ledger->accounts, number + 1) &&
        intern(&ledger->names, name, strlen(name)) == number) {
        account->name = ledger->names.keys.items[number].bytes;
        account->parent = parent_copy;
        ledger->accounts.items[number] = account;
        atomic_signal_fence(memory_order_release); /* a handler that exits sees it whole, or not */
        ledger->accounts.count++;
    } else {
        account = NULL;
    }
    pthread_mutex_unlock(&ledger->lock);
    return account;
}

static struct account *find_account(struct ledger *ledger, const char *name, const char *parent)
{
    size_t number = intern_find(&ledger->names, name, strlen(name));
    if (number != INTERN_FAILED)
        return ledger->accounts.items[number];
    return ledger->accounts.count < LEDGER_MOST_NAMES ? add_account(ledger, name, parent) : NULL;
}

static void count_open_call(struct account *account, int change)
{
    /* One writer, so no atomic addition is needed. */
    unsigned open = atomic_load_explicit(&account->open_calls, memory_order_relaxed);
    atomic_store_explicit(&account->open_calls, open + (unsigned)change, memory_order_relaxed);
}

static bool make_room(struct ledger *ledger, size_t depth)
{
    size_t wanted = depth * FRAME_PARTS * ledger->width + 1;
    return (depth <= ledger->open.capacity && wanted <= ledger->frames.capacity) ||
           (array_reserve(&ledger->open, depth) && array_reserve(&ledger->frames, wanted));
}

int ledger_begin(struct ledger *ledger, const char *name, struct count **start)
{
    size_t depth = ledger->open.count;
    if (depth == LEDGER_DEEPEST)
        return TALLY_E_LIMIT;
    struct account **recent = &ledger->recent[(uintptr_t)name % LEDGER_RECENT];
    if (!*recent || strcmp((*recent)->name, name) != 0)
        *recent = find_account(ledger, name, depth ? ledger->open.items[depth - 1]->name : NULL);
    struct account *account = *recent;
    if (!account)
        return ledger->accounts.count < LEDGER_MOST_NAMES ? TALLY_E_NO_MEMORY : TALLY_E_LIMIT;
    if (!make_room(ledger, depth + 1))
        return TALLY_E_NO_MEMORY;
    ledger->open.items[ledger->open.count++] = account;
    count_open_call(account, 1);

    size_t width = ledger->width;
    struct count *frame = &ledger->frames.items[depth * FRAME_PARTS * width];
    /* Writing the whole frame also keeps its first page fault out of the region. */
    for (size_t i = 0; i < width; i++) {
        frame[FRAME_BEGIN * width + i] = frame[FRAME_INNER * width + i] = (struct count){ 0 };
        frame[FRAME_BEFORE * width + i] = account->sums[i];
    }
    *start = &frame[FRAME_BEGIN * width];
    return 0;
}

/* A failure is copied, since the meter's own text goes with the thread. */
static void keep_failure(struct ledger *ledger, struct count *sum, const char *failure)
{
    if (failure && !sum->failure) {
        const char *copy = arena_strdup(&ledger->arena, failure);
        sum->failure = copy ? copy : "out of memory";
    }
}

void ledger_end(struct ledger *ledger)
{
    size_t width = ledger->width;
    size_t depth = --ledger->open.count;
    struct account *account = ledger->open.items[depth];
    struct count *frame = &ledger->frames.items[depth * FRAME_PARTS * width];
    struct count *outer = depth ? frame - (FRAME_PARTS - FRAME_INNER) * width : NULL;

    pthread_mutex_lock(&ledger->lock);
    for (size_t i = 0; i < width; i++) {
        const struct count *begin = &frame[FRAME_BEGIN * width + i];
        const struct count *inner = &frame[FRAME_INNER * width + i];
        /* A read that failed leaves zeros. */
        struct count whole = count_since(ledger->now[i].failure ? begin : &ledger->now[i], begin);
        struct count own = count_since(&whole, inner);
        struct count *inclusive = &account->sums[i];
        struct count *exclusive = &account->sums[width + i];
        const char *failure = inclusive->failure;
        *inclusive = frame[FRAME_BEFORE * width + i];
        inclusive->failure = failure;
        count_add(inclusive, &whole);
        count_add(exclusive, &own);
        failure = ledger->now[i].failure ? ledger->now[i].failure : begin->failure;
        keep_failure(ledger, inclusive, failure);
        keep_failure(ledger, exclusive, failure ? failure : inner->failure);
        if (outer) {
            count_add(&outer[i], &whole);
            outer[i].failure = failure ? failure : outer[i].failure;
        }
    }
    account->calls++;
    count_open_call(account, -1);
    pthread_mutex_unlock(&ledger->lock);
}

bool ledger_absorb(struct ledger *ledger, const struct ledger *other)
{
    bool complete = true;
    for (size_t at = 0; at < other->accounts.count; at++) {
        const struct account *from = other->accounts.items[at];
        struct account *to = find_account(ledger, from->name, from->parent);
        complete &= to != NULL;
        if (!to || !from->calls)
            continue;
        to->calls += from->calls;
        for (size_t i = 0; i < 2 * ledger->width; i++) {
            if (!other->failure)
                count_add(&to->sums[i], &from->sums[i]);
            keep_failure(ledger, &to->sums[i],
                         other->failure ? other->failure : from->sums[i].failure);
        }
    }
    return complete;
}
