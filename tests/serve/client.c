/*
 * usage: client EVENT SCENE
 *
 * Uses perf_event_open as programs do, and prints what it gets. EVENT is `faults`, which every
 * kernel counts, or `instructions`. Counts are printed in units of work, so that the kernel's
 * transcript can be compared with the soft PMU's.
 */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    FAULTS_IN_UNIT = 400,
    INSTRUCTIONS_IN_UNIT = 2000000,
    TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    FORMAT_LOST = 16,
};

static bool counts_faults;
static char **arguments;

static void work(unsigned units)
{
    for (; units; units--) {
        if (!counts_faults) {
            turn_loop(INSTRUCTIONS_IN_UNIT / 4);
            continue;
        }
        const size_t size = (size_t)FAULTS_IN_UNIT * PAGE;
        volatile char *pages =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)pages, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += PAGE)
            pages[at] = 1;
        munmap((void *)pages, size);
    }
}

static struct perf_event_attr event(void)
{
    return (struct perf_event_attr){
        .type = counts_faults ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
        .config = counts_faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_HW_INSTRUCTIONS,
        .size = sizeof(struct perf_event_attr),
        .exclude_kernel = 1,
    };
}

static int open_on(void *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags);
}

#define OPEN(pid, leader, ...)                                                                     \
    __extension__({                                                                                \
        struct perf_event_attr attr = event();                                                     \
        __VA_ARGS__;                                                                               \
        open_on(&attr, pid, -1, leader, 0);                                                        \
    })

static void outcome(const char *what, long result)
{
    printf("%s: %s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
}

static uint64_t units(uint64_t count)
{
    return count / (counts_faults ? FAULTS_IN_UNIT : INSTRUCTIONS_IN_UNIT);
}

static uint64_t count_of(int fd)
{
    uint64_t words[8] = { 0 };
    if (read(fd, words, sizeof words) <= 0)
        printf("no count\n");
    return *words;
}

static void show(const char *what, int fd)
{
    printf("%s: %lu\n", what, units(count_of(fd)));
}

/* For PERF_FORMAT_GROUP alone. */
static void show_group(const char *what, int fd)
{
    uint64_t words[8] = { 0 };
    printf("%s: %zd bytes,", what, read(fd, words, sizeof words));
    for (size_t i = 0; i < *words; i++)
        printf(" %lu", units(words[1 + i]));
    printf("\n");
}

static void control(int fd, unsigned long request, int flags)
{
    if (ioctl(fd, request, flags) < 0)
        outcome("ioctl", -1);
}

#define ENABLE(fd, flags) control(fd, PERF_EVENT_IOC_ENABLE, flags)
#define DISABLE(fd, flags) control(fd, PERF_EVENT_IOC_DISABLE, flags)
#define RESET(fd, flags) control(fd, PERF_EVENT_IOC_RESET, flags)

static void switches(void)
{
    int fd = OPEN(0, -1, attr.disabled = 1);
    int always = OPEN(0, -1, (void)0);
    work(1);
    show("before", fd);
    ENABLE(fd, 0);
    work(2);
    ENABLE(fd, 0);
    show("running", fd);
    DISABLE(fd, 0);
    work(1);
    show("stopped", fd);
    ENABLE(fd, 0);
    work(1);
    show("resumed", fd);
    RESET(fd, 0);
    work(1);
    show("reset", fd);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    work(1);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    work(1);
    show("prctl", fd);
    show("always", always);
}

static void formats(void)
{
    for (uint64_t format = 0; format < 32; format++) {
        int fds[2];
        uint64_t ids[2];
        for (int i = 0; i < 2; i++) {
            fds[i] = OPEN(0, i ? fds[0] : -1, attr.read_format = format, attr.disabled = !i);
            ioctl(fds[i], PERF_EVENT_IOC_ID, &ids[i]);
        }
        ENABLE(fds[0], 0);
        work(1);
        DISABLE(fds[0], 0);
        uint64_t words[16];
        memset(words, -1, sizeof words);
        ssize_t size = read(fds[1], words, sizeof words);
        printf("format %lu:", format);
        size_t times = (size_t)__builtin_popcountl(format & TIMES);
        for (size_t i = 0; i <= (size_t)size / 8; i++) {
            if (i >= 1 && i <= times)
                printf(words[i] > 1000 && words[i] == words[1] ? " time" : " wrong time");
            else if (words[i] == UINT64_MAX || (i == 0 && format & PERF_FORMAT_GROUP))
                printf(" (%ld)", (long)words[i]);
            else if (i && (words[i] == ids[0] || words[i] == ids[1]) &&
                     (i - times - !!(format & PERF_FORMAT_GROUP)) %
                         (1U + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST)))
                printf(" id%d", words[i] == ids[1]);
            else
                printf(" %lu", units(words[i]));
        }
        outcome(" and too little room", read(fds[1], words, (size_t)size - 1));
        close(fds[0]);
        close(fds[1]);
    }
}

