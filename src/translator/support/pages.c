#include "translator/support/pages.h"

enum {
    HUGE_PAGE = 2 << 20,
    /* Below these, small pages are cheaper than moving a range, and than clearing a huge page. */
    LEAST_MOVED = 6 * PAGE,
    LEAST_HUGE = 96 * PAGE,
};

static uint64_t huge_page_up(uint64_t address)
{
    return (address + HUGE_PAGE - 1) & -(uint64_t)HUGE_PAGE;
}

static uint64_t first_huge_page(uint64_t start)
{
    return huge_page_up(start + HUGE_PAGE / 2);
}

void pages_allow_huge(const void *start, const void *end)
{
    uint64_t huge = first_huge_page((uint64_t)start);
    if (huge + HUGE_PAGE <= (uint64_t)end)
        SYS(SYS_madvise, huge, (uint64_t)end - huge, MADV_HUGEPAGE);
}

static size_t moved_size(struct soft_range range)
{
    uint64_t huge = first_huge_page(range.start);
    size_t size = (range.end < huge ? page_up(range.end) : huge) - range.start;
    return range.start % PAGE || size < LEAST_MOVED ? 0 : size;
}

/* A huge page costs the kernel as much as a fifth of its small ones. So the ranges get theirs side
 * by side in a pool, from which they are moved to their places. */
void pages_provide(const struct soft_range *ranges, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += moved_size(ranges[i]);
    size_t pool_size = huge_page_up(total) + HUGE_PAGE;
    void *pool = total < LEAST_HUGE ? NULL : sys_reserve(pool_size, PROT_READ | PROT_WRITE);
    uint64_t first = huge_page_up((uint64_t)pool);
    uint64_t next = first;
    if (pool) {
        SYS(SYS_madvise, first, huge_page_up(total - LEAST_HUGE + 1), MADV_HUGEPAGE);
        sys_populate((const void *)first, total);
        /* Older kernels move only from within one mapping, and this makes it one again. */
        SYS(SYS_madvise, pool, pool_size, MADV_NOHUGEPAGE);
    }
    for (const struct soft_range *range = ranges; range < ranges + count; range++) {
        size_t size = pool ? moved_size(*range) : 0;
        if (size && sys_failed(SYS(SYS_mremap, next, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                                   range->start)))
            size = 0;
        next += size;
        if (range->start + size < range->end)
            sys_populate((const void *)(range->start + size), range->end - range->start - size);
    }
    /* Another thread may already have mapped something where the moved part was. */
    if (pool) {
        SYS(SYS_munmap, pool, first - (uint64_t)pool);
        SYS(SYS_munmap, next, (uint64_t)pool + pool_size - next);
    }
}
