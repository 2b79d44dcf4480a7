/* usage: threads COUNT. Starts so many threads, which all live until the last has started. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t all_started;

static void *wait_for_the_rest(void *unused)
{
    pthread_barrier_wait(&all_started);
    return unused;
}

int main(int argc, char **argv)
{
    unsigned count = argc == 2 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    pthread_t *threads = count ? calloc(count, sizeof *threads) : NULL;
    if (!threads)
        errx(2, "usage: threads COUNT");
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 17);
    pthread_barrier_init(&all_started, NULL, count);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small_stack, wait_for_the_rest, NULL) != 0)
            errx(1, "cannot start thread %u", i);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
