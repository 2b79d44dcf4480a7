/* This machine's caches and TLBs, for the model. */
#include "backend/soft/settings.h"

#include <pthread.h>

/* Typical ones stand in for what the processor does not tell. */
static struct soft_geometry host[CACHE_COUNT] = {
    [CACHE_L1I] = { 64, 8, 6 },     [CACHE_L1D] = { 64, 8, 6 },    [CACHE_L2] = { 1024, 16, 6 },
    [CACHE_LLC] = { 16384, 16, 6 }, [CACHE_ITLB] = { 128, 8, 12 }, [CACHE_DTLB] = { 256, 8, 12 },
};

#ifdef __x86_64__
#include <cpuid.h>

struct leaf {
    unsigned a, b, c, d;
};

static struct leaf ask(unsigned number, unsigned index)
{
    struct leaf leaf = { 0 };
    __get_cpuid_count(number, index, &leaf.a, &leaf.b, &leaf.c, &leaf.d);
    return leaf;
}

/* Intel's leaf 4 and AMD's 0x8000001d have one layout. */
static void read_caches(unsigned number)
{
    enum {
        INSTRUCTIONS_ONLY = 2
    };
    struct leaf leaf;
    for (unsigned i = 0; i < 8 && (leaf = ask(number, i)).a & 31; i++) {
        unsigned level = leaf.a >> 5 & 7;
        enum soft_cache which = level == 1
                                    ? ((leaf.a & 31) == INSTRUCTIONS_ONLY ? CACHE_L1I : CACHE_L1D)
                                : level == 2 ? CACHE_L2
                                             : CACHE_LLC;
        if (level <= 3 && leaf.c < (level == 1 ? 256 : 1U << 21) && leaf.b >> 22 < 256)
            host[which] = (struct soft_geometry){ leaf.c + 1, (leaf.b >> 22) + 1,
                                                  (uint32_t)__builtin_ctz((leaf.b & 0xfff) + 1) };
    }
}

/* The second-level TLBs for small pages: a miss there is what hardware counts. */
static void read_tlbs(void)
{
    static const uint8_t amd_ways[16] = { 0, 1, 2, 3, 4, 6, 8, 0, 16, 0, 32, 48, 64, 96, 128 };
    unsigned both = ask(0x80000006, 0).b;
    for (enum soft_cache which = CACHE_ITLB; which <= CACHE_DTLB; which++, both >>= 16) {
        uint32_t ways = amd_ways[both >> 12 & 15];
        uint32_t entries = both & 0xfff;
        /* Recent models give the size in other units, which shows as a very small one. */
        if (ways && entries >= 512 && entries % ways == 0)
            host[which] = (struct soft_geometry){ entries / ways, ways, 12 };
    }
    for (unsigned i = 0, last = ask(0x18, 0).a; i <= last && i < 16; i++) {
        struct leaf leaf = ask(0x18, i);
        if (leaf.b & 1 && (leaf.d >> 5 & 7) == 2 && leaf.c && leaf.b >> 16 &&
            (uint64_t)leaf.c * (leaf.b >> 16) <= SOFT_MOST_FIRST_LINES)
            host[CACHE_ITLB] = host[CACHE_DTLB] =
                (struct soft_geometry){ leaf.c, leaf.b >> 16, 12 };
    }
}

static void read_host(void)
{
    read_caches(ask(4, 0).a ? 4 : 0x8000001d);
    read_tlbs();
}
#else
static void read_host(void)
{
}
#endif

void soft_geometry_complete(struct soft_geometry geometry[CACHE_COUNT])
{
    /* Once, since a hypervisor takes long over each question. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_host);
    for (size_t i = 0; i < CACHE_COUNT; i++)
        if (!geometry[i].sets)
            geometry[i] = host[i];
}
