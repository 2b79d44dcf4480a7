/*
 * usage: confined CASE [ARGUMENT...]. Programs that shut themselves in. Each prints what it sees,
 * for a test to compare with a plain run, and does 100 FLOPs in kernel_branches once it is
 * confined.
 */
#include "kernels.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(action)
#define INSTALL(flags, ...)                                                                        \
    install(flags, (struct sock_filter[]){ __VA_ARGS__ },                                          \
            sizeof((struct sock_filter[]){ __VA_ARGS__ }) / sizeof(struct sock_filter))

static int install(unsigned flags, struct sock_filter *code, size_t length)
{
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                          &(struct sock_fprog){ (unsigned short)length, code });
    if (result < 0)
        exit(99);
    return (int)result;
}

static void show(const char *what, long result)
{
    printf("%s: %s\n", what, result < 0 ? strerror(errno) : "done");
}

static void *work(void *unused)
{
    kernel_branches(100);
    return unused;
}

static void show_trap(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    printf("signal %d, call %d, data %d, behind the instruction %d\n", number, info->si_syscall,
           info->si_errno,
           (greg_t)info->si_call_addr == registers[REG_RIP] &&
               memcmp((char *)info->si_call_addr - 2, "\x0f\x05", 2) == 0);
    registers[REG_RAX] = -ENOTTY;
}

static long make_call(long number)
{
    static char *const arguments[] = { NULL };
    return number == SYS_execve ? syscall(number, "/bin/true", arguments, arguments)
           : number == SYS_mmap ? syscall(number, 0, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0)
           : number == SYS_clone ? syscall(number, SIGCHLD, 0, 0, 0, 0)
                                 : syscall(number, SIGUSR1, 0, 0, 8);
}

static void *call_in_thread(void *number)
{
    show("call", make_call((long)number));
    return NULL;
}

/* ACTION NUMBER [exec]: makes one call that a filter answers so, in a thread or after an exec. */
static int one_action(char **words)
{
    long number = strtol(words[1], NULL, 0);
    sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = show_trap, .sa_flags = SA_SIGINFO },
              NULL);
    uint32_t action = (uint32_t)strtoul(words[0], NULL, 0);
    if (action != SECCOMP_RET_ALLOW) {
        /* The C library's own calls differ from those of make_call in these arguments. */
        uint32_t first = number == SYS_clone ? SIGCHLD : SIGUSR1;
        if (number == SYS_mmap)
            INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3), LOAD(args[2]),
                    ON(PROT_EXEC, action), RETURN(SECCOMP_RET_ALLOW));
        else
            INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 4),
                    LOAD(args[0]),
                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 0, number != SYS_execve),
                    RETURN(action), BPF_STMT(BPF_LD | BPF_IMM, 0), RETURN(SECCOMP_RET_ALLOW));
    }
    if (words[2]) {
        execl("/proc/self/exe", "confined", "action", "0x7fff0000", words[1], NULL);
        return 1;
    }
    work(NULL);
    pthread_t thread;
    return pthread_create(&thread, NULL, call_in_thread, (void *)number) ||
           pthread_join(thread, NULL);
}

/* Kills for any call but these, which leaves none of those that the translator makes. */
static int allow_little(char **words)
{
    (void)words;
    INSTALL(0, LOAD(nr), ON(SYS_write, SECCOMP_RET_ALLOW), ON(SYS_exit_group, SECCOMP_RET_ALLOW),
            RETURN(SECCOMP_RET_KILL_PROCESS));
    work(NULL);
    _exit(printf("%g\n", strtod("1e-3", NULL)) < 0);
}

