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

void first_level_set_up(struct first_level *level, struct soft_geometry cache,
                        struct soft_geometry tlb)
{
    level->cache = cache;
    level->tlb = tlb;
    for (size_t i = 0; i < (size_t)cache.sets * cache.ways; i++)
        level->ways[i].entry = own_entry(level, &level->ways[i]);
}

static size_t set_number(const struct first_level *level, guest_address address)
{
    return address / LINE_SIZE & (level->cache.sets - 1);
}

/* The way that has the line, or NULL. */
static struct cache_way *find_way(struct first_level *level, guest_address line)
{
    struct cache_way *way = &level->ways[set_number(level, line) * level->cache.ways];
    for (const struct cache_way *end = way + level->cache.ways; way < end; way++)
        if (entry_at(level, way->entry)->address == line)
            return way;
    return NULL;
}

static void free_entry(struct first_level *level, const struct cache_way *way)
{
    if (way->entry & DISPLACED)
        entry_at(level, way->entry)->address = 0;
    else
        first_level_free_entry(level, *way);
}

/* Takes the line out of its entry, and leaves `kept` in the entry of its way. */
static bool displace(struct first_level *level, guest_address line, struct line_entry kept)
{
    struct cache_way *way = find_way(level, line);
    if (!way)
        return false;
    free_entry(level, way);
    way->entry = own_entry(level, way);
    *entry_at(level, way->entry) = kept;
    level->victims[set_number(level, line)] = NO_VICTIM;
    return true;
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
            guest_address line = first_of_lines(oldest, left);
            const struct line_entry *entry = &level->lines[entry_number(line)];
            if (entry->address != line)
                oldest->lines ^= left & -left;
            else if (entry->last_use > oldest->last_use)
                oldest->last_use = entry->last_use;
        }
        if (oldest->last_use == seeming)
            return oldest;
    }
}

/* Sets the page's hint. Returns whether it missed. */
static bool find_page(struct first_level *level, guest_address start)
{
    struct tlb_way *set = &level->pages[start / PAGE % level->tlb.sets * level->tlb.ways];
    struct tlb_way *way = set;
    while (way < set + level->tlb.ways && way->end != start + PAGE)
        way++;
    bool missed = way == set + level->tlb.ways;
    if (missed) {
        way = oldest_page(level, set);
        for (; way->lines; way->lines &= way->lines - 1) {
            guest_address line = first_of_lines(way, way->lines);
            displace(level, line, level->lines[entry_number(line)]);
        }
        way->end = start + PAGE;
    }
    level->page_hints[start / PAGE % PAGE_HINTS] = (uint16_t)(way - level->pages);
    return missed;
}

unsigned first_level_touch(struct first_level *level, guest_address address, uint64_t time)
{
    guest_address line = address - address % LINE_SIZE;
    const struct line_entry *entry = &level->lines[entry_number(line)];
    if (first_level_hits(level, address, time))
        return 0;
    if (entry->address)
        displace(level, entry->address, *entry);
    const uint16_t *hint = &level->page_hints[address / PAGE % PAGE_HINTS];
    bool is_hinted = level->pages[*hint].end == page_down(address) + PAGE;
    unsigned missed =
        !is_hinted && find_page(level, page_down(address)) ? FIRST_LEVEL_MISSED_PAGE : 0;
    level->pages[*hint].last_use = time;
    size_t ways = level->cache.ways;
    if (ways == 8    ? first_level_replaces(level, address, time, 8)
        : ways == 12 ? first_level_replaces(level, address, time, 12)
                     : first_level_replaces(level, address, time, ways))
        return missed | FIRST_LEVEL_MISSED_LINE;

    struct cache_way *set = &level->ways[set_number(level, line) * ways];
    struct cache_way *way = find_way(level, line);
    if (!way) {
        missed |= FIRST_LEVEL_MISSED_LINE;
        way = &set[first_level_oldest(level, set, ways) % CLOCK_STEP];
    }
    free_entry(level, way);
    first_level_fill(level, way, (struct line_entry){ line, time }, *hint);
    uint32_t offsets = 0;
    for (size_t i = 0; i < ways; i++)
        offsets |= set[i].entry;
    if (!(offsets & DISPLACED))
        level->victims[set_number(level, line)] = first_level_oldest(level, set, ways);
    return missed;
}

bool first_level_remove(struct first_level *level, guest_address address)
{
    return displace(level, address - address % LINE_SIZE, (struct line_entry){ 0 });
}

guest_address first_level_line(struct first_level *level, size_t way)
{
    return entry_at(level, level->ways[way].entry)->address;
}
