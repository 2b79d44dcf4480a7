/* Two threads that each run known_mix, and then write to their own halves of one cache line. */
#include "simulated/known.h"

#include <pthread.h>

static _Alignas(64) volatile uint64_t shared_line[2];

static void *work(void *argument)
{
    volatile uint64_t *own = argument;
    known_mix(40000);
    for (int i = 0; i < 200000; i++)
        ++*own;
    return NULL;
}

int main(void)
{
    pthread_t other;
    if (pthread_create(&other, NULL, work, (void *)&shared_line[1]) != 0)
        return 1;
    work((void *)&shared_line[0]);
    return pthread_join(other, NULL);
}
