#include "translator/process/fork_hints.h"

#include "translator/cache/code_map.h"

enum {
    MOST_HINTS = 1023
};

/* Shared with the children, so nothing in it is trusted. */
static struct fork_hints {
    atomic_uint count;
    struct fork_hint {
        guest_address pc;
        uint32_t exit;
    } items[MOST_HINTS];
} * hints;
static int reader;

void fork_hints_give(const struct destination *destination)
{
    if (!hints || reader == process.pid || destination->variant || hints->count >= MOST_HINTS ||
        !code_map_is_stable(destination->pc))
        return;
    uint32_t index = hints->count++;
    if (index < MOST_HINTS)
        hints->items[index] = (struct fork_hint){ destination->pc, destination->exit };
}

/* The child's newer exits have other numbers here, or none. */
static uint32_t own_exit(const struct cache *cache, struct fork_hint hint)
{
    if (hint.exit < FIRST_EXIT || hint.exit >= cache->exit_count)
        return hint.exit == EXIT_INDIRECT ? EXIT_INDIRECT : EXIT_RESUMING;
    const struct exit *exit = &cache->exits[hint.exit];
    const struct fragment *from = &cache->fragments[exit->fragment];
    bool is_same = exit->kind == EXIT_LINKABLE && exit->pc == hint.pc;
    return is_same && !from->is_dead && !from->is_dormant ? hint.exit : EXIT_RESUMING;
}

/* The code map still has such code, which may vanish while it is read. */
static bool is_being_unmapped(guest_address pc)
{
    for (const struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (range_holds(thread->unmapping, pc))
            return true;
    return false;
}

void fork_hints_take(struct cache *cache, bool (*is_native)(guest_address pc))
{
    if (reader != process.pid) {
        if (hints)
            SYS(SYS_munmap, hints, sizeof *hints);
        hints = process.command && !cache->is_logged
                    ? sys_map(sizeof *hints, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1)
                    : NULL;
        reader = process.pid;
        return;
    }
    uint32_t count =
        hints && !cache->is_logged && !cache->is_retired ? atomic_exchange(&hints->count, 0) : 0;
    for (uint32_t i = 0; i < count && i < MOST_HINTS && cache_has_room(cache); i++) {
        const struct fork_hint hint = *(volatile struct fork_hint *)&hints->items[i];
        const struct destination destination = { hint.pc, 0, own_exit(cache, hint), is_native };
        if (code_map_is_stable(hint.pc) && !is_native(hint.pc) && !is_being_unmapped(hint.pc) &&
            sys_readable(hint.pc, 1))
            linker_reach(cache, &destination, &(struct fragment *){ NULL });
    }
}
