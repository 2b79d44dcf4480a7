#include "translator/cache/cache.h"

#include "translator/arch/x86_64/emit.h"
#include "translator/arch/x86_64/replayer.h"

enum {
    /* More than one block and its landing take of each. */
    CODE_MARGIN = 16384,
    DETAILS_MARGIN = 8192,
    COUNT_MARGIN = 16,
    /* Bytes of code for each block and exit that there is room for. */
    CODE_PER_BLOCK = 64,
    CODE_PER_EXIT = 32,
    IDLE_CACHES_KEPT = 4,
    FIRST_CODE = 128 << 10, /* about what the dynamic linker comes to */
    POPULATE_WRITE = 23,
};

static struct cache *caches;

struct cache *caches_first(void)
{
    return caches;
}

static void *carve(uint64_t *at, size_t size)
{
    uint64_t start = *at;
    *at += page_up(size);
    return (void *)start;
}

/* Gives the parts their places from `start` on, and returns the end. */
static uint64_t lay_out(struct cache *cache, uint64_t start, const struct soft_config *config)
{
    size_t code_bytes = config->code_bytes;
    uint64_t at = start + page_up(sizeof *cache);
    cache->literals = carve(&at, code_bytes / CODE_PER_BLOCK * sizeof(uint64_t));
    cache->blocks = carve(&at, code_bytes / CODE_PER_BLOCK * sizeof(struct fragment));
    cache->exits = carve(&at, code_bytes / CODE_PER_EXIT * sizeof(struct exit));
    cache->details = carve(&at, code_bytes);
    cache->stubs = carve(&at, code_bytes / CODE_PER_EXIT * STUB_SIZE);
    cache->code = carve(&at, code_bytes);
    cache->replayers = carve(&at, replayers_can_serve(config) ? 2 * code_bytes : 0);
    return at;
}

static enum soft_failure create(struct cache **result, const struct soft_config *config)
{
    static struct cache trial;
    size_t size = lay_out(&trial, 0, config);
    struct cache *cache = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!cache)
        return SOFT_NO_MEMORY;
    uint64_t end = lay_out(cache, (uint64_t)cache, config);
    if (SYS(SYS_mprotect, cache->stubs, end - (uint64_t)cache->stubs,
            PROT_READ | PROT_WRITE | PROT_EXEC) < 0) {
        SYS(SYS_munmap, cache, size);
        return SOFT_NO_CODE_MEMORY;
    }
    /* A command is sure to touch these pages, which come cheaper together than by faults. */
    if (process.command && config->code_bytes >= 4 * FIRST_CODE) {
        SYS(SYS_madvise, cache, page_up(sizeof *cache), POPULATE_WRITE);
        SYS(SYS_madvise, cache->code, FIRST_CODE, POPULATE_WRITE);
        SYS(SYS_madvise, cache->details, FIRST_CODE, POPULATE_WRITE);
        SYS(SYS_madvise, cache->blocks, FIRST_CODE, POPULATE_WRITE);
        SYS(SYS_madvise, cache->exits, FIRST_CODE / 2, POPULATE_WRITE);
        SYS(SYS_madvise, cache->stubs, FIRST_CODE / 2, POPULATE_WRITE);
    }
    cache->mapped_size = size;
    cache->config = *config;
    cache->is_traced =
        config->sampled || config->filter.data.given || config->classes & MODELLED_CLASSES;
    for (size_t i = 0; i < STATIC_CLASSES; i++)
        cache->wanted.of[i] = config->classes >> i & 1 ? UINT16_MAX : 0;
    cache->has_replayers = replayers_can_serve(config);
    cache->block_count = 1;
    cache->exit_count = FIRST_EXIT;
    cache->code_used = MISS_SIZE;
    emit_jump_through(&(struct code){ cache->code }, AT_MISS);
    cache->next = caches;
    *result = caches = cache;
    return SOFT_OK;
}

static void free_unused(void)
{
    size_t idle = 0;
    for (struct cache **link = &caches; *link;) {
        struct cache *cache = *link;
        if (cache->users || (!cache->is_retired && ++idle <= IDLE_CACHES_KEPT)) {
            link = &cache->next;
        } else {
            *link = cache->next;
            SYS(SYS_munmap, cache, cache->mapped_size);
        }
    }
}

enum soft_failure cache_acquire(struct guest_thread *thread, const struct soft_config *config)
{
    struct cache *cache = caches;
    while (cache && (cache->is_retired || memcmp((const uint8_t *)&cache->config,
                                                 (const uint8_t *)config, sizeof *config) != 0))
        cache = cache->next;
    if (!cache) {
        enum soft_failure failure = create(&cache, config);
        if (failure)
            return failure;
        if (process.command)
            cache->ranges = command_ranges;
        else if (thread->cache && filters_equal(&thread->cache->config.filter, &config->filter))
            cache->ranges = thread->cache->ranges;
    }
    cache->users++;
    cache_release(thread);
    thread->cache = cache;
    return SOFT_OK;
}

void cache_release(struct guest_thread *thread)
{
    if (thread->cache && --thread->cache->users == 0)
        free_unused();
    thread->cache = NULL;
}