/* Traps a munmap of 33 bytes, which it finds by every kind of instruction. */
static int computed_verdict(char **words)
{
    (void)words;
    sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = show_trap, .sa_flags = SA_SIGINFO },
              NULL);
    INSTALL(0, BPF_STMT(BPF_MISC | BPF_TAX, 0), LOAD(nr), BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 1, 0), RETURN(SECCOMP_RET_ALLOW),
            LOAD(args[1]), BPF_STMT(BPF_ST, 3), BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
            BPF_STMT(BPF_LDX | BPF_MEM, 3), BPF_STMT(BPF_ALU | BPF_MUL | BPF_X, 0),
            BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 16), BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 3),
            BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 5), BPF_STMT(BPF_ALU | BPF_NEG, 0),
            BPF_STMT(BPF_ALU | BPF_XOR | BPF_K, UINT32_MAX),
            BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 255), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 32, 3, 0),
            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 32, 0, 2),
            BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_TRAP), BPF_STMT(BPF_RET | BPF_A, 0),
            RETURN(SECCOMP_RET_ALLOW));
    INSTALL(0, RETURN(SECCOMP_RET_ALLOW));
    for (size_t size = 31; size < 36; size++)
        show("munmap", munmap((void *)0x10000, size));
    return work(NULL) != NULL;
}

static void *work_then_map(void *barrier)
{
    pthread_barrier_wait(barrier);
    work(NULL);
    return call_in_thread((void *)SYS_mmap);
}

static int all_threads(char **words)
{
    (void)words;
    pthread_t thread;
    pthread_barrier_t barrier;
    sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = show_trap, .sa_flags = SA_SIGINFO },
              NULL);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_then_map, &barrier);
    INSTALL(SECCOMP_FILTER_FLAG_TSYNC, LOAD(nr), ON(SYS_mmap, SECCOMP_RET_TRAP),
            RETURN(SECCOMP_RET_ALLOW));
    pthread_barrier_wait(&barrier);
    return pthread_join(thread, NULL);
}

static void *supervise(void *pipe_end)
{
    int listener;
    for (int left = read(*(int *)pipe_end, &listener, sizeof listener) > 0 ? 2 : 0; left--;) {
        struct seccomp_notif request = { 0 };
        ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request);
        printf("asked about %d\n", request.data.nr);
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){ .id = request.id, .error = -EDOM });
    }
    return NULL;
}

static int supervised(char **words)
{
    (void)words;
    int ends[2];
    pthread_t thread;
    if (pipe(ends) || pthread_create(&thread, NULL, supervise, ends))
        return 1;
    int listener =
        INSTALL(SECCOMP_FILTER_FLAG_NEW_LISTENER, LOAD(nr), ON(SYS_mmap, SECCOMP_RET_USER_NOTIF),
                ON(SYS_getppid, SECCOMP_RET_USER_NOTIF), RETURN(SECCOMP_RET_ALLOW));
    show("write", write(ends[1], &listener, sizeof listener) < 0 ? -1 : make_call(SYS_mmap));
    show("getppid", make_call(SYS_getppid));
    work(NULL);
    return pthread_join(thread, NULL);
}

/* NUMBER: the call that ends it. */
static int strict(char **words)
{
    long number = strtol(words[0], NULL, 0);
    show("strict", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0));
    work(NULL);
    return (int)syscall(number, 5);
}

static int by_address(char **words)
{
    (void)words;
    INSTALL(0, LOAD(instruction_pointer), RETURN(SECCOMP_RET_ALLOW));
    return puts("allowed") < 0;
}

static void list_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        printf("%s ", entry->d_name);
    for (int fd = 3; fd < 1100; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("[%d]", fd);
    if (folder)
        closedir(folder);
}

/* COMMAND...: changes its user, and treats every descriptor as its own, as a daemon does. */
static int daemon_like(char **words)
{
    show("setuid", setuid(65534));
    list_descriptors();
    for (int fd = 3; fd < 1100; fd++)
        if (close(fd) == 0)
            printf("closed %d", fd);
    for (int fd = 1015; fd < 1030; fd++)
        if (dup2(1, fd) == fd && fd % 2)
            close(fd);
    list_descriptors();
    show("close_range", syscall(SYS_close_range, 3, ~0U, 0));
    list_descriptors();
    return execv(words[0], words);
}

