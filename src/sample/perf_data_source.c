#include "sample/perf_sample.h"

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
    NO_LEVEL_NUMBER = 0xf,
};

/* Newer kernels give a level as mem_lvl_num, and older ones only as mem_lvl bits, of which the
 * farthest counts. Numbers 5 and 6 are miss buffers behind the first level. */
static const struct {
    uint8_t level;
    uint8_t number;
    uint16_t bits;
} levels[] = {
    { TALLY_LEVEL_UNCACHED, 0x8, PERF_MEM_LVL_UNC },
    { TALLY_LEVEL_IO, 0xa, PERF_MEM_LVL_IO },
    { TALLY_LEVEL_CXL, 0x9, 0 },
    { TALLY_LEVEL_PERSISTENT, 0xe, 0 },
    { TALLY_LEVEL_DRAM, 0xd, PERF_MEM_LVL_LOC_RAM | REMOTE_RAM },
    { TALLY_LEVEL_PEER_CACHE, 0xb, REMOTE_CACHE },
    { TALLY_LEVEL_L4, 0x4, 0 },
    { TALLY_LEVEL_L4, 0x6, 0 },
    { TALLY_LEVEL_L3, 0x3, PERF_MEM_LVL_L3 },
    { TALLY_LEVEL_L2, 0x2, PERF_MEM_LVL_L2 },
    { TALLY_LEVEL_FILL_BUFFER, 0xc, PERF_MEM_LVL_LFB },
    { TALLY_LEVEL_FILL_BUFFER, 0x5, 0 },
    { TALLY_LEVEL_L1, 0x1, PERF_MEM_LVL_L1 },
};

static uint8_t level_of(uint64_t number, uint64_t bits)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].number == number)
            return levels[i].level;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].bits & bits)
            return levels[i].level;
    return TALLY_LEVEL_UNKNOWN;
}

static uint8_t tlb_of(uint64_t bits)
{
    if (bits & (PERF_MEM_TLB_WK | PERF_MEM_TLB_OS))
        return TALLY_TLB_MISS;
    if (!(bits & PERF_MEM_TLB_HIT))
        return bits & PERF_MEM_TLB_MISS ? TALLY_TLB_MISS : TALLY_TLB_UNKNOWN;
    switch (bits & (PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2)) {
    case PERF_MEM_TLB_L1:
        return TALLY_TLB_L1;
    case PERF_MEM_TLB_L2:
        return TALLY_TLB_L2;
    default:
        return TALLY_TLB_HIT;
    }
}

bool perf_data_source(uint64_t bits, struct tally_data_source *source)
{
    uint64_t level_bits = bits >> PERF_MEM_LVL_SHIFT;
    *source = (struct tally_data_source){
        /* enum tally_access has the kernel's order, without its bit for "not available". */
        .access = bits >> 1 & 0xf,
        .level = level_of(bits >> PERF_MEM_LVLNUM_SHIFT & 0xf, level_bits),
        .tlb = tlb_of(bits >> PERF_MEM_TLB_SHIFT),
        .remote = (bits >> PERF_MEM_REMOTE_SHIFT & 1) || (level_bits & (REMOTE_RAM | REMOTE_CACHE)),
        .modified = bits >> PERF_MEM_SNOOP_SHIFT & PERF_MEM_SNOOP_HITM,
        .locked = bits >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED,
    };
    source->missed =
        source->level && (level_bits & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS;
    return source->access || source->level || source->tlb;
}

uint64_t perf_data_source_bits(const struct tally_data_source *source)
{
    static const uint8_t tlbs[] = {
        [TALLY_TLB_UNKNOWN] = PERF_MEM_TLB_NA,
        [TALLY_TLB_HIT] = PERF_MEM_TLB_HIT,
        [TALLY_TLB_L1] = PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1,
        [TALLY_TLB_L2] = PERF_MEM_TLB_HIT | PERF_MEM_TLB_L2,
        [TALLY_TLB_MISS] = PERF_MEM_TLB_MISS,
    };
    size_t i = 0;
    while (i < COUNT_OF(levels) && levels[i].level != source->level)
        i++;
    uint64_t number = NO_LEVEL_NUMBER, level_bits = PERF_MEM_LVL_NA;
    if (i < COUNT_OF(levels)) {
        number = levels[i].number;
        level_bits =
            (source->remote ? 0U : levels[i].bits & ~(unsigned)(REMOTE_RAM | REMOTE_CACHE)) |
            (source->missed ? PERF_MEM_LVL_MISS : PERF_MEM_LVL_HIT);
    }
    return (source->access ? (uint64_t)source->access << 1 : PERF_MEM_OP_NA) |
           level_bits << PERF_MEM_LVL_SHIFT | number << PERF_MEM_LVLNUM_SHIFT |
           (uint64_t)tlbs[source->tlb < COUNT_OF(tlbs) ? source->tlb : 0] << PERF_MEM_TLB_SHIFT |
           (uint64_t)source->remote << PERF_MEM_REMOTE_SHIFT |
           (source->modified ? PERF_MEM_S(SNOOP, HITM) : PERF_MEM_S(SNOOP, NA)) |
           (source->locked ? PERF_MEM_S(LOCK, LOCKED) : 0);
}