static void groups(void)
{
    int leader = OPEN(0, -1, attr.read_format = PERF_FORMAT_GROUP, attr.disabled = 1);
    int follower = OPEN(0, leader, (void)0);
    int late = OPEN(0, leader, attr.disabled = 1, attr.read_format = PERF_FORMAT_GROUP);
    work(1);
    show_group("leader off", leader);
    ENABLE(leader, 0);
    work(1);
    show_group("leader on", leader);
    ENABLE(late, PERF_IOC_FLAG_GROUP);
    work(1);
    show_group("all on", late);
    RESET(leader, 0);
    DISABLE(follower, 0);
    work(1);
    show_group("one reset and one off", leader);
    DISABLE(leader, PERF_IOC_FLAG_GROUP);
    RESET(follower, PERF_IOC_FLAG_GROUP);
    ENABLE(late, 0);
    work(1);
    show_group("all reset", leader);
    int copy = dup(follower);
    close(follower);
    show_group("a copy is left", leader);
    close(copy);
    show_group("a member closed", leader);
    close(leader);
    DISABLE(late, 0);
    ENABLE(late, 0);
    work(1);
    show_group("the leader closed", late);
}

static void led_by(uint64_t config)
{
    int leader = OPEN(0, -1, attr.type = PERF_TYPE_SOFTWARE, attr.config = config,
                      attr.read_format = PERF_FORMAT_GROUP, attr.disabled = 1);
    OPEN(0, leader, (void)0);
    work(1);
    ENABLE(leader, 0);
    work(2);
    DISABLE(leader, 0);
    work(1);
    show_group("group", leader);
}

static void dummy_leader(void)
{
    led_by(PERF_COUNT_SW_DUMMY);
}

static void mixed(void)
{
    led_by(PERF_COUNT_SW_ALIGNMENT_FAULTS);
    int leader = OPEN(0, -1, attr.read_format = PERF_FORMAT_GROUP, attr.disabled = 1);
    int clock =
        OPEN(0, leader, attr.type = PERF_TYPE_SOFTWARE, attr.config = PERF_COUNT_SW_TASK_CLOCK);
    OPEN(0, leader, (void)0);
    work(1);
    printf("clock while off: %lu\n", count_of(clock));
    ENABLE(leader, 0);
    work(2);
    DISABLE(leader, 0);
    uint64_t words[4] = { 0 };
    ssize_t size = read(leader, words, sizeof words);
    printf("%zd bytes: %lu %d %lu\n", size, units(words[1]),
           words[2] > 0 && words[2] == count_of(clock), units(words[3]));
    close(clock);
    show_group("without the clock", leader);
}

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

static void run_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_once, NULL);
    pthread_join(thread, NULL);
}

static _Noreturn void exec_scene(const char *scene)
{
    execl(arguments[0], arguments[0], arguments[1], scene, NULL);
    _exit(1);
}

static void inheritance(void)
{
    int go[2];
    char byte;
    pid_t earlier = pipe(go) ? -1 : fork();
    if (!earlier) {
        work((unsigned)read(go[0], &byte, 1));
        _exit(0);
    }
    int all = OPEN(0, -1, attr.inherit = 1);
    int threads = OPEN(0, -1, attr.inherit = attr.inherit_thread = 1);
    int until_exec = OPEN(0, -1, attr.inherit = attr.remove_on_exec = 1);
    int own = OPEN(0, -1, (void)0);
    waitpid(write(go[1], "", 1) ? earlier : 0, NULL, 0);
    work(1);
    run_thread();
    if (!fork()) {
        run_thread();
        exec_scene("work");
    }
    wait(NULL);
    if (!fork()) {
        work(2);
        raise(SIGKILL);
    }
    wait(NULL);
    run_thread();
    show("all", all);
    show("threads", threads);
    show("until exec", until_exec);
    show("own", own);
    DISABLE(all, 0);
    run_thread();
    show("disabled", all);
}

