/* usage: workload STEP...   Each step is NAME=NUMBER; see `steps`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

/* One page fault a page. */
static KEPT void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, pages * page);
}

static KEPT void middle(size_t pages)
{
    touch(pages);
}

static KEPT void outer(size_t pages)
{
    middle(pages);
}

/* Takes the faults of the stack below its caller, so that the next call has none. */
static KEPT void grow_stack(void)
{
    volatile char room[512];
    room[0] = 0;
    (void)room[0];
}

/* Each level takes a kilobyte of stack. */
static KEPT void descend(size_t levels)
{
    volatile char room[1000];
    room[0] = 0;
    if (levels > 1) {
        descend(levels - 1);
    } else {
        grow_stack();
        touch(10 + (size_t)room[0]);
    }
}

static KEPT void spin(size_t milliseconds)
{
    for (clock_t end = clock() + (clock_t)milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *touch_in_thread(void *pages)
{
    touch((size_t)pages);
    return NULL;
}

static void in_thread(size_t pages)
{
    pthread_t thread;
    pthread_create(&thread, NULL, touch_in_thread, (void *)pages);
    pthread_join(thread, NULL);
}

static void in_child(size_t pages)
{
    if (fork() == 0) {
        touch(pages);
        _exit(0);
    }
    wait(NULL);
}

/* Says that it is ready, and goes on when a line comes, or the end of the input. */
static void await_line(size_t unused)
{
    (void)unused;
    puts("ready");
    fflush(stdout);
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void *await_then_touch(void *pages)
{
    await_line(0);
    return touch_in_thread(pages);
}

static void in_waiting_thread(size_t pages)
{
    pthread_t thread;
    pthread_create(&thread, NULL, await_then_touch, (void *)pages);
    pthread_join(thread, NULL);
}

static void *rest(void *unused)
{
    usleep(2000);
    return unused;
}

static void start_threads(size_t count)
{
    for (pthread_t thread; count; count--)
        if (pthread_create(&thread, NULL, rest, NULL) == 0)
            pthread_detach(thread);
}

static void call_getppid(size_t count)
{
    while (count--)
        syscall(SYS_getppid);
}

static void end_with(size_t status)
{
    exit((int)status);
}

static const struct {
    const char *name;
    void (*run)(size_t number);
} steps[] = {
    { "touch=", outer },
    { "deep=", descend },
    { "spin=", spin },
    { "thread=", in_thread },
    { "child=", in_child },
    { "await=", await_line },
    { "exit=", end_with },
    { "waiting=", in_waiting_thread },
    { "getppid=", call_getppid },
    { "churn=", start_threads },
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        for (size_t at = 0; at < sizeof steps / sizeof *steps; at++)
            if (strncmp(argv[i], steps[at].name, strlen(steps[at].name)) == 0)
                steps[at].run(strtoul(argv[i] + strlen(steps[at].name), NULL, 10));
    return 0;
}
