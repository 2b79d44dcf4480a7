/*
 * usage: call_paths FAULTS [PATHS]
 * Takes that many page faults, each at the end of one of so many paths, or 20,000, of 8 to 23 calls
 * among 64 functions. Sampling every fault gives any number of real call chains in little time.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    PATHS = 20000,
    PAGE = 4096,
    PAGES = 256,
    FUNCTIONS = 64,
    CALLEES = 4 /* of each function */
};

typedef void step(volatile char *page, uint64_t turns, unsigned depth);
static step *const steps[FUNCTIONS];

#define DEFINE(high, low)                                                                          \
    static void step_##high##low(volatile char *page, uint64_t turns, unsigned depth)              \
    {                                                                                              \
        if (depth)                                                                                 \
            steps[(0##high##low * 5 + 1 + turns % CALLEES) % FUNCTIONS](page, turns / CALLEES,     \
                                                                        depth - 1);                \
        else                                                                                       \
            (void)*page;                                                                           \
    }
#define NAME(high, low) step_##high##low,
#define EIGHT(F, high)                                                                             \
    F(high, 0) F(high, 1) F(high, 2) F(high, 3) F(high, 4) F(high, 5) F(high, 6) F(high, 7)
#define ALL(F)                                                                                     \
    EIGHT(F, 0) EIGHT(F, 1) EIGHT(F, 2) EIGHT(F, 3) EIGHT(F, 4) EIGHT(F, 5) EIGHT(F, 6) EIGHT(F, 7)

ALL(DEFINE)
static step *const steps[FUNCTIONS] = { ALL(NAME) };

static uint64_t scramble(uint64_t bits)
{
    bits = (bits + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

int main(int argc, char **argv)
{
    const size_t size = (size_t)PAGES * PAGE;
    char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || pages == MAP_FAILED)
        return 2;
    uint64_t faults = strtoull(argv[1], NULL, 10);
    uint64_t paths = argc > 2 ? strtoull(argv[2], NULL, 10) : PATHS;
    for (uint64_t i = 0; i < faults; i++) {
        if (i % PAGES == 0)
            madvise(pages, size, MADV_DONTNEED);
        uint64_t path = scramble(scramble(i) % paths);
        steps[0](pages + i % PAGES * PAGE, path / 16, 7 + (unsigned)(path % 16));
    }
    return 0;
}
