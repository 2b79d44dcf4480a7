/* usage: scenes SCENE [NUMBER]. A scene that finds something wrong says so, and fails. */
#include <cpuid.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/rtc.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)

enum {
    MS = 1000000,
    SECOND = 1000 * MS,
    WAIT_MS = 10,
};

static long number;
static atomic_int flag;

static void check(bool holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "not true: %s\n", text);
        _exit(1);
    }
}

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec deadline(clockid_t clock, long ms)
{
    long ns = now(clock) + ms * MS;
    return (struct timespec){ ns / SECOND, ns % SECOND };
}

/* Two instructions a turn. */
static void work(long turns)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

static void just_work(void)
{
    work(number);
}

/* Prints what the work takes on the clock, and in ticks. */
static void measured(void)
{
    long start = now(CLOCK_MONOTONIC);
    uint64_t ticks = __builtin_ia32_rdtsc();
    work(number);
    ticks = __builtin_ia32_rdtsc() - ticks;
    printf("%ld %lu\n", now(CLOCK_MONOTONIC) - start, ticks);
}

static void self_timed(void)
{
    for (long start = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - start < 20L * MS;)
        work(number);
}

/* As Google Benchmark does: ever longer trials, and then as many turns as fill the time. */
static void calibrated(void)
{
    long took = 0, turns = 1;
    for (int trial = 0; trial < 5; trial++, turns *= 2) {
        long start = now(CLOCK_THREAD_CPUTIME_ID);
        work(turns * number);
        took = (now(CLOCK_THREAD_CPUTIME_ID) - start) / turns;
    }
    work(100L * MS / took * number);
}

static void announced(void)
{
    puts("at work");
    work(number);
}

/* A fixed amount of work, with a look at the clock for each of its steps. */
static void stamped(void)
{
    for (int step = 0; step < 100; step++) {
        now(CLOCK_REALTIME);
        work(number);
    }
}

static void wait_in_way(int way)
{
    struct timespec delay = { 0, (long)WAIT_MS * MS };
    struct timespec date = deadline(CLOCK_REALTIME, WAIT_MS);
    struct timespec uptime = deadline(CLOCK_MONOTONIC, WAIT_MS);
    struct timeval left = { 0, WAIT_MS * 1000L };
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    sigset_t none;
    sigemptyset(&none);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&mutex);
    switch (way) {
    case 0:
        CHECK(syscall(SYS_nanosleep, &delay, NULL) == 0);
        break;
    case 1:
        CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &uptime, NULL) == 0);
        break;
    case 2:
        CHECK(poll(NULL, 0, WAIT_MS) == 0);
        break;
    case 3:
        CHECK(select(0, NULL, NULL, NULL, &left) == 0 && !left.tv_usec);
        break;
    case 4:
        CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, WAIT_MS) == 0);
        break;
    case 5:
        CHECK(pthread_cond_timedwait(&condition, &mutex, &date) == ETIMEDOUT);
        break;
    case 6:
        CHECK(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &uptime) < 0 && errno == ETIMEDOUT);
        break;
    case 7:
        CHECK(syscall(SYS_futex, &flag, FUTEX_WAIT, 0, &delay) < 0 && errno == ETIMEDOUT);
        break;
    case 8:
        CHECK(sigtimedwait(&none, NULL, &delay) < 0 && errno == EAGAIN);
        break;
    case 9:
        if (fork() == 0)
            _exit(nanosleep(&delay, NULL));
        CHECK(wait(NULL) > 0);
        break;
    default:
        while (now(CLOCK_MONOTONIC) < uptime.tv_sec * SECOND + uptime.tv_nsec)
            continue;
    }
}

/* Prints how long each way of waiting takes. */
static void waits(void)
{
    for (int way = 0; way <= 10; way++) {
        long start = now(CLOCK_MONOTONIC);
        wait_in_way(way);
        printf("%ld\n", now(CLOCK_MONOTONIC) - start);
    }
}

/* As event loops do: no call has a timeout, and the deadline is checked afterwards. */
static void timer_descriptor(void)
{
    struct itimerspec setting = { .it_value = deadline(CLOCK_MONOTONIC, WAIT_MS) };
    struct pollfd timer = { timerfd_create(CLOCK_MONOTONIC, 0), POLLIN, 0 };
    CHECK(timerfd_settime(timer.fd, TFD_TIMER_ABSTIME, &setting, NULL) == 0);
    CHECK(poll(&timer, 1, -1) == 1);
    CHECK(now(CLOCK_MONOTONIC) >= setting.it_value.tv_sec * SECOND + setting.it_value.tv_nsec);
}

static void on_signal(int signal)
{
    (void)signal;
    flag = 1;
}

