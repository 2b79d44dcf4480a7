#include "sample/perf_sample.h"

/* By mem_lvl_num, which newer kernels fill in. 5 and 6 are miss buffers behind the first level. */
static const uint8_t level_of_number[16] = {
    [0x1] = TALLY_LEVEL_L1,         [0x2] = TALLY_LEVEL_L2,          [0x3] = TALLY_LEVEL_L3,
    [0x4] = TALLY_LEVEL_L4,         [0x5] = TALLY_LEVEL_FILL_BUFFER, [0x6] = TALLY_LEVEL_L4,
    [0x8] = TALLY_LEVEL_UNCACHED,   [0x9] = TALLY_LEVEL_CXL,         [0xa] = TALLY_LEVEL_IO,
    [0xb] = TALLY_LEVEL_PEER_CACHE, [0xc] = TALLY_LEVEL_FILL_BUFFER, [0xd] = TALLY_LEVEL_DRAM,
    [0xe] = TALLY_LEVEL_PERSISTENT,
};

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
};

/* By the older mem_lvl bits, of which the farthest counts. */
static const struct {
    uint16_t bits;
    uint8_t level;
} level_of_bits[] = {
    { PERF_MEM_LVL_UNC, TALLY_LEVEL_UNCACHED },
    { PERF_MEM_LVL_IO, TALLY_LEVEL_IO },
    { PERF_MEM_LVL_LOC_RAM | REMOTE_RAM, TALLY_LEVEL_DRAM },
    { REMOTE_CACHE, TALLY_LEVEL_PEER_CACHE },
    { PERF_MEM_LVL_L3, TALLY_LEVEL_L3 },
    { PERF_MEM_LVL_L2, TALLY_LEVEL_L2 },
    { PERF_MEM_LVL_LFB, TALLY_LEVEL_FILL_BUFFER },
    { PERF_MEM_LVL_L1, TALLY_LEVEL_L1 },
};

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
    uint64_t levels = bits >> PERF_MEM_LVL_SHIFT;
    *source = (struct tally_data_source){
        /* enum tally_access has the kernel's order, without its bit for "not available". */
        .access = bits >> 1 & 0xf,
        .level = level_of_number[bits >> PERF_MEM_LVLNUM_SHIFT & 0xf],
        .tlb = tlb_of(bits >> PERF_MEM_TLB_SHIFT),
        .remote = (bits >> PERF_MEM_REMOTE_SHIFT & 1) || (levels & (REMOTE_RAM | REMOTE_CACHE)),
        .modified = bits >> PERF_MEM_SNOOP_SHIFT & PERF_MEM_SNOOP_HITM,
        .locked = bits >> PERF_MEM_LOCK_SHIFT & PERF_MEM_LOCK_LOCKED,
    };
    for (size_t i = 0; i < COUNT_OF(level_of_bits) && !source->level; i++)
        if (levels & level_of_bits[i].bits)
            source->level = level_of_bits[i].level;
    source->missed =
        source->level && (levels & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS;
    return source->access || source->level || source->tlb;
}