bool cache_has_room(const struct cache *cache)
{
    uint32_t size = cache->config.code_bytes;
    return cache->code_used + CODE_MARGIN < size &&
           cache->replayers_used + 2 * CODE_MARGIN < 2 * size &&
           cache->details_used + DETAILS_MARGIN < size &&
           cache->block_count + COUNT_MARGIN < size / CODE_PER_BLOCK &&
           cache->exit_count + COUNT_MARGIN < size / CODE_PER_EXIT;
}

static uint32_t bucket_of(uint64_t pc)
{
    return (uint32_t)(pc >> 3 ^ pc >> 18) % HASH_BUCKETS;
}

struct fragment *cache_find(const struct cache *cache, uint64_t pc, uint8_t variant)
{
    for (uint32_t id = cache->buckets[bucket_of(pc)]; id; id = cache->blocks[id].next_in_bucket)
        if (cache->blocks[id].pc == pc && cache->blocks[id].variant == variant)
            return &cache->blocks[id];
    return NULL;
}

struct fragment *cache_commit(struct cache *cache)
{
    uint32_t id = cache->block_count;
    struct fragment *block = &cache->blocks[id];
    uint32_t *bucket = &cache->buckets[bucket_of(block->pc)];
    block->next_in_bucket = *bucket;
    *bucket = id;
    if (block->size) {
        uint32_t *page = &cache->pages[block->pc / PAGE % PAGE_BUCKETS];
        block->next_in_page = *page;
        *page = id;
    }
    cache->block_count = id + 1;
    return block;
}

const struct fragment *cache_fragment_at(const struct cache *cache, uint64_t host)
{
    uint32_t low = 1;
    for (uint32_t high = cache->block_count; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        if ((uint64_t)cache->code + cache->blocks[middle].start <= host)
            low = middle;
        else
            high = middle;
    }
    return &cache->blocks[low];
}

static void aim(const struct cache *cache, const struct exit *exit, const uint8_t *target)
{
    patch_branch(cache->code + exit->site, exit->is_jump, target);
}

void cache_add_exit(struct cache *cache, struct exit exit)
{
    uint32_t id = cache->exit_count++;
    struct code stub = { cache->stubs + id * STUB_SIZE };
    exit.block = cache->block_count;
    cache->exits[id] = exit;
    aim(cache, &exit, stub.at);
    emit_set_exit(&stub, id);
    emit_jump_through(&stub, AT_ENTER);
}

void cache_link(struct cache *cache, uint32_t id, struct fragment *to)
{
    struct exit *exit = &cache->exits[id];
    if (exit->is_linked)
        return;
    exit->is_linked = true;
    exit->next_incoming = to->incoming;
    to->incoming = id;
    aim(cache, exit, fragment_entry(cache, to));
}

static void unlink_incoming(struct cache *cache, struct fragment *block)
{
    for (uint32_t id = block->incoming; id; id = cache->exits[id].next_incoming) {
        cache->exits[id].is_linked = false;
        aim(cache, &cache->exits[id], cache->stubs + id * STUB_SIZE);
    }
    block->incoming = 0;
}

/* Its code stays, for the threads that are in it. */
void cache_kill(struct cache *cache, struct fragment *block)
{
    if (block->is_dead)
        return;
    block->is_dead = true;
    unlink_incoming(cache, block);
    uint32_t *link = &cache->buckets[bucket_of(block->pc)];
    while (&cache->blocks[*link] != block)
        link = &cache->blocks[*link].next_in_bucket;
    *link = block->next_in_bucket;
}

void cache_retire(struct cache *cache)
{
    for (uint32_t id = 1; !cache->is_retired && id < cache->block_count; id++)
        unlink_incoming(cache, &cache->blocks[id]);
    cache->is_retired = true;
}

static void invalidate_bucket(struct cache *cache, uint32_t *link, struct soft_range range)
{
    while (*link) {
        struct fragment *block = &cache->blocks[*link];
        if (ranges_overlap(range, (struct soft_range){ block->pc, block->pc + block->size }))
            cache_kill(cache, block);
        if (block->is_dead)
            *link = block->next_in_page;
        else
            link = &block->next_in_page;
    }
}

void caches_invalidate(struct soft_range range)
{
    /* A block is filed under the page that it starts in, and may reach into the next. */
    uint64_t first = range.start / PAGE - 1;
    uint64_t count = (range.end - 1) / PAGE - first + 1;
    for (struct cache *cache = caches; cache; cache = cache->next)
        for (uint64_t i = 0; i < count && i < PAGE_BUCKETS; i++)
            invalidate_bucket(cache, &cache->pages[(first + i) % PAGE_BUCKETS], range);
}

void caches_retire(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next)
        cache_retire(cache);
    free_unused();
}

void caches_verify(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next) {
        for (struct fragment *block = cache->blocks + cache->block_count; --block > cache->blocks;)
            if (block->is_stable && !block->is_dead &&
                memcmp(fragment_source(cache, block), (const void *)block->pc, block->size) != 0)
                cache_kill(cache, block);
    }
}

void caches_discard(void)
{
    caches = NULL;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        thread->cache = NULL;
        thread->tracer = NULL;
    }
}
