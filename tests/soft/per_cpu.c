/*
 * usage: per_cpu static|built. Threads that share one processor increment its counter by a
 * restartable sequence until many were aborted. Prints the commits, the sum and the aborts.
 */
#include "special.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    THREADS = 4,
    WANTED_ABORTS = 60
};

static uint64_t counters[CPU_SETSIZE];
static _Atomic uint64_t commits;
static _Atomic uint64_t aborts;
static bool builds_descriptor;

static void *increment(void *unused)
{
    struct rseq_cs room = { 0 };
    while (aborts < WANTED_ABORTS) {
        if (builds_descriptor ? rseq_increment_by_own_descriptor(rseq_area(), counters, &room)
                              : rseq_increment(rseq_area(), counters))
            commits++;
        else
            aborts++;
    }
    rseq_area()->rseq_cs = 0;
    return unused;
}

int main(int argc, char **argv)
{
    builds_descriptor = argc > 1 && !strcmp(argv[1], "built");
    size_t cpu = (size_t)sched_getcpu();
    cpu_set_t one = { 0 };
    CPU_SET(cpu, &one);
    if (!__rseq_size || sched_setaffinity(0, sizeof one, &one) < 0)
        return 1;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, increment, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return printf("%lu %lu %lu\n", commits, counters[cpu], aborts) < 0;
}
