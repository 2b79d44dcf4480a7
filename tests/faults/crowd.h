/* The same work in several threads at once. `make test-threads` adds ThreadSanitizer. */
#ifndef TALLY_TESTS_FAULTS_CROWD_H
#define TALLY_TESTS_FAULTS_CROWD_H

#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ROUNDS = 2,
    PAGES = 64
};

/* cmocka's assertions belong to the main thread. */
#define check(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

static inline _Noreturn void give_up(const char *cause, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, cause);
    abort();
}

struct crowd {
    void (*work)(void *context);
    void *context;
    pthread_barrier_t start;
};

static inline void *run_member(void *argument)
{
    struct crowd *crowd = argument;
    pthread_barrier_wait(&crowd->start);
    for (int round = 0; round < ROUNDS; round++)
        crowd->work(crowd->context);
    return NULL;
}

static inline void in_threads(void (*work)(void *), void *context)
{
    struct crowd crowd = { .work = work, .context = context };
    pthread_t threads[THREADS];
    pthread_barrier_init(&crowd.start, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_member, &crowd), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&crowd.start);
}

static inline void fault_pages(void)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
}

#endif
