#include "translator/cache/cache.h"

#include "translator/cache/codegen.h"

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
    FIRST_CODE = 160 << 10, /* about what the dynamic linker comes to */
    HUGE_PAGE = 2 << 20,
};

static struct cache *caches;

struct cache *caches_first(void)
{
    return caches;
}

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

/*
 * Each part begins with small pages, of which a command is sure to touch the first. Those come
 * cheaper together than by faults. Only a large program goes on into huge pages, which spare it
 * faults and TLB misses.
 */
static void prepare_pages(const void *part, const void *next_part, size_t first_size)
{
    uint64_t start = (uint64_t)part;
    uint64_t huge = (start + 4 * first_size + HUGE_PAGE - 1) & -(uint64_t)HUGE_PAGE;
    if (huge + HUGE_PAGE > (uint64_t)next_part)
        return;
    SYS(SYS_madvise, huge, (uint64_t)next_part - huge, MADV_HUGEPAGE);
    if (process.command)
        sys_populate(part, first_size);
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
    uint64_t end = lay_out(cache, (uint64_t)cache, code_bytes);
    if (SYS(SYS_mprotect, cache->stubs, end - (uint64_t)cache->stubs,
            PROT_READ | PROT_WRITE | PROT_EXEC) < 0) {
        SYS(SYS_munmap, cache, size);
        return SOFT_NO_CODE_MEMORY;
    }
    sys_populate(cache->lookup, LOOKUP_ENTRIES * sizeof *cache->lookup);
    prepare_pages(cache->fragments, cache->exits, FIRST_CODE / 2);
    prepare_pages(cache->exits, cache->details, FIRST_CODE / 2);
    prepare_pages(cache->details, cache->stretches, FIRST_CODE);
    prepare_pages(cache->stubs, cache->code, FIRST_CODE / 2);
    prepare_pages(cache->code, (const void *)end, FIRST_CODE);

    cache->mapped_size = size;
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
    arch_begin_cache(cache);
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
    if (area == &cache->main && id == FIRST_BUCKETS) {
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

void cache_link(struct cache *cache, uint32_t id, struct fragment *to)
{
    struct exit *exit = &cache->exits[id];
    if (exit->is_linked)
        return;
    to->has_foreign_links |= cache->fragments[exit->fragment].module != to->module;
    exit->is_linked = true;
    exit->next_incoming = to->incoming;
    to->incoming = id;
    arch_aim_exit(cache, exit, fragment_entry(cache, to));
}

void cache_unlink_foreign(struct cache *cache, struct fragment *fragment)
{
    for (uint32_t *link = &fragment->incoming; *link;) {
        struct exit *exit = &cache->exits[*link];
        if (cache->fragments[exit->fragment].module == fragment->module) {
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

void caches_invalidate(struct soft_range range)
{
    /* A fragment is filed under the page that it starts in, and may reach into the next. */
    uint64_t first = range.start / PAGE - 1;
    uint64_t count = (range.end - 1) / PAGE - first + 1;
    for (struct cache *cache = caches; cache; cache = cache->next) {
        for (uint64_t i = 0; i < count && i < PAGE_BUCKETS; i++)
            invalidate_bucket(cache, &cache->pages[(first + i) % PAGE_BUCKETS], range);
        for (struct module *module = cache->modules; module < cache->modules + cache->module_count;
             module++)
            if (module->is_attached && ranges_overlap(module->range, range))
                module->is_attached = module->can_be_saved = false;
    }
}

void caches_retire(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next)
        cache_retire(cache);
    free_unused();
}

static void kill_page(struct cache *cache, guest_address pc)
{
    invalidate_bucket(cache, &cache->pages[pc / PAGE % PAGE_BUCKETS],
                      (struct soft_range){ page_down(pc), page_down(pc) + PAGE });
}

void caches_verify(void)
{
    for (struct cache *cache = caches; cache; cache = cache->next) {
        for (uint32_t id = cache->main.first_fragment; id < cache->main.next_fragment; id++) {
            const struct fragment *fragment = &cache->fragments[id];
            /* Trampolines count on the stable fragments of a page dying together. */
            if (fragment->is_stable && !fragment->is_dead &&
                !fragment_matches_source(cache, fragment))
                kill_page(cache, fragment->pc);
        }
    }
}

void caches_discard(void)
{
    caches = NULL;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        thread->cache = NULL;
        thread->log_reader = NULL;
    }
}
