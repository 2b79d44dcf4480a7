/* Coroutines for test_exact_stacks.py. usage: stacks SCENE NUMBER */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define KEPT static __attribute__((noinline, used))

enum {
    ROOM = 1 << 16,
    ALIGNMENT = 16,
    MOST_STACKS = 1000000,
};

/* With `traps`, a signal comes between the change of stacks and the return. */
void switch_stacks(void **own, void *other, bool traps);
/* Each runs 101 instructions. */
void inside(void);
void outside(void);
__asm__(".text\n"
        ".type switch_stacks, @function\n"
        "switch_stacks:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "test %dl, %dl; jz 1f; int3; 1:\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr\n"
        "ret\n"
        ".size switch_stacks, . - switch_stacks\n"
        ".irp name, inside, outside\n"
        ".type \\name, @function\n"
        "\\name: .fill 100, 1, 0x90; ret\n"
        ".size \\name, . - \\name\n"
        ".endr\n");

static void *resumer, *suspended;
static bool traps;
static long number;
static volatile int sink;
static _Alignas(ALIGNMENT) char low[2][ROOM];
static _Alignas(ALIGNMENT) char many[2 * ROOM + ALIGNMENT * MOST_STACKS];

static void prepare(char *stack, void (*function)(void))
{
    uintptr_t *top = (uintptr_t *)(void *)(stack + ROOM);
    top[-2] = (uintptr_t)function;
    suspended = top - 8;
}

KEPT void resume(void)
{
    switch_stacks(&resumer, suspended, traps);
    outside();
    sink = 1;
}

KEPT void yield(void)
{
    switch_stacks(&suspended, resumer, traps);
    sink = 1;
}

KEPT void coroutine(void)
{
    for (;;) {
        inside();
        yield();
    }
}

KEPT void successor(void)
{
    void *ended;
    inside();
    /* Next to the last stack but one, so that it is clear of this one. */
    number--;
    prepare(many + ALIGNMENT * number + number % 2 * ROOM, successor);
    switch_stacks(&ended, number ? suspended : resumer, false);
    sink = 1;
}

/* To the other of two coroutines. */
KEPT void hand_over(void)
{
    switch_stacks(&suspended, suspended, false);
    inside();
    yield();
    sink = 1;
}

KEPT void heir(void)
{
    hand_over();
    sink = 2;
}

KEPT void executor(void)
{
    prepare(low[0], heir);
    for (;;)
        switch_stacks(&suspended, suspended, false);
}

/* It never goes on, and its heir comes to wait at the very same place. */
KEPT void testator(void)
{
    prepare(low[1], executor);
    hand_over();
    sink = 3;
}

KEPT void handler(int signal_number)
{
    if (signal_number == SIGUSR1)
        resume();
    sink = 1;
}

KEPT void *worker(void *unused)
{
    for (long i = 0; i < number; i++)
        resume();
    return unused;
}

/* The child tries to exec until the file is gone. */
static void leave_child(const char *file)
{
    int ends[2];
    char byte = 0;
    if (pipe(ends) || fork()) {
        close(ends[1]);
        sink = (int)read(ends[0], &byte, 1);
        return;
    }
    inside();
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    close(ends[1]);
    while (access(file, F_OK) == 0)
        execl("/", "/", NULL);
}

int main(int argc, char **argv)
{
    _Alignas(ALIGNMENT) char high[ROOM];
    const char *scene = argc > 2 ? argv[1] : "";
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    prepare(strstr(scene, "high") ? high : low[0], coroutine);
    if (strstr(scene, "own-stack"))
        sigaltstack(&(stack_t){ .ss_sp = low[1], .ss_size = ROOM }, NULL);
    const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);

    traps = strstr(scene, "traps");
    if (traps)
        worker(NULL);
    for (long i = 0; strstr(scene, "handler") && i < number; i++)
        raise(SIGUSR1);
    for (int i = 0; strstr(scene, "threads") && i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, NULL);
    }
    memset(many, 1, strstr(scene, "fresh") ? sizeof many : 0);
    for (long i = 0; strcmp(scene, "fresh") == 0 && i < number; i++) {
        prepare(many + ALIGNMENT * i, coroutine);
        resume();
        resume();
    }
    if (strcmp(scene, "fresh-successors") == 0 || strcmp(scene, "heir") == 0) {
        prepare(low[0], *scene == 'h' ? testator : successor);
        resume();
    }
    if (strcmp(scene, "outlives") == 0)
        leave_child(argv[2]);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
    suspended = NULL;
    return 0;
}
