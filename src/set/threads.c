/* Readings by thread. */
#include "set/set.h"

#include "base/map.h"

#include <string.h>

/* The thread's row, which starts out with a reason in place of every count. SIZE_MAX: no memory. */
static size_t find_row(struct tally_set *set, struct map *rows, const struct tally_thread *thread)
{
    struct thread_table *table = &set->by_thread;
    uint64_t known = map_get(rows, (uint64_t)thread->tid);
    if (known)
        return (size_t)known - 1;
    size_t row = table->threads.count;
    size_t length = set->slots.count;
    if (!array_reserve(&table->last, (row + 1) * length) ||
        !array_reserve(&table->base, (row + 1) * length) ||
        !map_put(rows, (uint64_t)thread->tid, row + 1) || !array_push(&table->threads, *thread))
        return SIZE_MAX;
    for (size_t i = 0; i < length; i++)
        table->last.items[table->last.count++] =
            (struct count){ .failure = "it was not counted for this thread alone" };
    return row;
}

int set_refresh_threads(struct tally_set *set, struct tally_error *why)
{
    struct thread_table *table = &set->by_thread;
    table->threads.count = table->last.count = 0;
    struct map rows = { 0 };
    size_t column = 0;
    int status = 0;
    for (const struct part *part = set->parts; status == 0 && part < set->parts + set->part_count;
         column += part++->count) {
        struct thread_counts own = { 0 };
        if (part->backend->threads)
            status = part->backend->threads->read(part->session, &own, why);
        for (size_t i = 0; status == 0 && i < own.thread_count; i++) {
            size_t row = find_row(set, &rows, &own.threads[i]);
            if (row == SIZE_MAX)
                status = fail_memory(why);
            else
                memcpy(&table->last.items[row * set->slots.count + column],
                       &own.counts[i * part->count], part->count * sizeof *own.counts);
        }
    }
    map_free(&rows);
    return status;
}

/* A command's rows come and go with its threads, so they always count from the launch. */
void set_zero_threads(struct tally_set *set)
{
    struct thread_table *table = &set->by_thread;
    if (set->resolver.target.scope == TALLY_SCOPE_COMMAND || !table->threads.count)
        return;
    table->base.count = table->last.count;
    memcpy(table->base.items, table->last.items, table->last.count * sizeof *table->last.items);
}

int tally_set_threads(struct tally_set *set, const struct tally_thread **threads,
                      struct tally_error *why)
{
    int status = set_check(set, SET_ANY_STATE, why);
    if (status == 0 && !(set->resolver.target.flags & TALLY_SET_PER_THREAD))
        status = fail(why, TALLY_E_STATE, "the set was opened without TALLY_SET_PER_THREAD");
    if (status == 0)
        status = set_refresh_threads(set, why);
    *threads = set->by_thread.threads.items;
    return status < 0 ? status : (int)set->by_thread.threads.count;
}

int tally_set_read_thread(struct tally_set *set, size_t thread, struct tally_reading *readings,
                          size_t capacity, struct tally_error *why)
{
    const struct thread_table *table = &set->by_thread;
    int status = set_check(set, SET_ANY_STATE, why);
    if (status == 0)
        status = set_check_capacity(capacity, set->events.count, why);
    if (status == 0 && thread >= table->threads.count)
        status =
            fail(why, TALLY_E_INVALID, "tally_set_threads listed %zu threads, so none is at %zu",
                 table->threads.count, thread);
    if (status < 0)
        return status;

    for (size_t i = 0, cell = thread * set->slots.count; i < set->slots.count; i++, cell++) {
        struct count base =
            cell < table->base.count ? table->base.items[cell] : (struct count){ 0 };
        set->slots.items[i]->shown = count_since(&table->last.items[cell], &base);
    }
    return set_write_readings(set, readings);
}
