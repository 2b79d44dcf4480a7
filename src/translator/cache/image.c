#include "translator/cache/image.h"

#include "translator/cache/codegen.h"
#include "translator/support/checksum.h"

#include <sys/uio.h>

/* The parts follow in this order. */
enum part {
    PART_VECTORS,
    PART_MODULES,
    PART_CHECKSUMS,
    PART_LITERALS,
    PART_FRAGMENTS,
    PART_TRAMPOLINES,
    PART_EXITS,
    PART_DETAILS,
    PART_STRETCHES,
    PART_CODE,
    PART_TRAMPOLINE_CODE,
    PART_COUNT
};

enum {
    /* It is worth writing again for this much new code, and one part in so many of the old. */
    LEAST_GROWTH = 2048,
    GROWTH_SHARE = 64,
};

struct image_header {
    uint64_t key;
    uint64_t code_bytes; /* which decides the distances between the parts */
    uint64_t counts[PART_COUNT];
    uint64_t parts_checksum;
    uint64_t own_checksum;
};

/* Counters are numbered anew in every command. */
struct numbered_vector {
    uint64_t number;
    struct vector vector;
};

struct part_place {
    void *start;
    size_t item_size;
    size_t count;
    size_t capacity;
};

static uint16_t new_numbers[MOST_VECTORS];

bool image_can_hold(const struct cache *cache)
{
    const struct soft_config *config = &cache->config;
    return !cache->is_logged && !(config->classes & ELEMENT_CLASSES) && arch_can_save(cache);
}

static struct part_place fragments_of(const struct cache *cache, const struct code_area *area)
{
    return (struct part_place){ &cache->fragments[area->first_fragment], sizeof(struct fragment),
                                area->next_fragment - area->first_fragment,
                                area->last_fragment - area->first_fragment };
}

static struct part_place code_of(const struct cache *cache, const struct code_area *area,
                                 uint32_t start)
{
    return (struct part_place){ cache->code + start, 1, area->used - start, area->end - start };
}

static void find_parts(const struct cache *cache, struct part_place *parts)
{
    parts[PART_MODULES] = (struct part_place){ (void *)cache->modules, sizeof(struct module),
                                               cache->module_count, MOST_MODULES };
    parts[PART_CHECKSUMS] = (struct part_place){ cache->page_checksums, sizeof(uint64_t),
                                                 cache->checksum_count, MOST_MODULE_PAGES };
    parts[PART_LITERALS] = (struct part_place){ cache->literals, sizeof(uint64_t),
                                                cache->literal_count, cache->literal_capacity };
    parts[PART_FRAGMENTS] = fragments_of(cache, &cache->main);
    parts[PART_TRAMPOLINES] = fragments_of(cache, &cache->trampolines);
    parts[PART_EXITS] = (struct part_place){ cache->exits, sizeof(struct exit), cache->exit_count,
                                             cache->exit_capacity };
    parts[PART_DETAILS] =
        (struct part_place){ cache->details, 1, cache->details_used, cache->main.end };
    parts[PART_STRETCHES] = (struct part_place){ cache->stretches, sizeof(struct stretch),
                                                 cache->stretch_count, process.most_stretches };
    parts[PART_CODE] = code_of(cache, &cache->main, SHARED_CODE_SIZE);
    parts[PART_TRAMPOLINE_CODE] = code_of(cache, &cache->trampolines, cache->main.end);
}

static size_t size_of(const struct part_place *part)
{
    return part->count * part->item_size;
}

static uint64_t checksum_of_parts(const struct part_place *parts)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < PART_COUNT; i++)
        sum = checksum(sum, parts[i].start, size_of(&parts[i]));
    return sum;
}

static uint64_t checksum_of_header(const struct image_header *header)
{
    return checksum(0, header, offsetof(struct image_header, own_checksum));
}

static bool transfer_parts(long call, long fd, const struct part_place *parts)
{
    struct iovec pieces[PART_COUNT];
    size_t total = 0;
    for (size_t i = 0; i < PART_COUNT; i++) {
        pieces[i] = (struct iovec){ parts[i].start, size_of(&parts[i]) };
        total += pieces[i].iov_len;
    }
    return SYS(call, fd, pieces, PART_COUNT) == (long)total;
}

typedef void fragment_visitor(const struct cache *cache, struct fragment *fragment);

