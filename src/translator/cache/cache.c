#include "translator/cache/cache.h"

#include "translator/cache/codegen.h"

guest_address fragment_pc_after(const struct cache *cache, const struct fragment *fragment,
                                uint32_t done)
{
    const struct step *steps = fragment_steps(cache, fragment);
    guest_address pc = fragment->pc;
    for (uint32_t i = 0; i < done; i++)
        pc += (guest_address)(steps[i].length + steps[i].jump);
    return pc;
}

bool fragment_matches_source(const struct cache *cache, const struct fragment *fragment)
{
    const struct step *step = fragment_steps(cache, fragment);
    const uint8_t *source = fragment_source(cache, fragment);
    guest_address pc = fragment->pc;
    size_t size = 0;
    for (const struct step *end = step + fragment->step_count; step < end; step++) {
        size += step->length;
        if (!step->jump && step + 1 < end)
            continue;
        if (memcmp(source, (const void *)pc, size) != 0)
            return false;
        source += size;
        pc += size + (guest_address)step->jump;
        size = 0;
    }
    return true;
}

bool cache_is_empty(const struct cache *cache)
{
    return cache->main.next_fragment == cache->main.first_fragment;
}

static uint32_t bucket_of(const struct cache *cache, guest_address pc)
{
    return (uint32_t)(pc >> 3 ^ pc >> 15) & (cache->bucket_count - 1);
}

struct fragment *cache_find(const struct cache *cache, guest_address pc, uint8_t variant)
{
    for (uint32_t id = cache->buckets[bucket_of(cache, pc)]; id;) {
        struct fragment *fragment = &cache->fragments[id];
        if (fragment->pc == pc && fragment->variant == variant)
            return fragment;
        id = fragment->next_in_bucket;
    }
    return NULL;
}

static void add_to_bucket(struct cache *cache, uint32_t id)
{
    struct fragment *fragment = &cache->fragments[id];
    if (fragment->origin || fragment->is_dead || fragment->is_dormant)
        return;
    uint32_t *bucket = &cache->buckets[bucket_of(cache, fragment->pc)];
    fragment->next_in_bucket = *bucket;
    *bucket = id;
}

void cache_publish(struct cache *cache, uint32_t id)
{
    struct fragment *fragment = &cache->fragments[id];
    add_to_bucket(cache, id);
    if (fragment->size) {
        uint32_t *page = &cache->pages[fragment->pc / PAGE % PAGE_BUCKETS];
        fragment->next_in_page = *page;
        *page = id;
    }
}

struct fragment *cache_commit(struct cache *cache, struct code_area *area)
{
    uint32_t id = area->next_fragment;
    struct fragment *fragment = &cache->fragments[id];
    /* A small program touches only the first pages of the table. */
    if (area == &cache->main && id == MANY_FRAGMENTS) {
        cache_allow_huge_pages(cache);
        memset(cache->buckets, 0, FIRST_BUCKETS * sizeof *cache->buckets);
        cache->bucket_count = HASH_BUCKETS;
        for (uint32_t older = area->first_fragment; older < id; older++)
            add_to_bucket(cache, older);
    }
    cache_publish(cache, id);
    atomic_store_explicit(&area->next_fragment, id + 1, memory_order_release);
    return fragment;
}

