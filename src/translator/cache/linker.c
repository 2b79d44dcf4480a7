#include "translator/cache/linker.h"

#include "translator/cache/codegen.h"
#include "translator/cache/count_plan.h"
#include "translator/cache/modules.h"

enum {
    /* Bounds the copies that are made of any code. */
    MOST_DEPTH = 3,
    MOST_AHEAD = 8,
};

/* Too large for a thread's private stack; the lock covers it. */
static struct path path;

static void request_path(const struct destination *destination, guest_address pc, uint8_t variant)
{
    path.pc = pc;
    path.variant = variant;
    path.origin = 0;
    path.is_hot = false;
    path.guards_bytes = false;
    path.most = variant & VARIANT_STEP ? 1 : MOST_INSTRUCTIONS;
    path.is_native = destination->is_native;
}

/* For a fragment that is to take the place of this one. */
static void request_replacement(const struct cache *cache, const struct destination *destination,
                                const struct fragment *fragment)
{
    request_path(destination, fragment->pc, fragment->variant);
    path.origin = fragment->origin;
    path.is_hot = path.origin;
    path.inherited = fragment_steps(cache, fragment)->vector;
}

/* When the table of vectors is nearly full, shorter paths have sums that it holds already. */
static enum soft_failure plan_path(struct cache *cache)
{
    for (;; path.most = path.count / 2) {
        enum soft_failure failure = path_find(cache, &path);
        if (failure || count_plan_make(cache, &path))
            return failure;
        if (path.count <= 1)
            return SOFT_NO_MEMORY;
    }
}

static enum soft_failure translate(struct cache *cache, struct fragment **result)
{
    enum soft_failure failure = plan_path(cache);
    if (!failure)
        *result = arch_emit_fragment(cache, &path);
    return failure;
}

static void link_exit(struct cache *cache, const struct destination *destination, uint32_t id,
                      struct fragment *target)
{
    const struct exit *exit = &cache->exits[id];
    if (exit->leaves_uncounted && !exit->is_linked) {
        uint32_t rest = count_plan_rest(cache, exit);
        if (rest == NO_VECTOR)
            return;
        request_path(destination, exit->pc, 0);
        path.origin = id;
        path.inherited = (uint16_t)rest;
        path.most = 0;
        plan_path(cache);
        bool may_grow = cache->fragments[exit->fragment].depth < MOST_DEPTH;
        struct fragment *trampoline = arch_emit_trampoline(cache, &path, target, may_grow);
        cache_link(cache, trampoline->first_exit, target);
        target = trampoline;
    }
    cache_link(cache, id, target);
}

/*
 * Spares the thread later visits: links the new exits whose fragments exist, and translates on
 * while there is only one way to go. What fails here is left for the thread to find.
 */
static void link_ahead(struct cache *cache, const struct destination *destination,
                       uint32_t first_exit)
{
    for (uint32_t id = first_exit, ahead = 0; id < cache->exit_count; id++) {
        const struct exit *exit = &cache->exits[id];
        const struct fragment *from = &cache->fragments[exit->fragment];
        uint8_t variant = exit->fell ? VARIANT_FELL : 0;
        if (exit->kind != EXIT_LINKABLE || exit->is_linked || exit->leaves_uncounted)
            continue;
        struct fragment *to = cache_find(cache, exit->pc, variant);
        bool is_certain = id == from->first_exit && exit->is_jump && from->is_stable;
        if (!to && is_certain && ahead++ < MOST_AHEAD && cache_has_room(cache) &&
            code_map_is_stable(exit->pc) && !destination->is_native(exit->pc)) {
            request_path(destination, exit->pc, variant);
            translate(cache, &to);
        }
        if (to)
            cache_link(cache, id, to);
    }
}

static void replace_cold(struct cache *cache, const struct destination *destination,
                         struct fragment *cold)
{
    if (cold->is_dead)
        return;
    cache_kill(cache, cold);
    /* A new check for indirect branches can run on into it without a jump. */
    struct fragment *lookup = cache_find(cache, cold->pc, VARIANT_LOOKUP);
    if (lookup) {
        cache_kill(cache, lookup);
        arch_emit_lookup(cache, cold->pc);
    }
    request_path(destination, cold->pc, 0);
    path.is_hot = true;
    translate(cache, &cold);
}

static void replace_trampoline(struct cache *cache, const struct destination *destination,
                               struct fragment *trampoline)
{
    struct fragment *copy;
    request_replacement(cache, destination, trampoline);
    if (trampoline->is_dead || translate(cache, &copy))
        return;
    cache_kill(cache, trampoline);
    cache_link(cache, trampoline->origin, copy);
}

/* A guard's checksum takes in the bytes around the code. If only those changed, it can do without.
 */
static void replace_stale(struct cache *cache, const struct destination *destination,
                          struct fragment *stale)
{
    bool was_false_alarm = !stale->is_dead && sys_readable(stale->pc, stale->size) &&
                           fragment_matches_source(cache, stale);
    cache_kill(cache, stale);
    if (!was_false_alarm)
        return;
    struct fragment *again;
    request_replacement(cache, destination, stale);
    path.guards_bytes = true;
    if (!translate(cache, &again) && stale->origin)
        cache_link(cache, stale->origin, again);
}

enum soft_failure linker_reach(struct cache *cache, const struct destination *destination,
                               struct fragment **result)
{
    guest_address pc = destination->pc;
    if (cache->may_be_saved)
        modules_attach(cache, pc);
    uint32_t first_exit = cache->exit_count;
    uint32_t id = destination->exit;
    if (id == EXIT_INDIRECT && !cache_find(cache, pc, VARIANT_LOOKUP))
        id = arch_emit_lookup(cache, pc)->first_exit;
    const struct exit *exit = id >= FIRST_EXIT ? &cache->exits[id] : NULL;
    if (exit && exit->kind == EXIT_HOT && !cache->fragments[exit->fragment].origin)
        replace_cold(cache, destination, &cache->fragments[exit->fragment]);
    else if (exit && exit->kind == EXIT_HOT)
        replace_trampoline(cache, destination, &cache->fragments[exit->fragment]);
    else if (exit && exit->kind == EXIT_STALE)
        replace_stale(cache, destination, &cache->fragments[exit->fragment]);

    *result = cache_find(cache, pc, destination->variant);
    request_path(destination, pc, destination->variant);
    enum soft_failure failure = *result ? SOFT_OK : translate(cache, result);
    if (failure)
        return failure;
    if (exit && exit->kind == EXIT_LINKABLE)
        link_exit(cache, destination, id, *result);
    link_ahead(cache, destination, first_exit);
    return SOFT_OK;
}
