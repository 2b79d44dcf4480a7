/* Reading one block of the program's code, and deciding what it counts as. */
#ifndef TALLY_TRANSLATOR_CACHE_SCAN_H
#define TALLY_TRANSLATOR_CACHE_SCAN_H

#include "translator/arch/x86_64/decode.h"
#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"

struct scan {
    uint64_t pc;
    uint8_t variant;
    enum code_kind kind;
    uint16_t registers; /* that it uses */
    uint16_t vector;
    uint32_t burns[SOFT_COUNTDOWNS]; /* the most that it can bring each prompt overflow nearer */
    size_t count;
    struct instruction instructions[MOST_STEPS];
    struct step steps[MOST_STEPS];
};

/* Fails if the first instruction cannot be translated; SOFT_UNREADABLE_CODE if it cannot be
 * fetched. A block of VARIANT_FELL comes out empty instead. */
enum soft_failure scan_block(const struct cache *cache, struct scan *scan);

/* The registers that a traced block may take for itself. */
static inline unsigned spare_registers(unsigned used)
{
    return 0xffffU & ~(used | 1U << RAX | 1U << RCX | 1U << RSP);
}

#endif
