/*
 * usage: stress SEED [own]
 * Threads that compute, fork, spawn and swap libraries under two timers. Prints how often
 * kernel_branches was called, its turns, and the libraries' FLOPs. With "own", each thread also
 * checks a set of its own. Exits with 1 if anything came out wrong.
 */
#include "kernels.h"

#include <tally/tally.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    ACTIONS = 120,
    SPAWNED_TURNS = 50
};

static struct {
    atomic_ulong calls, turns, plugin_flops, errors;
} * totals;
static _Thread_local atomic_ulong own_flops;
static char *program;
static bool has_own_sets;

static void require(bool condition, const char *what)
{
    if (!condition) {
        totals->errors++;
        fprintf(stderr, "wrong: %s\n", what);
    }
}

static void compute(uint64_t turns)
{
    require(kernel_branches(turns) == BRANCHES_RESULT * turns, "a result");
    totals->calls++;
    totals->turns += turns;
    own_flops += turns;
}

static void tick(int number)
{
    /* On a slow machine the ticks would otherwise leave the threads no time to finish. */
    static _Atomic unsigned ticks;
    if (++ticks == 20000) {
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
        setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
    }
    compute((uint64_t)number);
}

static void wait_for(pid_t child)
{
    int status = 1;
    require(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0, "a child");
}

static void fork_child(uint64_t turns)
{
    pid_t child = fork();
    if (child == 0) {
        compute(turns);
        _exit(0);
    }
    wait_for(child);
}

static void spawn_child(void)
{
    pid_t child;
    require(!posix_spawn(&child, program, NULL, NULL, (char *[]){ program, NULL }, environ),
            "spawn");
    wait_for(child);
    totals->calls++;
    totals->turns += SPAWNED_TURNS;
}

static void use_plugin(uint64_t work)
{
    void *library = dlopen(work == 1 ? TALLY_BUILD_DIR "/tests/soft/plugin1.so"
                                     : TALLY_BUILD_DIR "/tests/soft/plugin2.so",
                           RTLD_NOW);
    require(((kernel *)(uintptr_t)dlsym(library, "plugin_work"))(0) == work, "a library's result");
    dlclose(library);
    totals->plugin_flops += work;
    own_flops += work;
}

static void allow_timers(int how)
{
    sigset_t timers;
    sigemptyset(&timers);
    sigaddset(&timers, SIGALRM);
    sigaddset(&timers, SIGPROF);
    pthread_sigmask(how, &timers, NULL);
}

static void act(unsigned *seed)
{
    int choice = rand_r(seed) % 100;
    uint64_t turns = 1 + (uint64_t)rand_r(seed) % 5000;
    if (choice < 1)
        spawn_child();
    else if (choice < 8)
        fork_child(turns);
    else if (choice < 40)
        use_plugin(1 + turns % 2);
    else
        compute(turns);
}

static void *work(void *argument)
{
    static _Thread_local char stack[1 << 16];
    unsigned seed = (unsigned)(uintptr_t)argument;
    stack_t old;
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, &old);
    struct tally_set *set = NULL;
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = "flops-dp",
                                   .backend = TALLY_BACKEND_SOFT };
    if (has_own_sets)
        require(tally_set_open(&set, &opts, NULL) == 0 && tally_set_start(set, NULL) == 0, "start");
    allow_timers(SIG_UNBLOCK);
    for (int i = 0; i < ACTIONS; i++)
        act(&seed);
    allow_timers(SIG_BLOCK);
    int64_t count = 0;
    if (set)
        require(tally_set_stop(set, NULL) == 0 && tally_set_read_counts(set, &count, NULL) == 0 &&
                    (uint64_t)count == own_flops,
                "a thread's count");
    tally_set_close(set);
    sigaltstack(&old, NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        _exit(kernel_branches(SPAWNED_TURNS) != BRANCHES_RESULT * SPAWNED_TURNS);
    program = argv[0];
    has_own_sets = argc > 2;
    totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    allow_timers(SIG_BLOCK);
    sigaction(SIGALRM,
              &(struct sigaction){ .sa_handler = tick, .sa_flags = SA_ONSTACK | SA_RESTART }, NULL);
    sigaction(SIGPROF, &(struct sigaction){ .sa_handler = tick, .sa_flags = SA_ONSTACK }, NULL);
    const struct itimerval often = { { 0, 300 }, { 0, 300 } };
    setitimer(ITIMER_REAL, &often, NULL);
    setitimer(ITIMER_PROF, &often, NULL);

    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(strtoul(argv[1], NULL, 10) * THREADS + i));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%lu %lu %lu\n", totals->calls, totals->turns, totals->plugin_flops);
    return totals->errors != 0;
}
