/* A process's code caches: their memory, and which of them each thread uses. */
#include "translator/cache/cache.h"
#include "translator/cache/codegen.h"
#include "translator/support/pages.h"

#include <sys/resource.h>

enum {
    /* More than one visit to the runtime takes of each. */
    CODE_MARGIN = 20480,
    DETAILS_MARGIN = 20480,
    FRAGMENT_MARGIN = 8,
    EXIT_MARGIN = 5 * MOST_INSTRUCTIONS,
    /* Bytes of code for each of these that there is room for. */
    CODE_PER_FRAGMENT = 128,
    CODE_PER_TRAMPOLINE = 256,
    CODE_PER_EXIT = 48,
    CODE_PER_LITERAL = 64,
    CODE_PER_STRETCH = 64,
    TRAMPOLINE_SIZE = 64, /* on average, at most */

    IDLE_CACHES_KEPT = 4,
    /* With its records, this takes about 32 MB. */
    CODE_UNDER_ADDRESS_LIMIT = 8 << 20,
};

static struct cache *caches;

struct cache *caches_first(void)
{
    return caches;
}

static void *carve(uint64_t *at, size_t size, size_t alignment)
{
    uint64_t start = (*at + alignment - 1) & -alignment;
    *at = start + page_up(size);
    return (void *)start;
}

/* Gives the parts their places from `start` on, and returns the end. */
static uint64_t lay_out(struct cache *cache, uint64_t start, uint32_t code_bytes)
{
    uint32_t fragments = code_bytes / CODE_PER_FRAGMENT;
    uint32_t trampolines = code_bytes / CODE_PER_TRAMPOLINE;
    cache->main = (struct code_area){ 0, code_bytes, 1, 1, fragments };
    cache->trampolines =
        (struct code_area){ code_bytes, code_bytes + trampolines * TRAMPOLINE_SIZE + CODE_MARGIN,
                            fragments, fragments, fragments + trampolines };
    cache->exit_capacity = code_bytes / CODE_PER_EXIT + EXIT_MARGIN;
    cache->literal_capacity = code_bytes / CODE_PER_LITERAL;
    size_t lookup_size = LOOKUP_ENTRIES * sizeof *cache->lookup;

    uint64_t at = start + page_up(sizeof *cache);
    cache->lookup = carve(&at, lookup_size, lookup_size);
    cache->page_checksums = carve(&at, MOST_MODULE_PAGES * sizeof(uint64_t), PAGE);
    cache->literals = carve(&at, cache->literal_capacity * sizeof(uint64_t), PAGE);
    cache->runs_until_hot = carve(&at, (fragments + trampolines) * sizeof(uint32_t), PAGE);
    cache->fragments = carve(&at, (fragments + trampolines) * sizeof(struct fragment), PAGE);
    cache->exits = carve(&at, cache->exit_capacity * sizeof(struct exit), PAGE);
    cache->details = carve(&at, code_bytes, PAGE);
    cache->stretches = carve(&at, process.most_stretches * sizeof(struct stretch), PAGE);
    cache->stubs = carve(&at, (size_t)cache->exit_capacity * STUB_SIZE, PAGE);
    cache->code = carve(&at, cache->trampolines.end, PAGE);
    cache->replayers = carve(&at, cache->has_replayers ? 2 * (size_t)code_bytes : 0, PAGE);
    return at;
}

static uint32_t affordable_code_bytes(const struct soft_config *config)
{
    struct rlimit space = { 0 };
    struct rlimit data = { 0 };
    SYS(SYS_getrlimit, RLIMIT_AS, &space);
    SYS(SYS_getrlimit, RLIMIT_DATA, &data);
    uint32_t most = CODE_UNDER_ADDRESS_LIMIT / (arch_can_generate_replayers(config) ? 2U : 1U);
    bool is_limited = space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
    return is_limited && config->code_bytes > most ? most : config->code_bytes;
}

uint32_t cache_most_stretches(const struct soft_config *config)
{
    return config->is_exact ? affordable_code_bytes(config) / CODE_PER_STRETCH + 2 * EXIT_MARGIN
                            : 0;
}

void cache_allow_huge_pages(const struct cache *cache)
{
    pages_allow_huge(cache->fragments, cache->fragments + cache->trampolines.first_fragment);
    pages_allow_huge(cache->exits, cache->details);
    pages_allow_huge(cache->details, cache->stretches);
    pages_allow_huge(cache->stubs, cache->code);
    pages_allow_huge(cache->code, cache->code + cache->main.end);
    pages_allow_huge(cache->replayers,
                     cache->replayers + (cache->has_replayers ? cache->main.end : 0));
}