static void at_exec(void)
{
    int go[2];
    char byte;
    pid_t child = pipe(go) ? -1 : fork();
    if (!child) {
        work((unsigned)read(go[0], &byte, 1));
        exec_scene("work");
    }
    int leader = OPEN(child, -1, attr.disabled = attr.enable_on_exec = attr.inherit = 1);
    int member = OPEN(child, leader, attr.inherit = 1);
    waitpid(write(go[1], "", 1) ? child : 0, NULL, 0);
    show("child", leader);
    show("member", member);

    /* Only the child's copy is enabled. */
    int fd = OPEN(0, -1, attr.disabled = attr.enable_on_exec = attr.inherit = 1);
    DISABLE(fd, 0);
    if (!fork()) {
        work(1);
        exec_scene("work");
    }
    work(2);
    wait(NULL);
    show("copy", fd);
}

struct partner {
    _Atomic int tid;
    _Atomic int stage;
};

/* It waits by spinning, so it makes no system call at which it could learn of an event. */
static void *spin_and_work(void *shared)
{
    struct partner *partner = shared;
    partner->tid = gettid();
    while (!partner->stage)
        __asm__ volatile("pause; pause; pause; pause");
    work(3);
    return NULL;
}

static void others(void)
{
    struct partner *partner =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int is_thread = 0; is_thread < 2; is_thread++) {
        pthread_t thread;
        *partner = (struct partner){ 0 };
        if (is_thread)
            pthread_create(&thread, NULL, spin_and_work, partner);
        else if (!fork())
            _exit(!!spin_and_work(partner));
        while (!partner->tid)
            usleep(100);
        int fd = OPEN(partner->tid, -1, (void)0);
        int branches =
            OPEN(partner->tid, fd,
                 attr.config = counts_faults ? attr.config : PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
        partner->stage = 1;
        if (is_thread)
            pthread_join(thread, NULL);
        else
            wait(NULL);
        printf("at least 3: %d %d\n", units(count_of(fd)) >= 3,
               units(count_of(branches) * (counts_faults ? 1 : 4)) >= 3);
    }
}

static void sleeper(void)
{
    int go[2];
    char byte;
    pid_t child = pipe(go) ? -1 : fork();
    if (!child) {
        outcome("poll", poll(NULL, 0, 150));
        outcome("sleep", nanosleep(&(struct timespec){ .tv_nsec = 150000000 }, NULL));
        work(2 * (unsigned)read(go[0], &byte, 1));
        _exit(0);
    }
    int fd = OPEN(child, -1, (void)0);
    usleep(50000);
    OPEN(child, -1, attr.config = counts_faults ? attr.config : PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    usleep(150000);
    OPEN(child, -1, attr.config = counts_faults ? attr.config : PERF_COUNT_HW_CPU_CYCLES);
    waitpid(write(go[1], "", 1) ? child : 0, NULL, 0);
    show("after it ended", fd);
    outcome("open on it", OPEN(child, -1, (void)0));
}

static int pass_through_socket(int fd)
{
    int ends[2];
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof fd)] = { 0 };
    struct msghdr message = { .msg_control = room, .msg_controllen = sizeof room };
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){ CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    sendmsg(ends[0], &message, 0);
    close(fd);
    if (recvmsg(ends[1], &message, 0) == 0)
        memcpy(&fd, CMSG_DATA((struct cmsghdr *)room), sizeof fd);
    return fd;
}

