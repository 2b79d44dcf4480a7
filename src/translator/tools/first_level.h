/*
 * A first-level cache and its TLB, arranged so that a hit in both takes one comparison and one
 * store. Nearly all accesses are such hits.
 *
 * A line's low bits choose an entry of `lines`. If the entry has its address, the line is in the
 * cache and its page in the TLB, and the time is all that needs to be noted. Only a miss looks at
 * the ways of a set, and works out from these times which line or page is the least recently used.
 *
 * After a miss the set's next victim is worked out, while the replay goes on. If that line has not
 * been used by the next miss, which is usual, it is still the oldest.
 *
 * A line that is in the cache cannot have its entry while another one does, or while its page is
 * not in the TLB. It is then displaced to an entry that belongs to its way.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_FIRST_LEVEL_H
#define TALLY_TRANSLATOR_TOOLS_FIRST_LEVEL_H

#include "translator/support/sys.h"

enum {
    LINE_BITS = 6,
    LINE_SIZE = 1 << LINE_BITS,
    LINE_ENTRIES = 1 << 16,
    PAGE_HINTS = 1 << 12,
    /* Times go up by this much, which leaves their low bits free for the number of a way. */
    CLOCK_STEP = 16,
};

#define NO_VICTIM 0

struct line_entry {
    guest_address address; /* of the line's first byte; 0 if the entry is free */
    uint64_t last_use;
};

struct cache_way {
    uint32_t entry; /* its offset in `lines`, in bytes */
    uint32_t page;  /* its place in `pages`, unless the line is displaced */
};

struct tlb_way {
    guest_address end; /* of the page; 0 if there is none */
    uint64_t last_use; /* not counting those of `lines` */
    uint64_t lines;    /* a bit for each that has its entry, and for some that had */
};

struct first_level {
    struct line_entry lines[LINE_ENTRIES + SOFT_MOST_FIRST_LINES];
    /* The entries again, of the lines in which a store needs no attention. Only the address is
     * used. */
    struct line_entry writable[LINE_ENTRIES];
    size_t to_writable; /* from an entry of `lines`, in bytes; 0 until they are first used */
    struct soft_geometry cache;
    struct soft_geometry tlb;
    uint16_t page_hints[PAGE_HINTS]; /* by a page's low bits: its likely place in `pages` */
    /* For each set, a time plus a way. NO_VICTIM if any way is empty or displaced. */
    uint64_t victims[SOFT_MOST_FIRST_LINES];
    _Alignas(LINE_SIZE) struct cache_way ways[SOFT_MOST_FIRST_LINES];
    struct tlb_way pages[SOFT_MOST_FIRST_LINES];
};

enum {
    FIRST_LEVEL_MISSED_LINE = 1,
    FIRST_LEVEL_MISSED_PAGE = 2,
};

/* Real processors' geometries do. */
bool first_level_suits(struct soft_geometry cache, struct soft_geometry tlb);
/* It starts as zeros. Without this call, first_level_hits always fails. */
void first_level_set_up(struct first_level *level, struct soft_geometry cache,
                        struct soft_geometry tlb);
/* Returns what missed. */
unsigned first_level_touch(struct first_level *level, guest_address address, uint64_t time);

/* Returns whether the line was in the cache. */
bool first_level_remove(struct first_level *level, guest_address address);
/* The line in a way, by its number among all; or 0. */
guest_address first_level_line(struct first_level *level, size_t way);

static inline size_t entry_number(guest_address address)
{
    return address / LINE_SIZE % LINE_ENTRIES;
}

static inline bool first_level_hits(struct first_level *level, guest_address address, uint64_t time)
{
    struct line_entry *entry = &level->lines[entry_number(address)];
    if (UNLIKELY(address - entry->address >= LINE_SIZE))
        return false;
    entry->last_use = time;
    return true;
}

static inline struct line_entry *entry_at(struct first_level *level, uint32_t offset)
{
    return (struct line_entry *)((uint8_t *)level->lines + offset);
}

/* For a line that is not displaced. Its page takes over its time. */
static inline void first_level_free_entry(struct first_level *level, struct cache_way way)
{
    struct line_entry *entry = entry_at(level, way.entry);
    struct tlb_way *page = &level->pages[way.page];
    page->last_use = entry->last_use > page->last_use ? entry->last_use : page->last_use;
    ((struct line_entry *)((uint8_t *)entry + level->to_writable))->address = 0;
    entry->address = 0;
}

static inline void first_level_fill(struct first_level *level, struct cache_way *way,
                                    struct line_entry line, uint32_t page)
{
    size_t number = entry_number(line.address);
    *way = (struct cache_way){ (uint32_t)(number * sizeof line), page };
    level->lines[number] = line;
    level->pages[page].lines |= (uint64_t)1 << number % 64;
}

static inline uint64_t first_level_oldest(struct first_level *level, const struct cache_way *set,
                                          size_t ways)
{
    /* Two chains of comparisons, which run side by side. */
    uint64_t oldest[2] = { UINT64_MAX, UINT64_MAX };
#pragma GCC unroll 12
    for (size_t i = 0; i < ways; i++) {
        uint64_t age = entry_at(level, set[i].entry)->last_use + i;
        oldest[i % 2] = age < oldest[i % 2] ? age : oldest[i % 2];
    }
    return oldest[0] < oldest[1] ? oldest[0] : oldest[1];
}

/* first_level_touch for the usual miss, which is of the line alone. If this fails, that is to
 * follow. `ways` is the cache's own number; a constant gets code without a loop. */
static inline __attribute__((always_inline)) bool
first_level_replaces(struct first_level *level, guest_address address, uint64_t time, size_t ways)
{
    size_t number = address / LINE_SIZE & (level->cache.sets - 1);
    struct cache_way *set = &level->ways[number * ways];
    uint64_t victim = level->victims[number];
    struct cache_way *way = &set[victim % CLOCK_STEP];
    uint32_t page = level->page_hints[address / PAGE % PAGE_HINTS];
    if (UNLIKELY(level->lines[entry_number(address)].address ||
                 level->pages[page].end != page_down(address) + PAGE || victim == NO_VICTIM))
        return false;
    if (UNLIKELY(entry_at(level, way->entry)->last_use > victim))
        way = &set[first_level_oldest(level, set, ways) % CLOCK_STEP];
    first_level_free_entry(level, *way);
    first_level_fill(level, way, (struct line_entry){ address - address % LINE_SIZE, time }, page);
    level->victims[number] = first_level_oldest(level, set, ways);
    return true;
}

#endif