/* The deadline is reached under a storm of signals, and the argument's register is left alone. */
static void interrupted(void)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
    struct timespec end = deadline(CLOCK_MONOTONIC, 50);
    for (bool is_over = false; !is_over;) {
        long result;
        const struct timespec *argument = &end;
        register long r10 __asm__("r10") = 0;
        __asm__ volatile("syscall"
                         : "=a"(result), "+d"(argument)
                         : "a"(SYS_clock_nanosleep), "D"(CLOCK_MONOTONIC), "S"(TIMER_ABSTIME),
                           "r"(r10)
                         : "rcx", "r11", "memory");
        CHECK(argument == &end && (result == 0 || result == -EINTR));
        is_over = result == 0;
    }
    CHECK(flag && now(CLOCK_MONOTONIC) >= end.tv_sec * SECOND + end.tv_nsec);
}

static void own_signals(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    kill(getpid(), SIGUSR1);
    CHECK(flag);
}

/* Prints its id, and waits for SIGUSR1. */
static void awaits_signal(void)
{
    signal(SIGUSR1, on_signal);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (!flag)
        usleep(1000);
}

/* Says when a first look has found no input, and goes on looking. */
static void polls(void)
{
    struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
    CHECK(poll(&input, 1, 1) == 0);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (poll(&input, 1, 1) == 0)
        continue;
}

/* The soft PMU lets go of a program that asks to be debugged. */
static void traced(void)
{
    syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0);
}

static void *spin(void *unused)
{
    while (!flag)
        __builtin_ia32_pause();
    return unused;
}

/* One thread spins for that many milliseconds. */
static void spins(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
    usleep((useconds_t)number * 1000);
    flag = 1;
    pthread_join(thread, NULL);
}

static void openmp(void)
{
    for (int step = 0; step < 100; step++) {
#pragma omp parallel for
        for (int part = 0; part < 8; part++)
            work(number);
    }
}

/* The save area has the size that cpuid gives, and a page that faults behind it. */
static void saves_state(void)
{
    unsigned a, size, c, d;
    __cpuid_count(0xd, 0, a, size, c, d);
    char *pages = mmap(NULL, 20480, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + 16384, 4096, PROT_NONE) == 0);
    char *area = pages + 16384 - (size_t)(size + 63) / 64 * 64;
    uint64_t low = UINT64_MAX, high = UINT64_MAX, kept;
    __asm__ volatile(
        "movq %3, %%xmm7; xsave (%3); pxor %%xmm7, %%xmm7; xrstor (%3); movq %%xmm7, %2"
        : "+a"(low), "+d"(high), "=&r"(kept)
        : "r"(area)
        : "xmm7", "memory");
    uint64_t components;
    memcpy(&components, area + 512, sizeof components);
    CHECK(low == UINT64_MAX && high == UINT64_MAX && kept == (uint64_t)area && components < 256);
}

/* Each call is one that the kernel would refuse too, for its arguments and with another error. */
static void sets_host(void)
{
    const long nowhere = 1;
    CHECK(syscall(SYS_clock_settime, CLOCK_REALTIME, nowhere) < 0 && errno == EPERM);
    CHECK(syscall(SYS_settimeofday, nowhere, NULL) < 0 && errno == EPERM);
    CHECK(syscall(SYS_adjtimex, nowhere) < 0 && errno == EPERM);
    CHECK(syscall(SYS_clock_adjtime, CLOCK_REALTIME, nowhere) < 0 && errno == EPERM);
    CHECK(syscall(SYS_sethostname, nowhere, -1) < 0 && errno == EPERM);
    CHECK(syscall(SYS_setdomainname, nowhere, -1) < 0 && errno == EPERM);
    CHECK(syscall(SYS_ioctl, -1, RTC_SET_TIME, nowhere) < 0 && errno == EPERM);
    CHECK(open("/proc/sys/kernel/hostname", O_WRONLY | O_DIRECTORY) < 0 && errno == EROFS);
}

/* Lists the working directory, then again from its third entry on. */
static void lists(void)
{
    DIR *folder = opendir(".");
    long third = 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        printf("%s ", entry->d_name);
        third = ++count == 2 ? telldir(folder) : third;
    }
    putchar('\n');
    seekdir(folder, third);
    for (const struct dirent *entry; (entry = readdir(folder));)
        printf("%s ", entry->d_name);
    closedir(folder);
}

/* Maps, grows, trims and unmaps at random. Prints the span of addresses that this took. */
static void remaps(void)
{
    enum {
        PLACES = 200,
        PAGE = 4096
    };
    static struct {
        char *start;
        size_t size;
    } areas[PLACES];
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    uint64_t random = 1;
    for (long turn = 0; turn < number; turn++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        size_t at = (random >> 33) % PLACES, size = ((random >> 50) % 40 + 1) * PAGE;
        char *start = areas[at].start;
        CHECK(!start || *start == (char)at);
        if (start && turn % 3 == 0) {
            CHECK(munmap(start, areas[at].size) == 0);
            start = NULL;
        }
        start = start
                    ? mremap(start, areas[at].size, size, MREMAP_MAYMOVE)
                    : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(start != MAP_FAILED && (*start == (char)at || !*start));
        *start = (char)at;
        areas[at].start = start;
        areas[at].size = size;
        lowest = (uintptr_t)start < lowest ? (uintptr_t)start : lowest;
        highest = (uintptr_t)start > highest ? (uintptr_t)start : highest;
    }
    printf("%lu\n", highest - lowest);
}

