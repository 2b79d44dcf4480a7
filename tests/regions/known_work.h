/* Work whose counts are known. */
#ifndef TALLY_TESTS_REGIONS_KNOWN_WORK_H
#define TALLY_TESTS_REGIONS_KNOWN_WORK_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* One page fault a page. The sanitizer would add those of its shadow memory. */
static inline __attribute__((no_sanitize_address)) void fault(long pages)
{
    size_t page = (size_t)getpagesize();
    size_t size = (size_t)(pages + 1) * page;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < (size_t)pages; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, size);
}

/* Two instructions a turn, and at least one turn. */
static inline void spin(long turns)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

#endif
