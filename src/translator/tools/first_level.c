#include "translator/tools/first_level.h"

_Static_assert(SOFT_MOST_FIRST_LINES - 1 <= UINT16_MAX, "a hint can name any way");
_Static_assert(PAGE / LINE_SIZE == 64, "a word has a bit for each line of a page");

enum {
    /* A power of two, so the offsets of displaced lines have this bit. */
    DISPLACED = LINE_ENTRIES * sizeof(struct line_entry)
};

bool first_level_suits(struct soft_geometry cache, struct soft_geometry tlb)
{
    return cache.line_bits == LINE_BITS && cache.sets > 1 && LINE_ENTRIES % cache.sets == 0 &&
           cache.ways <= CLOCK_STEP && 1 << tlb.line_bits == PAGE;
}

static uint32_t own_entry(const struct first_level *level, const struct cache_way *way)
{
    return (uint32_t)(DISPLACED + (size_t)(way - level->ways) * sizeof(struct line_entry));
}

static struct line_entry *entry_at(struct first_level *level, uint32_t offset)
{
    return (struct line_entry *)((uint8_t *)level->lines + offset);
}

void first_level_set_up(struct first_level *level, struct soft_geometry cache,
                        struct soft_geometry tlb)
{
    level->cache = cache;
    level->tlb = tlb;
    for (size_t i = 0; i < (size_t)cache.sets * cache.ways; i++)
        level->ways[i].entry = own_entry(level, &level->ways[i]);
}

static struct cache_way *set_of(struct first_level *level, guest_address address)
{
    return &level->ways[(address / LINE_SIZE & (level->cache.sets - 1)) * level->cache.ways];
}

static uint64_t line_bit(guest_address address)
{
    return (uint64_t)1 << address / LINE_SIZE % 64;
}

/* Its page takes over the line's time. */
static inline void free_entry(struct first_level *level, const struct cache_way *way)
{
    struct line_entry *entry = entry_at(level, way->entry);
    if (LIKELY(!(way->entry & DISPLACED))) {
        struct tlb_way *page = &level->pages[way->page];
        page->last_use = entry->last_use > page->last_use ? entry->last_use : page->last_use;
        page->lines &= ~line_bit(entry->address);
        ((struct line_entry *)((uint8_t *)entry + level->to_writable))->address = 0;
    }
    entry->address = 0;
}

static __attribute__((noinline)) void displace(struct first_level *level, guest_address address)
{
    struct cache_way *way = set_of(level, address);
    while (entry_at(level, way->entry)->address != address)
        way++;
    *entry_at(level, own_entry(level, way)) = *entry_at(level, way->entry);
    free_entry(level, way);
    way->entry = own_entry(level, way);
}

static guest_address first_of_lines(const struct tlb_way *page, uint64_t lines)
{
    return page->end - PAGE + (guest_address)__builtin_ctzll(lines) * LINE_SIZE;
}

/* Only a page that seems the oldest has the times of its lines looked at. */
static struct tlb_way *oldest_page(struct first_level *level, struct tlb_way *set)
{
    for (;;) {
        struct tlb_way *oldest = set;
        for (struct tlb_way *way = set + 1; way < set + level->tlb.ways; way++)
            oldest = way->last_use < oldest->last_use ? way : oldest;
        uint64_t seeming = oldest->last_use;
        for (uint64_t left = oldest->lines; left; left &= left - 1) {
            uint64_t time = level->lines[entry_number(first_of_lines(oldest, left))].last_use;
            oldest->last_use = time > oldest->last_use ? time : oldest->last_use;
        }
        if (oldest->last_use == seeming)
            return oldest;
    }
}

/* Sets the page's hint. Returns whether it missed. */
static __attribute__((noinline)) bool find_page(struct first_level *level, guest_address start)
{
    struct tlb_way *set = &level->pages[start / PAGE % level->tlb.sets * level->tlb.ways];
    struct tlb_way *way = set;
    while (way < set + level->tlb.ways && way->end != start + PAGE)
        way++;
    bool missed = way == set + level->tlb.ways;
    if (missed) {
        way = oldest_page(level, set);
        while (way->lines)
            displace(level, first_of_lines(way, way->lines));
        way->end = start + PAGE;
    }
    level->page_hints[start / PAGE % PAGE_HINTS] = (uint16_t)(way - level->pages);
    return missed;
}

/* The way that has the line, displaced; or else the least recently used one. */
static inline struct cache_way *find_way(struct first_level *level, guest_address line, size_t ways)
{
    struct cache_way *set = set_of(level, line);
    uint64_t oldest = UINT64_MAX;
    uint32_t offsets = 0;
#pragma GCC unroll 12
    for (size_t i = 0; i < ways; i++) {
        uint64_t age = entry_at(level, set[i].entry)->last_use + i;
        oldest = age < oldest ? age : oldest;
        offsets |= set[i].entry;
    }
    for (size_t i = 0; UNLIKELY(offsets & DISPLACED) && i < ways; i++)
        if (entry_at(level, set[i].entry)->address == line)
            return &set[i];
    return &set[oldest % CLOCK_STEP];
}

unsigned first_level_touch(struct first_level *level, guest_address address, uint64_t time)
{
    guest_address line = address - address % LINE_SIZE;
    struct line_entry *entry = &level->lines[entry_number(line)];
    if (UNLIKELY(entry->address)) {
        if (first_level_hits(level, address, time))
            return 0;
        displace(level, entry->address);
    }
    const uint16_t *hint = &level->page_hints[address / PAGE % PAGE_HINTS];
    bool is_hinted = level->pages[*hint].end == page_down(address) + PAGE;
    unsigned missed =
        UNLIKELY(!is_hinted) && find_page(level, page_down(address)) ? FIRST_LEVEL_MISSED_PAGE : 0;

    /* The usual sizes get code without a loop. */
    size_t ways = level->cache.ways;
    struct cache_way *way = ways == 8    ? find_way(level, line, 8)
                            : ways == 12 ? find_way(level, line, 12)
                                         : find_way(level, line, ways);
    missed |= entry_at(level, way->entry)->address != line ? FIRST_LEVEL_MISSED_LINE : 0;
    free_entry(level, way);
    *way = (struct cache_way){ (uint32_t)(entry_number(line) * sizeof *entry), *hint };
    *entry = (struct line_entry){ line, time };
    level->pages[*hint].last_use = time;
    level->pages[*hint].lines |= line_bit(line);
    return missed;
}

bool first_level_remove(struct first_level *level, guest_address address)
{
    struct cache_way *way = set_of(level, address);
    for (const struct cache_way *end = way + level->cache.ways; way < end; way++) {
        if (entry_at(level, way->entry)->address == address - address % LINE_SIZE) {
            free_entry(level, way);
            way->entry = own_entry(level, way);
            *entry_at(level, way->entry) = (struct line_entry){ 0 };
            return true;
        }
    }
    return false;
}

guest_address first_level_line(struct first_level *level, size_t way)
{
    return entry_at(level, level->ways[way].entry)->address;
}