static void descriptors(void)
{
    struct perf_event_attr own = event();
    int closing = open_on(&own, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    int fd = open_on(&own, 0, -1, -1, 0);
    printf("numbers and flags: %d %d %d\n", fd - closing, fcntl(closing, F_GETFD),
           fcntl(fd, F_GETFD));
    work(1);
    dup2(fd, 50);
    close(fd);
    show("dup2", 50);
    show("fcntl", fcntl(50, F_DUPFD, 60));
    show("socket", pass_through_socket(dup(50)));
    uint64_t word = 0;
    ssize_t size = readv(50, &(struct iovec){ &word, sizeof word }, 1);
    printf("readv: %zd %lu\n", size, units(word));
    if (!fork()) {
        work(2);
        show("in a child", 50);
        DISABLE(50, 0);
        exec_scene("show-50");
    }
    wait(NULL);
    work(1);
    show("disabled by the child", 50);
    dup2(open("/dev/zero", O_RDONLY), 50);
    printf("a file in its place: %lu\n", count_of(50));
    close(closing);
    outcome("closed", read(closing, &word, sizeof word));
    /* More than the soft PMU can have at once, and most are closed unseen. */
    for (int i = 0; i < 10000 && fd >= 0; i++) {
        fd = open_on(&own, 0, -1, -1, 0);
        syscall(SYS_close_range, fd, fd, 0);
    }
    outcome("many", fd);
}

static void control_page(void)
{
    int fd = OPEN(0, -1, (void)0);
    const struct perf_event_mmap_page *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);
    printf("index %u, rdpmc %d, new bits %d\n", page->index, (int)page->cap_user_rdpmc,
           (int)page->cap_bit0_is_deprecated);
    outcome("private", (long)mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
    outcome("four pages",
            (long)mmap(NULL, 4L * PAGE, PROT_READ, MAP_SHARED, OPEN(0, -1, (void)0), 0));
    work(1);
    show("read", fd);
}

static void errors(void)
{
    int leader = OPEN(0, -1, (void)0);
    int member = OPEN(0, leader, (void)0);
    struct perf_event_attr own = event();
    outcome("unknown flag", open_on(&own, 0, -1, -1, 1 << 20));
    outcome("no attr", open_on(NULL, 0, -1, -1, 0));
    outcome("short attr", OPEN(0, -1, attr.size = 8));
    outcome("attr without a size", OPEN(0, -1, attr.size = 0));
    outcome("unknown format", OPEN(0, -1, attr.read_format = 1 << 20));
    outcome("leader is a file", OPEN(0, STDOUT_FILENO, (void)0));
    outcome("leader is a member", OPEN(0, member, (void)0));
    outcome("pinned member", OPEN(0, leader, attr.pinned = 1));
    outcome("inherit_thread alone", OPEN(0, -1, attr.inherit_thread = 1));
    outcome("no such thread", OPEN(0x3ffffff, -1, (void)0));
    outcome("refresh", ioctl(leader, PERF_EVENT_IOC_REFRESH, 1));
    outcome("unknown ioctl", ioctl(leader, _IO('$', 99), 0));
    outcome("id to nowhere", ioctl(leader, PERF_EVENT_IOC_ID, 8));
    char *pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    outcome("read across pages", read(leader, pages + PAGE - 3, 8));
    mprotect(pages + PAGE, PAGE, PROT_READ);
    outcome("read into constants", read(leader, pages + PAGE - 3, 8));
    outcome("read to null", syscall(SYS_read, leader, NULL, 8));
}

static void times(void)
{
    int fd = OPEN(0, -1, attr.read_format = TIMES);
    uint64_t before[3] = { 0 };
    uint64_t now[3] = { 0 };
    bool is_steady = true;
    for (int i = 0; i < 5000; i++) {
        memcpy(before, now, sizeof now);
        is_steady &= read(fd, now, sizeof now) > 0 && now[0] >= before[0] && now[1] >= before[1] &&
                     now[1] == now[2];
    }
    usleep(200000);
    is_steady &= read(fd, before, sizeof before) > 0;
    printf("steady %d, counts sleep %d\n", is_steady, before[1] - now[1] > 190000000);
    DISABLE(fd, 0);
    is_steady = read(fd, before, sizeof before) > 0;
    work(1);
    printf("frozen %d\n",
           is_steady && read(fd, now, sizeof now) > 0 && !memcmp(now, before, sizeof now));
}

enum {
    STORM_SIGNALS = 3000
};

static volatile sig_atomic_t signals, signalled_fd;

static void on_signal(int number)
{
    uint64_t word;
    signals += read(signalled_fd, &word, sizeof word) == sizeof word;
    /* A signal that came twice, or was lost, would end the program or the storm. */
    sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND },
              NULL);
    if (signals < STORM_SIGNALS)
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20 + signals % 50 }, NULL);
}

static void storm(void)
{
    signalled_fd = OPEN(0, -1, (void)0);
    on_signal(SIGALRM);
    bool is_steady = true;
    for (uint64_t before = 0; signals < STORM_SIGNALS;) {
        uint64_t now = count_of(signalled_fd);
        is_steady &= now >= before;
        before = now;
    }
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("steady %d, nothing blocked %d\n", is_steady, sigisemptyset(&mask));
    sigfillset(&mask);
    sigprocmask(SIG_BLOCK, &mask, NULL);
}