/* Leaves that many holes of a page, and fills them again. */
static void fragments(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    const size_t page = 4096, size = 2 * (size_t)number * page;
    char *area = mmap(NULL, size, PROT_NONE, flags, -1, 0);
    for (size_t at = page; at < size; at += 2 * page)
        CHECK(munmap(area + at, page) == 0);
    char *last = area + size;
    for (long i = 0; i < number + 1000 && last > area + page; i++) {
        char *next = mmap(NULL, page, PROT_NONE, flags, -1, 0);
        CHECK(next + 2 * page >= last);
        last = next < last ? next : last;
    }
    CHECK(last == area + page);
}

/* Prints where a mapping goes whose hint is taken. */
static void hints(void)
{
    char *taken = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *other = mmap(taken, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(other != MAP_FAILED && other != taken);
    CHECK(mmap(taken - (1 << 30), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
          taken - (1 << 30));
    printf("%td\n", taken - other);
}

/* Takes a byte of input at a time, for a tenth of a second. Each comes in full. */
static void listens(void)
{
    char byte;
    for (long start = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - start < 100L * MS;) {
        CHECK(!number || poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1) == 1);
        CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    }
}

static void *sleep_on(void *unused)
{
    for (; !flag; pause()) {
    }
    return unused;
}

static void stir_parent(int *word, int pipe_end)
{
    static char bytes[1 << 16];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; usleep(20000)) {
        if (number < 2)
            syscall(SYS_tkill, getppid(), SIGUSR1);
        else if (number == 2)
            syscall(SYS_futex, word, FUTEX_WAKE, 1);
        else
            CHECK(read(pipe_end, bytes, sizeof bytes) > 0);
    }
}

/* Until a deadline, waits in one of four ways for a child that stirs every 20 ms. A second thread
 * makes the run unrepeatable at once, so that the waits need not first add up to seconds. */
static void blocks(void)
{
    static char bytes[1 << 16];
    int *word = mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    sigset_t none;
    sigemptyset(&none);
    CHECK(pipe(ends) == 0);
    signal(SIGUSR1, on_signal);
    pid_t child = fork();
    if (!child)
        stir_parent(word, ends[0]);
    CHECK(pthread_create(&(pthread_t){ 0 }, NULL, sleep_on, NULL) == 0);
    for (long start = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - start < 100L * MS;) {
        if (number == 0)
            pause();
        else if (number == 1)
            sigsuspend(&none);
        else if (number == 2)
            syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL);
        else
            CHECK(write(ends[1], bytes, sizeof bytes) > 0);
    }
    kill(child, SIGKILL);
}

/* Prints how many flushes fit into a tenth of a second. */
static void flushes(void)
{
    int count = 0;
    for (long start = now(CLOCK_MONOTONIC); now(CLOCK_MONOTONIC) - start < 100L * MS; count++)
        fdatasync(STDOUT_FILENO);
    printf("%d\n", count);
}

/* Uses that many bytes of the main thread's stack, of which the C library knows the bounds. */
static void deep_stack(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &bottom, &size);
    CHECK((size_t)((char *)&size - (char *)bottom) < size);
    volatile char *area = __builtin_alloca((size_t)number);
    for (long at = number; (at -= 1024) >= 0;)
        area[at] = 1;
}

/* Runs a command under a seccomp filter that refuses personality(), as Docker's does. */
static int without_personality(char **command)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = { sizeof code / sizeof *code, code };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    return execv(*command, command);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        { "work", just_work },
        { "measured", measured },
        { "self-timed", self_timed },
        { "stamped", stamped },
        { "calibrated", calibrated },
        { "announced", announced },
        { "waits", waits },
        { "timer-descriptor", timer_descriptor },
        { "interrupted", interrupted },
        { "own-signals", own_signals },
        { "awaits-signal", awaits_signal },
        { "spins", spins },
        { "polls", polls },
        { "traced", traced },
        { "openmp", openmp },
        { "saves-state", saves_state },
        { "lists", lists },
        { "sets-host", sets_host },
        { "remaps", remaps },
        { "fragments", fragments },
        { "hints", hints },
        { "listens", listens },
        { "blocks", blocks },
        { "flushes", flushes },
        { "deep-stack", deep_stack },
    };
    if (argc > 2 && strcmp(argv[1], "forbids-personality") == 0)
        return without_personality(argv + 2);
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