static void each_saved_in(const struct cache *cache, const struct code_area *area,
                          fragment_visitor *visit)
{
    for (uint32_t id = area->first_fragment; id < area->next_fragment; id++)
        if (cache->modules[cache->fragments[id].module].can_be_saved)
            visit(cache, &cache->fragments[id]);
}

/* Calls `visit` for each fragment of the modules that are saved. */
static void each_saved(const struct cache *cache, fragment_visitor *visit)
{
    each_saved_in(cache, &cache->main, visit);
    each_saved_in(cache, &cache->trampolines, visit);
}

static void renumber(const struct cache *cache, struct fragment *fragment)
{
    struct step *steps = fragment_steps(cache, fragment);
    for (size_t i = 0; i < fragment->step_count; i++)
        steps[i].vector = new_numbers[steps[i].vector];
    fragment->vector = new_numbers[fragment->vector];
    const struct relocation *relocation = fragment_relocations(cache, fragment);
    for (size_t i = 0; i < fragment->relocation_count; i++, relocation++) {
        uint8_t *site = fragment_entry(cache, fragment) + relocation->offset;
        if (relocation->kind == RELOCATION_COUNTER)
            arch_set_counter(site, new_numbers[arch_counter_at(site)]);
    }
}

static bool number_vectors(const struct part_place *part, bool *have_changed)
{
    const struct numbered_vector *saved = part->start;
    for (size_t fixed = 0; fixed <= EMPTY_VECTOR; fixed++)
        new_numbers[fixed] = (uint16_t)fixed;
    for (size_t i = 0; i < part->count; i++) {
        uint32_t number = vectors_intern(process.vectors, &saved[i].vector, false);
        if (number == NO_VECTOR)
            return false;
        new_numbers[saved[i].number % MOST_VECTORS] = (uint16_t)number;
        *have_changed |= number != saved[i].number;
    }
    return true;
}

/* Modules wake one by one and move apart, so no link may join two of them. */
static void make_dormant(struct cache *cache, const struct code_area *area, uint32_t runs_until_hot)
{
    for (uint32_t id = area->first_fragment; id < area->next_fragment; id++) {
        struct fragment *fragment = &cache->fragments[id];
        fragment->is_dormant = true;
        cache->runs_until_hot[id] = runs_until_hot;
        if (fragment->has_foreign_links && !fragment->is_dead)
            cache_unlink_foreign(cache, fragment);
    }
}

static void take_parts(struct cache *cache, const struct part_place *parts)
{
    cache->module_count = (uint8_t)parts[PART_MODULES].count;
    cache->checksum_count = (uint32_t)parts[PART_CHECKSUMS].count;
    cache->literal_count = (uint32_t)parts[PART_LITERALS].count;
    cache->main.next_fragment += (uint32_t)parts[PART_FRAGMENTS].count;
    cache->trampolines.next_fragment += (uint32_t)parts[PART_TRAMPOLINES].count;
    cache->exit_count = (uint32_t)parts[PART_EXITS].count;
    cache->details_used = (uint32_t)parts[PART_DETAILS].count;
    cache->stretch_count = (uint32_t)parts[PART_STRETCHES].count;
    cache->main.used += (uint32_t)parts[PART_CODE].count;
    cache->trampolines.used += (uint32_t)parts[PART_TRAMPOLINE_CODE].count;
    cache->first_new_fragment = cache->main.next_fragment;
    if (cache->main.next_fragment > MANY_FRAGMENTS)
        cache->bucket_count = HASH_BUCKETS;

    for (size_t i = 0; i < cache->module_count; i++)
        cache->modules[i].is_attached = false;
    make_dormant(cache, &cache->main, cache->config.hot_runs);
    make_dormant(cache, &cache->trampolines, hot_trampoline_runs(cache));
    for (uint32_t id = FIRST_EXIT; id < cache->exit_count; id++)
        arch_emit_stub(cache, id);
}