enum {
    QUEUED_SIGNALS = 2000
};

static volatile sig_atomic_t is_in_order = true;

static void on_queued(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    is_in_order &= info->si_value.sival_int == signals++;
}

static void *queue_signals(void *reader)
{
    for (int i = 0; i < QUEUED_SIGNALS; i++) {
        pthread_sigqueue(*(pthread_t *)reader, SIGRTMIN, (union sigval){ i });
        if (i % 4 == 3)
            usleep(20);
    }
    return NULL;
}

static void queue(void)
{
    int fd = OPEN(0, -1, (void)0);
    sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = on_queued, .sa_flags = SA_SIGINFO },
              NULL);
    pthread_t self = pthread_self();
    pthread_t sender;
    pthread_create(&sender, NULL, queue_signals, &self);
    while (signals < QUEUED_SIGNALS)
        count_of(fd);
    pthread_join(sender, NULL);
    /* The C library does this by the signal that the soft PMU borrows. */
    pthread_create(&sender, NULL, spin_and_work, &(struct partner){ 0 });
    outcome("setgid", setgid(getgid()));
    printf("in order %d\n", is_in_order);
    _exit(0);
}

static void *count_alone(void *is_right)
{
    for (unsigned round = 1; round <= 2; round++) {
        int fd = OPEN(0, -1, attr.read_format = PERF_FORMAT_GROUP);
        int member = OPEN(0, fd, (void)0);
        work(round);
        uint64_t words[3] = { 0 };
        if (read(fd, words, sizeof words) < 0 || units(words[1]) != round ||
            units(words[2]) != round)
            *(bool *)is_right = false;
        close(member);
        close(fd);
    }
    return NULL;
}

static void crowd(void)
{
    pthread_t threads[20];
    bool is_right = true;
    pid_t child = fork();
    for (size_t i = 0; i < 20; i++)
        pthread_create(&threads[i], NULL, count_alone, &is_right);
    for (size_t i = 0; i < 20; i++)
        pthread_join(threads[i], NULL);
    int status;
    if (!child)
        _exit(!is_right);
    printf("right %d\n", wait(&status) == child && !status && is_right);
}

/* The scenes from here on are the soft PMU's alone. */

static void refusals(void)
{
    outcome("raw", OPEN(0, -1, attr.type = PERF_TYPE_RAW, attr.config = 0xc0));
    outcome("bus-cycles", OPEN(0, -1, attr.config = PERF_COUNT_HW_BUS_CYCLES));
    outcome("node-loads",
            OPEN(0, -1, attr.type = PERF_TYPE_HW_CACHE, attr.config = PERF_COUNT_HW_CACHE_NODE));
    outcome("no such event", OPEN(0, -1, attr.config = 99));
    outcome("period", OPEN(0, -1, attr.sample_period = 1000));
    outcome("precise", OPEN(0, -1, attr.precise_ip = 1));
    outcome("kernel alone", OPEN(0, -1, attr.exclude_kernel = 0, attr.exclude_user = 1));
    outcome("both modes", OPEN(0, -1, attr.exclude_kernel = 0));
}