static void drop_capability(unsigned capability)
{
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct sets[2];
    prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
    syscall(SYS_capget, &header, sets);
    sets[capability / 32].permitted &= sets[capability / 32].effective &= ~(1U << capability % 32);
    syscall(SYS_capset, &header, sets);
}

/* COMMAND...: runs it without the capabilities that can change /proc/PID/exe. */
static int unprivileged(char **words)
{
    drop_capability(CAP_SYS_ADMIN);
    drop_capability(CAP_CHECKPOINT_RESTORE);
    return execv(words[0], words);
}

/* ... and without user namespaces, as in a container. */
static int contained(char **words)
{
    INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3), LOAD(args[0]),
            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER, 0, 1),
            RETURN(SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW));
    return unprivileged(words);
}

static long locked_kilobytes(void)
{
    char line[256];
    long kilobytes = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "VmLck:", 6))
            kilobytes = strtol(line + 6, NULL, 10);
    fclose(status);
    return kilobytes;
}

/* Locks all its memory under the usual limit of 8 MB, and then starts threads. */
static int locked(char **words)
{
    (void)words;
    drop_capability(CAP_IPC_LOCK);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 });
    show("mlockall", mlockall(MCL_CURRENT | MCL_FUTURE));
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 32 << 10);
    pthread_t threads[50];
    for (int i = 0; i < 50; i++)
        if (pthread_create(&threads[i], &small, (void *(*)(void *))(void (*)(void))pause, NULL))
            return 1;
    printf("locked: %d\n", locked_kilobytes() > 2000);
    show("too much", (long)mmap(NULL, 8 << 20, PROT_READ, MAP_PRIVATE | MAP_ANON, -1, 0));
    return work(NULL) != NULL;
}

/* MEGABYTES...: maps so much, one after the other. */
static int allocate(char **words)
{
    for (; *words; words++)
        show(*words, (long)mmap(NULL, strtoul(*words, NULL, 10) << 20, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0));
    return work(NULL) != NULL;
}

static void *work_together(void *barrier)
{
    kernel_branches(1);
    pthread_barrier_wait(barrier);
    return NULL;
}

/* COUNT: so many threads at once, with one FLOP each. */
static int crowd(char **words)
{
    unsigned count = (unsigned)strtoul(words[0], NULL, 10);
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count + 1);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, &small, work_together, &barrier))
            return 1;
    pthread_barrier_wait(&barrier);
    return 0;
}

static void *work_and_wait(void *barrier)
{
    work_together(barrier);
    return work_together(barrier);
}

/* COUNT LIMIT MEGABYTES: once so many threads are blocked, sets the limit unless that is 0, and
 * maps so much. Each thread has two FLOPs. */
static int blocked(char **words)
{
    unsigned count = (unsigned)strtoul(words[0], NULL, 10);
    rlim_t limit = strtoul(words[1], NULL, 10) << 20;
    static pthread_barrier_t barrier;
    static pthread_t threads[1000];
    pthread_barrier_init(&barrier, NULL, count + 1);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 60 << 10);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, work_and_wait, &barrier))
            return 1;
    pthread_barrier_wait(&barrier);
    if (limit)
        show("limit", setrlimit(RLIMIT_AS, &(struct rlimit){ limit, limit }));
    allocate(words + 2);
    pthread_barrier_wait(&barrier);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(char **words);
    } cases[] = {
        { "action", one_action },
        { "little", allow_little },
        { "computed", computed_verdict },
        { "all-threads", all_threads },
        { "supervised", supervised },
        { "strict", strict },
        { "by-address", by_address },
        { "daemon", daemon_like },
        { "unprivileged", unprivileged },
        { "contained", contained },
        { "locked", locked },
        { "allocate", allocate },
        { "crowd", crowd },
        { "blocked", blocked },
    };
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(argv[1], cases[i].name))
            return cases[i].run(argv + 2);
    return 2;
}
