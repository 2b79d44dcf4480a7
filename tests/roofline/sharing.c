/*
 * usage: sharing FIRST SECOND ORDER
 *
 * Two threads each do something to one cache line, or to two. The order says what keeps the second
 * from starting before the first has ended. "scheduler" is a pipe, of which the model knows
 * nothing, and so stands for a machine that is too busy to run both at once. With "spin" the
 * second spins on a flag, after setting which the first stalls, as if it had been preempted.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, aligned(64)))
#define OWN_LINE __attribute__((aligned(64)))

enum {
    TIMES = 200000,
    TURNS = 2000,
    BUFFER_WORDS = 4096,
};

static volatile long counters[16] OWN_LINE;
static volatile long buffer[BUFFER_WORDS] OWN_LINE;
static volatile long *on_heap OWN_LINE;
static const char *order OWN_LINE;
static int pipe_ends[2];
static pthread_barrier_t barrier OWN_LINE;
static sem_t semaphores[2] OWN_LINE;
static atomic_int flag OWN_LINE;
static atomic_int is_spinning OWN_LINE;
static pthread_mutex_t mutex OWN_LINE = PTHREAD_MUTEX_INITIALIZER;

static SEPARATE void add(volatile long *counter)
{
    for (int i = 0; i < TIMES; i++)
        __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); /* ADDS */
}

static SEPARATE void update(volatile long *counter)
{
    for (int i = 0; i < TIMES; i++)
        ++*counter; /* UPDATES */
}

static SEPARATE void look(const volatile long *counter)
{
    for (int i = 0; i < TIMES; i++)
        (void)*counter; /* LOOKS */
}

static SEPARATE void add_with_lock(void)
{
    for (int i = 0; i < TIMES / 10; i++) {
        pthread_mutex_lock(&mutex);
        ++*counters;
        pthread_mutex_unlock(&mutex);
    }
}

static SEPARATE void take_turns(long self)
{
    for (int i = 0; i < TURNS; i++) {
        if (i || self)
            sem_wait(&semaphores[self]);
        for (int again = 0; again < 20; again++)
            counters[self]++;
        sem_post(&semaphores[!self]);
    }
}

/* An action is a letter and the index of a counter. */
static void act(const char *action)
{
    long index = strtol(action + 1, NULL, 10);
    if (*action == 'a' || *action == 'h')
        add((*action == 'a' ? counters : on_heap) + index);
    else if (*action == 'u')
        update(counters + index);
    else if (*action == 'l')
        look(counters + index);
    else if (*action == 'm')
        add_with_lock();
    else if (*action == 't')
        take_turns(index);
    for (size_t i = 0; *action == 'f' && i < BUFFER_WORDS; i++)
        buffer[i] = index;
    for (size_t i = 0; *action == 'r' && i < BUFFER_WORDS; i++)
        (void)buffer[i];
}

static bool is(const char *name)
{
    return strcmp(order, name) == 0;
}

/* Takes many milliseconds, with too few blocks to fill the access log. */
static SEPARATE void set_and_stall(atomic_int *word)
{
    *word = 1;
#ifdef __x86_64__
    for (int i = 0; i < 2000; i++)
        __asm__ volatile(".rept 100; pause; .endr");
#endif
}

static void *first(void *action)
{
    atomic_int unused;
    /* Translating it would replay the log. */
    if (is("spin"))
        set_and_stall(&unused);
    act(action);
    if (is("spin")) {
        /* The last sleep empties the log, and lets the second thread spin for a while. */
        for (bool is_last = false; !is_last; usleep(5000))
            is_last = is_spinning;
        set_and_stall(&flag);
    }
    if (is("barrier"))
        pthread_barrier_wait(&barrier);
    if (is("semaphore"))
        sem_post(semaphores);
    if (is("flag"))
        flag = 1;
    if ((is("scheduler") || is("flag")) && write(pipe_ends[1], "", 1) != 1)
        abort();
    return NULL;
}

static void *second(void *action)
{
    char byte;
    if (is("barrier"))
        pthread_barrier_wait(&barrier);
    if (is("semaphore"))
        sem_wait(semaphores);
    if (is("spin")) {
        is_spinning = 1;
        while (!flag) {
        }
    }
    if ((is("scheduler") || is("flag")) && read(pipe_ends[0], &byte, 1) != 1)
        abort();
    if (is("flag") && !flag)
        abort();
    act(action);
    return NULL;
}

static SEPARATE volatile long *make_counters(void)
{
    return aligned_alloc(64, sizeof counters); /* MAKES */
}

int main(int argc, char **argv)
{
    if (argc != 4 || pipe(pipe_ends) < 0)
        return 2;
    order = argv[3];
    on_heap = make_counters();
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphores[0], 0, 0);
    sem_init(&semaphores[1], 0, 0);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, argv[1]);
    if (is("join"))
        pthread_join(threads[0], NULL);
    /* The first may well have ended before the second starts. */
    if (is("late"))
        usleep(300000);
    pthread_create(&threads[1], NULL, second, argv[2]);
    if (!is("join"))
        pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