void image_read(struct cache *cache, long fd, uint64_t key)
{
    struct image_header header = { 0 };
    if (SYS(SYS_read, fd, &header, sizeof header) != (long)sizeof header || header.key != key ||
        header.own_checksum != checksum_of_header(&header) || header.code_bytes != cache->main.end)
        return;
    /* The vectors borrow the place of the stubs, which are written last. */
    struct part_place parts[PART_COUNT] = { [PART_VECTORS] = {
                                                cache->stubs, sizeof(struct numbered_vector), 0,
                                                (size_t)cache->exit_capacity * STUB_SIZE /
                                                    sizeof(struct numbered_vector) } };
    find_parts(cache, parts);
    for (size_t i = 0; i < PART_COUNT; i++) {
        parts[i].count = header.counts[i];
        if (parts[i].count > parts[i].capacity)
            return;
    }
    cache_begin(cache, (struct cache_size){ parts[PART_FRAGMENTS].count, parts[PART_EXITS].count,
                                            parts[PART_DETAILS].count, parts[PART_CODE].count });
    sys_populate(parts[PART_TRAMPOLINES].start, size_of(&parts[PART_TRAMPOLINES]));
    sys_populate(parts[PART_TRAMPOLINE_CODE].start, size_of(&parts[PART_TRAMPOLINE_CODE]));
    bool have_changed = false;
    if (transfer_parts(SYS_readv, fd, parts) && checksum_of_parts(parts) == header.parts_checksum &&
        number_vectors(&parts[PART_VECTORS], &have_changed)) {
        take_parts(cache, parts);
        if (have_changed)
            each_saved(cache, renumber);
    }
    cache->modules[NO_MODULE] = (struct module){ 0 };
}

enum image_verdict image_judge(const struct cache *cache)
{
    uint32_t first_new = cache->first_new_fragment;
    if (first_new && (first_new == cache->main.next_fragment ||
                      cache->main.used - cache->fragments[first_new].start < LEAST_GROWTH))
        return IMAGE_GOOD_ENOUGH;
    size_t useful[2] = { 0 }; /* bytes of code: old, and new */
    for (uint32_t id = cache->main.first_fragment; id < cache->main.next_fragment; id++) {
        const struct fragment *fragment = &cache->fragments[id];
        uint32_t end = id + 1 < cache->main.next_fragment ? fragment[1].start : cache->main.used;
        if (cache->modules[fragment->module].can_be_saved && !fragment->is_dormant)
            useful[id >= first_new] += end - fragment->start;
    }
    if (useful[1] < LEAST_GROWTH + useful[0] / GROWTH_SHARE)
        return IMAGE_GOOD_ENOUGH;
    return first_new && useful[0] + useful[1] < cache->main.used / 2 ? IMAGE_MOSTLY_UNUSED
                                                                     : IMAGE_OUTGROWN;
}

static void note_vectors(const struct cache *cache, struct fragment *fragment)
{
    const struct step *steps = fragment_steps(cache, fragment);
    for (size_t i = 0; i < fragment->step_count; i++)
        new_numbers[steps[i].vector] = true;
    new_numbers[fragment->vector] = true;
    const struct relocation *relocation = fragment_relocations(cache, fragment);
    for (size_t i = 0; i < fragment->relocation_count; i++, relocation++)
        if (relocation->kind == RELOCATION_COUNTER)
            new_numbers[arch_counter_at(fragment_entry(cache, fragment) + relocation->offset)] =
                true;
}

static void collect_vectors(const struct cache *cache, struct part_place *part)
{
    struct numbered_vector *saved = part->start;
    memset(new_numbers, 0, sizeof new_numbers);
    each_saved(cache, note_vectors);
    for (size_t number = EMPTY_VECTOR + 1; number < MOST_VECTORS; number++)
        if (new_numbers[number])
            saved[part->count++] =
                (struct numbered_vector){ number, process.vectors->items[number] };
}

size_t image_write(const struct cache *cache, long fd, uint64_t key, size_t most_bytes)
{
    const size_t room = MOST_VECTORS * sizeof(struct numbered_vector);
    void *vectors = sys_reserve(room, PROT_READ | PROT_WRITE);
    if (!vectors)
        return 0;
    struct part_place parts[PART_COUNT] = {
        [PART_VECTORS] = { vectors, sizeof(struct numbered_vector), 0, MOST_VECTORS }
    };
    collect_vectors(cache, &parts[PART_VECTORS]);
    find_parts(cache, parts);
    struct image_header header = { key, cache->main.end, { 0 }, checksum_of_parts(parts), 0 };
    size_t size = sizeof header;
    for (size_t i = 0; i < PART_COUNT; i++) {
        header.counts[i] = parts[i].count;
        size += size_of(&parts[i]);
    }
    header.own_checksum = checksum_of_header(&header);
    bool is_written = size <= most_bytes &&
                      SYS(SYS_write, fd, &header, sizeof header) == (long)sizeof header &&
                      transfer_parts(SYS_writev, fd, parts);
    SYS(SYS_munmap, vectors, room);
    return is_written ? size : 0;
}
