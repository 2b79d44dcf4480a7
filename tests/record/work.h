/* Work that causes known events at known addresses. */
#ifndef TALLY_TESTS_RECORD_WORK_H
#define TALLY_TESTS_RECORD_WORK_H

#include "support/sets.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A section to itself gives a function a known start and end. */
#define APART(name) __attribute__((noinline, used, no_sanitize_address, section(#name)))
#define BOUNDS(name) extern const char __start_##name[], __stop_##name[]
#define LIES_IN(name, address)                                                                     \
    ((address) >= (uintptr_t)__start_##name && (address) < (uintptr_t)__stop_##name)

BOUNDS(touching);
BOUNDS(writing);
BOUNDS(spinning);

static _Thread_local struct tally_error why;
static volatile uint64_t watched[2];

/* One page fault a page. */
static APART(touching) void touch(volatile char *pages, size_t count)
{
    for (size_t size = (size_t)getpagesize(), i = 0; i < count; i++)
        pages[i * size] = 1;
}

static APART(writing) void write_watched(size_t which, size_t count)
{
    for (size_t i = 0; i < count; i++)
        watched[which] = i;
}

static APART(spinning) void spin(size_t turns)
{
    for (size_t i = 0; i < turns; i++)
        __asm__ volatile("" ::: "memory");
}

static inline char *fresh_pages(size_t count)
{
    size_t size = count * (size_t)getpagesize();
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

/* The breakpoints on the first `count` words of `watched`. Skips the test where there are none. */
static inline const char *breakpoints(size_t count)
{
    static char names[128];
    int length = snprintf(names, sizeof names, "mem:%p/8:w:u", (void *)&watched[0]);
    if (count > 1)
        snprintf(names + length, sizeof names - (size_t)length, ",mem:%p/8:w:u",
                 (void *)&watched[1]);
    skip_unless("breakpoints");
    return names;
}

static inline uint64_t count_of(struct tally_set *set, size_t event)
{
    int64_t counts[8];
    assert_ok(tally_set_read_counts(set, counts, &why));
    return (uint64_t)counts[event];
}

#endif
