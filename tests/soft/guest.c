/* usage: guest CASE [ARGUMENT...]. Things that a counted command may do. */
#include "kernels.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

static void show_file(const char *path)
{
    FILE *file = fopen(path, "r");
    for (int c; file && (c = getc(file)) != EOF;)
        putchar(c ? c : '|');
    if (file)
        fclose(file);
}

/* All that a program can easily learn about how it was started. */
static int identity(char **argv)
{
    for (char **word = argv; *word; word++)
        puts(*word);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    char path[4096] = "";
    struct stat file;
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 || stat("/proc/self/exe", &file) < 0)
        return 1;
    printf("%s %ld %s %lu\n", path, file.st_size, (char *)getauxval(AT_EXECFN),
           getauxval(AT_PHNUM));
    show_file("/proc/self/comm");
    show_file("/proc/self/cmdline");
    for (int fd = 0; fd < 64; fd++)
        printf("%d", fcntl(fd, F_GETFD));
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action = { 0 };
        sigaction(number, NULL, &action);
        printf(" %d:%lx:%x", sigismember(&blocked, number), (uintptr_t)action.sa_handler,
               action.sa_flags);
    }
    return 0;
}

static void *named_thread(void *turns)
{
    prctl(PR_SET_NAME, "worker");
    kernel_branches((uintptr_t)turns);
    return NULL;
}

/* Threads that do 1, 2, 3 and so on FLOPs, one after the other. */
static int threads(uintptr_t count)
{
    for (uintptr_t i = 1; i <= count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, named_thread, (void *)i) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}

/* Code is written through one view of a file, and run through a private one. */
static int rewrite_through_file(void)
{
    int fd = memfd_create("code", 0);
    if (ftruncate(fd, 4096) < 0)
        return 1;
    uint8_t *text = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    kernel *code = (kernel *)(uintptr_t)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    static const uint8_t return_one[] = { 0xb8, 1, 0, 0, 0, 0xc3 };
    memcpy(text, return_one, sizeof return_one);
    uint64_t first = code(0);
    text[1] = 2;
    return first != 1 || code(0) != 2;
}

static void *generate(const uint8_t *code, size_t size)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memcpy(page, code, size), 4096, PROT_READ | PROT_EXEC);
    return page;
}

/* Installs more handlers than the translator has stubs, beside one that stays. */
static int many_handlers(void)
{
    static volatile uint32_t seen;
    /* mov $NUMBER, %eax; movabs %eax, seen; ret */
    uint8_t code[15] = { 0xb8, [5] = 0xa3, [14] = 0xc3 };
    memcpy(code + 6, &(uintptr_t){ (uintptr_t)&seen }, sizeof(uintptr_t));
    for (uint32_t number = 1; number <= 1100; number++) {
        memcpy(code + 1, &number, sizeof number);
        signal(number == 1 ? SIGUSR2 : SIGUSR1,
               (sighandler_t)(uintptr_t)generate(code, sizeof code));
        if (number > 1 && (raise(SIGUSR1) || seen != number || raise(SIGUSR2) || seen != 1))
            return 1;
    }
    return 0;
}

/* One FLOP in code that mprotect made executable, and one more after mremap has moved it. */
static int generated_flops(void)
{
    static const uint8_t add[] = { 0xf2, 0x0f, 0x58, 0xc0, 0xc3 }; /* addsd %xmm0, %xmm0; ret */
    void *first = generate(add, sizeof add);
    void *second = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((kernel *)(uintptr_t)first)(0);
    second = mremap(first, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, second);
    ((kernel *)(uintptr_t)second)(0);
    return 0;
}

/* kernel_walk loads 10 times from the stack, 20 from a grown heap, and 30 from a grown mapping. */
static int walk_everywhere(void)
{
    char stack[1 << 18];
    char *heap = sbrk(1 << 20);
    char *mapping = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapping = mremap(mapping, 4096, 1 << 20, MREMAP_MAYMOVE);
    int segment = shmget(IPC_PRIVATE, 1 << 20, 0600);
    char *shared = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    const char *starts[] = { stack, heap + (1 << 19), mapping + (1 << 19), shared };
    for (uint64_t i = 0; i < 4; i++)
        kernel_walk((uint64_t) & (struct walk){ starts[i], 4096, 10 * (i + 1), 1 });
    return 0;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    uintptr_t number = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (!strcmp(name, "again")) {
        argv[1] = argv[2];
        return execv("/proc/self/exe", argv);
    }
    if (!strcmp(name, "by-descriptor")) {
        argv[1] = argv[2];
        return fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), argv, environ);
    }
    if (!strcmp(name, "threads"))
        return threads(number);
    if (!strcmp(name, "sum"))
        return kernel_outer(number) != number;
    if (!strcmp(name, "rewrite"))
        return rewrite_through_file();
    if (!strcmp(name, "handlers"))
        return many_handlers();
    if (!strcmp(name, "generate"))
        return generated_flops();
    if (!strcmp(name, "walk"))
        return walk_everywhere();
    if (!strcmp(name, "far"))
        return (int)kernel_far(0);
    return identity(argv);
}