static bool allow_code(const struct cache *cache)
{
    return SYS(SYS_mprotect, cache->stubs,
               (uint64_t)cache + cache->mapped_size - (uint64_t)cache->stubs,
               PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

/* With a little more, since most runs meet some new code. */
static struct soft_range start_of(const void *part, size_t size, size_t capacity)
{
    size += size ? 2 * PAGE : 0;
    return (struct soft_range){ (uint64_t)part,
                                (uint64_t)part + (size < capacity ? size : capacity) };
}

void cache_begin(struct cache *cache, struct cache_size size)
{
    /* About what a program that does nothing comes to. */
    if (!size.code && process.command)
        size = (struct cache_size){ 1400, 5000, 250 << 10, 180 << 10 };
    size_t buckets = size.fragments < MANY_FRAGMENTS ? FIRST_BUCKETS : HASH_BUCKETS;
    if (buckets == HASH_BUCKETS)
        cache_allow_huge_pages(cache);
    const struct soft_range first[] = {
        { page_up((uint64_t)cache->pages),
          size.code ? (uint64_t)(cache->buckets + buckets) : page_up((uint64_t)cache->pages) },
        { (uint64_t)cache->lookup, (uint64_t)(cache->lookup + LOOKUP_ENTRIES) },
        start_of(cache->fragments, size.fragments * sizeof(struct fragment),
                 cache->main.last_fragment * sizeof(struct fragment)),
        start_of(cache->exits, size.exits * sizeof(struct exit),
                 cache->exit_capacity * sizeof(struct exit)),
        start_of(cache->details, size.details, cache->main.end),
        start_of(cache->stubs, size.exits * STUB_SIZE, (size_t)cache->exit_capacity * STUB_SIZE),
        start_of(cache->code, size.code, cache->main.end),
    };
    pages_provide(first, COUNT_OF(first));
    allow_code(cache);
    arch_begin_cache(cache);
}

static enum soft_failure create(struct cache **result, const struct soft_config *config)
{
    static struct cache trial;
    uint32_t code_bytes = affordable_code_bytes(config);
    trial.has_replayers = arch_can_generate_replayers(config);
    size_t size = lay_out(&trial, 0, code_bytes) + LOOKUP_ENTRIES * sizeof *trial.lookup;
    struct cache *cache = sys_reserve_for_code(size);
    if (!cache)
        return SOFT_NO_MEMORY;
    cache->has_replayers = trial.has_replayers;
    cache->mapped_size = size;
    lay_out(cache, (uint64_t)cache, code_bytes);
    if (!allow_code(cache)) {
        SYS(SYS_munmap, cache, size);
        return SOFT_NO_CODE_MEMORY;
    }
    cache->config = *config;
    cache->is_logged =
        (config->sampled && !config->countdowns.count && !config->counts_stretches) ||
        config->filter.data.given || classes_need_log(config->classes);
    uint64_t for_replay =
        CLASS_BIT(CLASS_CONDITIONAL) | CLASS_BIT(CLASS_LOADS) | CLASS_BIT(CLASS_STORES);
    uint64_t classes =
        config->classes | CLASS_BIT(CLASS_INSTRUCTIONS) | (cache->is_logged ? for_replay : 0);
    for (size_t i = 0; i < STATIC_CLASSES; i++)
        cache->wanted.of[i] = classes >> i & 1 ? UINT16_MAX : 0;
    cache->exit_count = FIRST_EXIT;
    cache->bucket_count = FIRST_BUCKETS;
    cache->module_count = NO_MODULE + 1;
    static bool is_first = true;
    if (!is_first || !process.command)
        cache_begin(cache, (struct cache_size){ 0 });
    is_first = false;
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

/* Counting more classes than are wanted does no harm, and spares a translation. */
bool cache_can_serve(const struct cache *cache, const struct soft_config *config)
{
    struct soft_config widened;
    memcpy(&widened, config, sizeof widened);
    widened.classes |= cache->config.classes & ~(MODELLED_CLASSES | ELEMENT_CLASSES);
    return !cache->is_retired &&
           memcmp((const uint8_t *)&cache->config, (const uint8_t *)&widened, sizeof widened) == 0;
}

enum soft_failure cache_acquire(struct guest_thread *thread, const struct soft_config *config)
{
    if (thread->cache && cache_can_serve(thread->cache, config))
        return SOFT_OK;
    struct cache *cache = caches;
    while (cache && !cache_can_serve(cache, config))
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
    arch_enter_cache(thread);
    return SOFT_OK;
}

void cache_release(struct guest_thread *thread)
{
    if (thread->cache && --thread->cache->users == 0)
        free_unused();
    thread->cache = NULL;
}

static bool area_has_room(const struct code_area *area)
{
    return area->used + CODE_MARGIN < area->end &&
           area->next_fragment + FRAGMENT_MARGIN < area->last_fragment;
}

bool cache_has_room(const struct cache *cache)
{
    uint32_t size = cache->main.end;
    uint32_t stretches = cache->is_logged ? cache->main.next_fragment : cache->stretch_count;
    return (!cache->config.is_exact || stretches + EXIT_MARGIN < process.most_stretches) &&
           area_has_room(&cache->main) && area_has_room(&cache->trampolines) &&
           cache->replayers_used + CODE_MARGIN < size &&
           cache->rare_replayers_used + CODE_MARGIN < size &&
           cache->details_used + DETAILS_MARGIN < size &&
           cache->literal_count + EXIT_MARGIN < cache->literal_capacity &&
           cache->exit_count + EXIT_MARGIN < cache->exit_capacity;
}

void caches_invalidate(struct soft_range range)
{
    for (struct cache *cache = caches; cache; cache = cache->next)
        cache_invalidate(cache, range);
}

void caches_retire(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next)
        cache_retire(cache);
    free_unused();
}

void caches_verify(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next)
        cache_verify(cache);
}

void caches_discard(void)
{
    caches = NULL;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        thread->cache = NULL;
        thread->log_reader = NULL;
    }
}
