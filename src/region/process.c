#include "region/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MOST_ENDED_THREADS = 1024,
    MOST_NAMED_SLIPS = 32
};

/* The program may change its directory before it exits. */
static const char *absolute_output(struct arena *arena)
{
    const char *pattern = secure_getenv("TALLY_OUTPUT");
    if (!pattern || !*pattern)
        return NULL;
    char *folder = *pattern == '/' || strcmp(pattern, "-") == 0 ? NULL : getcwd(NULL, 0);
    if (!folder)
        return arena_strdup(arena, pattern);
    char *whole = arena_alloc(arena, 2 * strlen(folder) + strlen(pattern) + 2, 1);
    if (whole) {
        char *to = whole;
        for (const char *from = folder; *from; *to++ = *from++)
            if (*from == '%')
                *to++ = '%';
        *to++ = '/';
        memcpy(to, pattern, strlen(pattern) + 1);
    }
    free(folder);
    return whole;
}

struct process *process_create(bool is_child)
{
    struct process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    process->pid = getpid();
    process->is_child = is_child;
    process->output = absolute_output(&process->arena);
    process->listener = channel_find(&process->order, &process->arena);
    if (!process->order.is_off)
        selection_choose(&process->selection, &process->order);
    if (!process->arena.exhausted && !process->selection.arena.exhausted)
        return process;
    process_destroy(process);
    return NULL;
}

static void destroy_meter(struct meter *meter)
{
    if (meter)
        meter_close(meter);
    free(meter);
}

void process_destroy(struct process *process)
{
    for (size_t i = 0; i < process->ledgers.count; i++) {
        struct ledger *ledger = process->ledgers.items[i];
        if (ledger->meter != process->model)
            destroy_meter(ledger->meter);
        ledger_destroy(ledger);
    }
    destroy_meter(process->model);
    selection_free(&process->selection);
    free(process->ledgers.items);
    free(process->slips.items);
    arena_free(&process->arena);
    free(process);
}

static struct meter *open_meter(struct process *process, struct tally_error *why)
{
    struct meter *meter = malloc(sizeof *meter);
    int status = meter ? meter_open(meter, &process->selection.opts, why) : fail_memory(why);
    if (status < 0 && meter && !process->ledgers.count) {
        meter_close(meter);
        selection_sift(&process->selection);
        status = meter_open(meter, &process->selection.opts, why);
    }
    if (status == 0 && process->model)
        status = meter_check_alike(meter, process->model, why);
    if (status < 0) {
        destroy_meter(meter);
        return NULL;
    }
    if (!process->model)
        process->model = meter;
    return meter;
}

static struct ledger *add_ledger(struct process *process, size_t width)
{
    struct ledger *ledger = ledger_create(width);
    if (!ledger || array_push(&process->ledgers, ledger))
        return ledger;
    ledger_destroy(ledger);
    return NULL;
}

struct ledger *process_add_thread(struct process *process)
{
    struct tally_error why;
    struct meter *meter = open_meter(process, &why);
    struct ledger *ledger = add_ledger(process, meter ? meter->width : 0);
    if (!ledger) {
        if (meter == process->model)
            process->model = NULL;
        destroy_meter(meter);
        return NULL;
    }
    ledger->meter = meter;
    ledger->tid = gettid();
    prctl(PR_GET_NAME, ledger->comm);
    if (!meter) {
        const char *text =
            arena_printf(&ledger->arena, "a thread has no counters: %s", why.message);
        ledger->failure = text ? text : "out of memory";
    }
    /* The first read faults its code and buffers in, which no region should count. */
    ledger_take_snapshot(ledger, ledger->now);
    return ledger;
}

static void fold_into_rest(struct process *process, struct ledger *ledger)
{
    if (!process->rest)
        process->rest = add_ledger(process, process->model ? process->model->width : 0);
    if (!process->rest)
        return;
    if (!process->model && !process->rest->failure)
        process->rest->failure = arena_strdup(&process->arena, ledger->failure);
    if (!ledger_absorb(process->rest, ledger))
        process_note_slip(process, SLIP_PAST_LIMIT, NULL);

    struct ledger **ledgers = process->ledgers.items;
    size_t at = --process->ledgers.count;
    while (ledgers[at] != ledger)
        at--;
    memmove(&ledgers[at], &ledgers[at + 1],
            (process->ledgers.count - at) * sizeof(struct ledger *));
    ledger_destroy(ledger);
}

void process_end_thread(struct process *process, struct ledger *ledger)
{
    if (ledger->meter && ledger->meter == process->model)
        meter_retire(ledger->meter);
    else
        destroy_meter(ledger->meter);
    ledger->meter = NULL;
    prctl(PR_GET_NAME, ledger->comm);
    if (process->ended_count < MOST_ENDED_THREADS)
        process->ended_count++;
    else
        fold_into_rest(process, ledger);
}

static struct slip *find_slip(const struct process *process, enum slip_kind kind, const char *name)
{
    for (size_t i = 0; i < process->slips.count; i++) {
        struct slip *slip = &process->slips.items[i];
        if (slip->kind == kind &&
            (slip->name && name ? strcmp(slip->name, name) == 0 : slip->name == name))
            return slip;
    }
    return NULL;
}

void process_note_slip(struct process *process, enum slip_kind kind, const char *name)
{
    struct slip *slip = find_slip(process, kind, name);
    if (!slip && process->slips.count >= MOST_NAMED_SLIPS) {
        name = NULL;
        slip = find_slip(process, kind, NULL);
    }
    if (slip) {
        slip->count++;
        return;
    }
    struct slip first = { kind, arena_strdup(&process->arena, name), 1 };
    process->arena.exhausted |= !array_push(&process->slips, first);
}
