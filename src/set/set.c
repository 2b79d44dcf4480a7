/* A set's life, and what it holds. */
#include "set/set.h"

#include "base/opts.h"

#include <stdlib.h>
#include <sys/mman.h>

int set_check(const struct tally_set *set, enum set_state wanted, struct tally_error *why)
{
    if (!set->mark->is_owner)
        return fail(why, TALLY_E_STATE,
                    "the set belongs to the process that opened it; after fork, open another");
    if (wanted == SET_STOPPED && set->running)
        return fail(why, TALLY_E_STATE, "the set is running; stop it first");
    if (wanted == SET_RUNNING && !set->running)
        return fail(why, TALLY_E_STATE, "the set is not running");
    return 0;
}

int set_check_changeable(const struct tally_set *set, struct tally_error *why)
{
    if (set->armed)
        return fail(why, TALLY_E_STATE,
                    "an event of the set is armed for overflow; disarm it first");
    if (set->resolver.target.sampling && set->items.count)
        return fail(why, TALLY_E_STATE, "a sampled set cannot be changed; open another");
    return set_check(set, SET_STOPPED, why);
}

/* Tells a forked child from its parent at the cost of one load, however the fork was made. */
static int map_mark(struct tally_set *set, struct tally_error *why)
{
    void *page =
        mmap(NULL, sizeof *set->mark, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return fail_memory(why);
    set->mark = page;
    set->mark->is_owner = true;
    if (madvise(page, sizeof *set->mark, MADV_WIPEONFORK) < 0)
        return fail_errno(why, "tally needs Linux 4.14 or later, for MADV_WIPEONFORK");
    return 0;
}

int tally_set_open(struct tally_set **set, const struct tally_set_opts *opts,
                   struct tally_error *why)
{
    *set = NULL;
    struct tally_set_opts own;
    int status = opts_import(&own, sizeof own, opts, why);
    if (status < 0)
        return status;
    struct tally_set *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return fail_memory(why);
    fresh->pass = TALLY_ALL_PASSES;
    fresh->pass_count = 1;

    status = resolver_init(&fresh->resolver, &own, why);
    if (status == 0)
        status = map_mark(fresh, why);
    if (status == 0)
        status = set_add_items(fresh, own.events, own.metrics, why);
    if (status < 0)
        tally_set_close(fresh);
    else
        *set = fresh;
    return status;
}

void tally_set_close(struct tally_set *set)
{
    if (!set)
        return;
    if (set->running && set->mark->is_owner)
        tally_set_stop(set, NULL);
    set_close_parts(set);
    if (set->armed)
        set_disarm_all(set);
    if (set->live)
        live_forget_set(set->live);
    for (size_t i = 0; i < set->items.count; i++)
        item_free(&set->items.items[i]);
    free(set->items.items);
    free(set->slots.items);
    free(set->events.items);
    free(set->metrics.items);
    free(set->by_thread.threads.items);
    free(set->by_thread.last.items);
    free(set->by_thread.base.items);
    resolver_free(&set->resolver);
    if (set->mark)
        munmap(set->mark, sizeof *set->mark);
    free(set);
}

size_t tally_set_event_count(const struct tally_set *set)
{
    return set->events.count;
}

size_t tally_set_metric_count(const struct tally_set *set)
{
    return set->metrics.count;
}

int tally_set_find(const struct tally_set *set, const char *name)
{
    for (size_t i = 0; i < set->events.count; i++)
        if (node_is_named(set->events.items[i], name))
            return (int)i;
    return TALLY_E_NOT_FOUND;
}

size_t tally_set_pass_count(const struct tally_set *set)
{
    return set->pass_count;
}

int tally_set_select_pass(struct tally_set *set, size_t pass, struct tally_error *why)
{
    int status = set_check_changeable(set, why);
    if (status < 0 || pass == set->pass)
        return status;
    if (pass != TALLY_ALL_PASSES && pass >= set->pass_count)
        return fail(why, TALLY_E_INVALID, "the set's passes are 0 to %zu, not %zu",
                    set->pass_count - 1, pass);
    set->pass = pass;
    return set_reopen(set, why);
}