const struct fragment *cache_fragment_at(const struct cache *cache, uint64_t host)
{
    uint64_t offset = host - (uint64_t)cache->code;
    const struct code_area *area = offset < cache->main.end ? &cache->main : &cache->trampolines;
    uint32_t low = area->first_fragment;
    for (uint32_t high = area->next_fragment; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        if (cache->fragments[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return &cache->fragments[low];
}

static void aim_at_stub(struct cache *cache, uint32_t id)
{
    cache->exits[id].is_linked = false;
    arch_aim_exit(cache, &cache->exits[id], cache->stubs + (size_t)id * STUB_SIZE);
}

void cache_add_exit(struct cache *cache, struct exit exit)
{
    uint32_t id = cache->exit_count++;
    cache->exits[id] = exit;
    arch_emit_stub(cache, id);
    aim_at_stub(cache, id);
}

/* Whether the exit might lead elsewhere once modules have moved. */
static bool is_foreign(const struct cache *cache, const struct exit *exit,
                       const struct fragment *to)
{
    return exit->is_absolute || cache->fragments[exit->fragment].module != to->module;
}

void cache_link(struct cache *cache, uint32_t id, struct fragment *to)
{
    struct exit *exit = &cache->exits[id];
    if (exit->is_linked)
        return;
    to->has_foreign_links |= is_foreign(cache, exit, to);
    exit->is_linked = true;
    exit->next_incoming = to->incoming;
    to->incoming = id;
    arch_aim_exit(cache, exit, fragment_entry(cache, to));
}

void cache_unlink_foreign(struct cache *cache, struct fragment *fragment)
{
    for (uint32_t *link = &fragment->incoming; *link;) {
        struct exit *exit = &cache->exits[*link];
        if (!is_foreign(cache, exit, fragment)) {
            link = &exit->next_incoming;
        } else {
            aim_at_stub(cache, *link);
            *link = exit->next_incoming;
        }
    }
    fragment->has_foreign_links = false;
}

/* Its code stays, for the threads that are in it. */
void cache_kill(struct cache *cache, struct fragment *fragment)
{
    if (fragment->is_dead)
        return;
    fragment->is_dead = true;
    for (uint32_t id = fragment->incoming; id; id = cache->exits[id].next_incoming)
        aim_at_stub(cache, id);
    arch_forbid_returns(cache, fragment);
    if (fragment->origin)
        return;
    uint32_t *link = &cache->buckets[bucket_of(cache, fragment->pc)];
    while (&cache->fragments[*link] != fragment)
        link = &cache->fragments[*link].next_in_bucket;
    *link = fragment->next_in_bucket;
}

void cache_retire(struct cache *cache)
{
    for (uint32_t id = FIRST_EXIT; !cache->is_retired && id < cache->exit_count; id++)
        if (cache->exits[id].is_linked)
            aim_at_stub(cache, id);
    cache->is_retired = true;
}

static void invalidate_bucket(struct cache *cache, uint32_t *link, struct soft_range range)
{
    while (*link) {
        struct fragment *fragment = &cache->fragments[*link];
        /* It may have followed a jump to anywhere in its page. */
        struct soft_range source = { page_down(fragment->pc), fragment->pc + fragment->size };
        if (ranges_overlap(range, source))
            cache_kill(cache, fragment);
        if (fragment->is_dead)
            *link = fragment->next_in_page;
        else
            link = &fragment->next_in_page;
    }
}

void cache_invalidate(struct cache *cache, struct soft_range range)
{
    /* A fragment is filed under the page that it starts in, and may reach into the next. */
    uint64_t first = range.start / PAGE - 1;
    uint64_t count = (range.end - 1) / PAGE - first + 1;
    for (uint64_t i = 0; i < count && i < PAGE_BUCKETS; i++)
        invalidate_bucket(cache, &cache->pages[(first + i) % PAGE_BUCKETS], range);
    for (struct module *module = cache->modules; module < cache->modules + cache->module_count;
         module++)
        if (module->is_attached && ranges_overlap(module->range, range))
            module->is_attached = module->can_be_saved = false;
}

void cache_verify(struct cache *cache)
{
    for (uint32_t id = cache->main.first_fragment; id < cache->main.next_fragment; id++) {
        const struct fragment *fragment = &cache->fragments[id];
        guest_address page = page_down(fragment->pc);
        /* Trampolines count on the stable fragments of a page dying together. */
        if (fragment->is_stable && !fragment->is_dead && !fragment_matches_source(cache, fragment))
            invalidate_bucket(cache, &cache->pages[page / PAGE % PAGE_BUCKETS],
                              (struct soft_range){ page, page + PAGE });
    }
}