static void exact(void)
{
    int fd = OPEN(0, -1, attr.read_format = PERF_FORMAT_GROUP | TIMES, attr.disabled = 1);
    OPEN(0, fd, attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    if (arguments[3])
        OPEN(0, fd, attr.type = PERF_TYPE_HW_CACHE, attr.config = PERF_COUNT_HW_CACHE_L1D);
    for (uint64_t turns = 1; turns < 2000000; turns = 1000 * turns + 1) {
        uint64_t words[6] = { 0 };
        RESET(fd, PERF_IOC_FLAG_GROUP);
        ENABLE(fd, 0);
        turn_loop(turns);
        DISABLE(fd, 0);
        if (read(fd, words, sizeof words) > 0)
            printf("%lu %lu %lu %lu %lu\n", turns, words[3], words[4], words[5], words[1]);
    }
}

static void relief(void)
{
    struct partner *partner =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* The child may not have begun to run when the events are opened. */
    pid_t child = fork();
    if (!child)
        _exit(!!spin_and_work(partner));
    int branches = OPEN(child, -1, attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
    close(OPEN(child, -1, attr.config = PERF_COUNT_HW_CPU_CYCLES));
    partner->stage = 1;
    wait(NULL);
    printf("counted on: %d\n", units(4 * count_of(branches)) >= 3);
}

static void untranslatable(void)
{
    int fd = OPEN(0, -1, attr.inherit = 1);
    if (!fork()) {
        __asm__ volatile("mov %0, %%gs" : : "r"(0));
        _exit(0);
    }
    wait(NULL);
    show("count", fd);
}

static void gone_native(void)
{
    int fd = OPEN(0, -1, (void)0);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    __asm__ volatile("mov %0, %%gs" : : "r"(0));
    count_of(fd);
    count_of(copy);
    printf("close on exec: %d %d\n", fcntl(fd, F_GETFD), fcntl(copy, F_GETFD));
}

static void read_by_ring(int fd, bool is_registered)
{
    struct io_uring_params layout = { 0 };
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    char *queues = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *request =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    uint64_t count = 0;
    if (is_registered)
        syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, &fd, 1);
    *request = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
                                      .flags = is_registered ? IOSQE_FIXED_FILE : 0,
                                      .fd = is_registered ? 0 : fd,
                                      .off = UINT64_MAX,
                                      .addr = (uintptr_t)&count,
                                      .len = sizeof count };
    *(volatile unsigned *)(queues + layout.sq_off.tail) = 1;
    syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    printf("%d bytes\n", ((const struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res);
}

static void through_io_uring(void)
{
    int plain = OPEN(0, -1, (void)0);
    int registered = OPEN(0, -1, (void)0);
    int other = OPEN(0, -1, (void)0);
    work(1);
    read_by_ring(plain, false);
    read_by_ring(registered, true);
    show("other", other);
}

/* A file that is no program fails to run. With too little memory, this one runs natively. */
static void native_exec(void)
{
    int file = memfd_create("no program", 0);
    dup2(OPEN(0, -1, (void)0), 50);
    work(1);
    outcome("exec", write(file, "text", 4) < 0 ? 0 : fexecve(file, arguments, environ));
    show("after it", 50);
    char limit[32];
    snprintf(limit, sizeof limit, "--pid=%d", getpid());
    pid_t child = fork();
    if (!child)
        _exit(execlp("prlimit", "prlimit", limit, "--data=40000000", NULL));
    waitpid(child, NULL, 0);
    execl(arguments[0], arguments[0], arguments[1], "show-50", NULL);
}

static void odd_reads(void)
{
    int fd = OPEN(0, -1, (void)0);
    int file = memfd_create("locked", 0);
    uint64_t count = 0;
    struct iovec segment = { &count, sizeof count };
    work(2);
    outcome("at an offset", preadv2(fd, &segment, 1, 0, 0));
    outcome("at none", preadv2(fd, &segment, 1, -1, 0));
    printf("count: %lu\n", units(count));
    fcntl(file, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
    printf("a locked empty file: %zd bytes\n", read(file, &count, sizeof count));
}

static void variants(void)
{
    int named = OPEN(0, -1, attr.config |= (uint64_t)PERF_TYPE_RAW << 32);
    int guest = OPEN(0, -1, attr.exclude_host = 1);
    work(1);
    show("on the cores' PMU", named);
    show("in a guest", guest);
}

static void work_scene(void)
{
    work(3);
}

static void show_50(void)
{
    show("after an exec", 50);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "switches", switches },
        { "formats", formats },
        { "groups", groups },
        { "dummy-leader", dummy_leader },
        { "mixed", mixed },
        { "inheritance", inheritance },
        { "at-exec", at_exec },
        { "others", others },
        { "sleeper", sleeper },
        { "descriptors", descriptors },
        { "control-page", control_page },
        { "errors", errors },
        { "times", times },
        { "storm", storm },
        { "queue", queue },
        { "crowd", crowd },
        { "refusals", refusals },
        { "exact", exact },
        { "relief", relief },
        { "untranslatable", untranslatable },
        { "gone-native", gone_native },
        { "io_uring", through_io_uring },
        { "native-exec", native_exec },
        { "odd-reads", odd_reads },
        { "variants", variants },
        { "work", work_scene },
        { "show-50", show_50 },
    };
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc > 2 && i < sizeof scenes / sizeof *scenes; i++) {
        counts_faults = strcmp(argv[1], "faults") == 0;
        if (strcmp(argv[2], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
