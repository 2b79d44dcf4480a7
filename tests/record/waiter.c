/*
 * Waits in known places for times that it measures itself, and prints them in nanoseconds.
 *
 * usage: waiter [late [lasting]]
 *
 * A late one first waits for the end of its input, and a lasting one never ends.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SHORT_WAITS = 20
};

static volatile int after_call;
static _Atomic long idle_tid;

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static __attribute__((noinline)) void one_long(void)
{
    usleep(200000);
    after_call++;
}

static __attribute__((noinline)) void many_short(void)
{
    for (int i = 0; i < SHORT_WAITS; i++)
        usleep(1000);
    after_call++;
}

static __attribute__((noinline)) void busy(void)
{
    for (uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 30000000;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            after_call++;
}

static __attribute__((noinline)) void for_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        after_call++;
}

static void *for_ever(void *unused)
{
    idle_tid = syscall(SYS_gettid);
    pause();
    after_call++;
    return unused;
}

static bool is_asleep(long tid)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", tid);
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool has_state = fscanf(file, "%*s %*s %c", &state) == 1;
    fclose(file);
    return has_state && state == 'S';
}

static void run(const char *name, void (*step)(void))
{
    uint64_t start = now_ns(CLOCK_MONOTONIC) - now_ns(CLOCK_THREAD_CPUTIME_ID);
    step();
    printf("%s %llu\n", name,
           (unsigned long long)(now_ns(CLOCK_MONOTONIC) - now_ns(CLOCK_THREAD_CPUTIME_ID) - start));
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t idle;
    if (pthread_create(&idle, NULL, for_ever, NULL) != 0)
        return 1;
    if (argc > 1)
        for_input();
    run("one_long", one_long);
    run("many_short", many_short);
    busy();
    /* On a busy machine, the other thread may not have run yet. */
    while (!is_asleep(idle_tid))
        usleep(1000);
    fflush(stdout);
    if (argc > 2)
        pause();
    return 0;
}
