/* Which threads hold each cache line, and what was last stored to it. See sharing.h. */
#ifndef TALLY_TRANSLATOR_TOOLS_LINE_DIRECTORY_H
#define TALLY_TRANSLATOR_TOOLS_LINE_DIRECTORY_H

#include "translator/core/instruction.h"

enum {
    LINE = 64,
    DIRECTORY_BITS = 19,
    MOST_EARLIER_BY = (1 << 24) - 1,
};

/* Read and written as one word, since a mixture of two threads' stores would pass for a signal. */
union recent_stores {
    struct {
        /* A bit for every four bytes of the last stores, and of those in an earlier period. */
        uint16_t words;
        uint16_t earlier_words;
        uint32_t earlier_by : 24;
        uint32_t writer : 8; /* the low bits of the entry's */
    };
    uint64_t whole;
};

/* Threads may change it at once. Each field stays valid, but may differ from one read to the next.
 */
struct directory_entry {
    uint64_t line_number : 48;
    uint64_t writer : 16; /* the latest, plus one */
    uint64_t holders;     /* a sharer has bit number % 64 */
    union recent_stores stores;
    uint64_t time : 45;
    uint64_t stores_to_watch : 3;
    /* Bit number % 16 for the sharers that may have a record. It is no bit-field, since a store to
     * its neighbours could then lose the bit of a thread that will not come back to set it. */
    uint16_t recorded;
};
_Static_assert(sizeof(struct directory_entry) == 32, "two to a cache line");

/* The entries are followed by what store_pc_of finds. */
#define DIRECTORY_BYTES ((sizeof(struct directory_entry) + sizeof(guest_address)) << DIRECTORY_BITS)
extern struct directory_entry *line_directory __attribute__((visibility("hidden")));

/* Threads' stacks and malloc's arenas lie at multiples of large powers of two. */
static inline struct directory_entry *entry_of(guest_address line)
{
    uint64_t number = line / LINE;
    return &line_directory[(number + (number >> DIRECTORY_BITS) * 0x9e377) %
                           (1U << DIRECTORY_BITS)];
}

/* The instruction of the latest store, which is kept only if samples are taken. */
static inline guest_address *store_pc_of(guest_address line)
{
    guest_address *all = (guest_address *)(line_directory + (1U << DIRECTORY_BITS));
    return &all[entry_of(line) - line_directory];
}

static inline uint64_t bytes_in_words(unsigned words)
{
    uint64_t bytes = 0;
    for (; words; words &= words - 1)
        bytes |= (uint64_t)0xf << 4 * __builtin_ctz(words);
    return bytes;
}

/* Clears only the bits of `recorded` that it has seen. */
static inline struct directory_entry *claim_entry(guest_address line, uint64_t holder)
{
    struct directory_entry *entry = entry_of(line);
    /* The first store to a page faults, and another thread may use the entry all that while. */
    if (!entry->line_number)
        __atomic_fetch_or((volatile uint16_t *)&entry->recorded, 0, __ATOMIC_ACQ_REL);
    uint16_t stale = __atomic_load_n(&entry->recorded, __ATOMIC_ACQUIRE);
    if (entry->line_number == line / LINE)
        return entry;
    entry->line_number = line / LINE & ((1ULL << 48) - 1);
    entry->writer = 0;
    entry->holders = holder;
    entry->stores.whole = 0;
    entry->time = 0;
    entry->stores_to_watch = 0;
    if (stale)
        __atomic_fetch_and(&entry->recorded, (uint16_t)~stale, __ATOMIC_RELAXED);
    return entry;
}

/* A writer's stores from `period_start` on go together. */
static inline void note_store(struct directory_entry *entry, uint16_t writer, uint64_t time,
                              uint64_t period_start, uint16_t words)
{
    union recent_stores stores = { .whole = *(volatile uint64_t *)&entry->stores.whole };
    uint64_t since = time - entry->time;
    if (entry->writer != writer || stores.writer != (uint8_t)writer) {
        stores.earlier_words = 0;
    } else if (entry->time >= period_start) {
        words |= stores.words;
    } else if (stores.words & ~words) {
        stores.earlier_words = stores.words;
        stores.earlier_by = 0;
    }
    if (since + stores.earlier_by > MOST_EARLIER_BY)
        stores.earlier_words = 0;
    stores.earlier_by = (since + stores.earlier_by) & MOST_EARLIER_BY;
    stores.words = words;
    stores.writer = (uint8_t)writer;
    *(volatile uint64_t *)&entry->stores.whole = stores.whole;
    entry->time = time & ((1ULL << 45) - 1);
    entry->writer = writer;
}

/* Without the stores, if another thread is just replacing them. */
static inline struct directory_entry copy_entry(const struct directory_entry *entry)
{
    struct directory_entry copy = *(const volatile struct directory_entry *)entry;
    if (copy.stores.writer != (uint8_t)copy.writer)
        copy.stores.whole = 0;
    return copy;
}

#endif
