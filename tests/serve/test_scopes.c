/* Sets on the soft PMU that count more than their own thread, in a process that tally did not
 * start.
 */
#include "support/sets.h"
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <tally/overflow.h>
#include <time.h>
#include <unistd.h>

static struct tally_error why;

static struct tally_set *open_with(struct tally_set_opts opts)
{
    struct tally_set *set;
    opts.size = sizeof opts;
    opts.events = opts.events ? opts.events : "fp-multiply";
    opts.backend = TALLY_BACKEND_SOFT;
    assert_ok(tally_set_open(&set, &opts, &why));
    return set;
}

#define OPEN(...) open_with((struct tally_set_opts){ __VA_ARGS__ })

static int64_t count_of(struct tally_set *set)
{
    int64_t counts[4];
    assert_true(tally_set_read_counts(set, counts, &why) >= 0);
    return *counts;
}

static bool is_translated(void)
{
    return syscall(SYS_prctl, 0x7a117, 0, 0, 0, 0) > 0;
}

/* A thread that does what it is told, and waits in between. */
struct helper {
    pthread_t thread;
    sem_t asked, done;
    void (*job)(struct helper *helper);
    uint64_t turns;
    pid_t tid;
    bool answer;
    struct tally_set *set;
};

static void multiply(struct helper *helper)
{
    turn_loop(helper->turns);
}

static void *serve(void *argument)
{
    struct helper *helper = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    helper->tid = gettid();
    for (sem_post(&helper->done); sem_wait(&helper->asked) == 0 && helper->job;
         sem_post(&helper->done))
        helper->job(helper);
    return NULL;
}

static void hire(struct helper *helper)
{
    *helper = (struct helper){ 0 };
    sem_init(&helper->asked, 0, 0);
    sem_init(&helper->done, 0, 0);
    pthread_create(&helper->thread, NULL, serve, helper);
    sem_wait(&helper->done);
}

static void ask(struct helper *helper, void (*job)(struct helper *), uint64_t turns)
{
    helper->job = job;
    helper->turns = turns;
    sem_post(&helper->asked);
    if (job)
        sem_wait(&helper->done);
    else
        pthread_join(helper->thread, NULL);
}

static void in_new_thread(uint64_t turns)
{
    struct helper helper;
    hire(&helper);
    ask(&helper, multiply, turns);
    ask(&helper, NULL, 0);
}

static void in_child(uint64_t turns, int signal_at_end)
{
    if (fork() == 0) {
        turn_loop(turns);
        raise(signal_at_end);
        _exit(0);
    }
    wait(NULL);
}

static void in_program(const char *turns)
{
    pid_t child;
    char *const argv[] = { (char *)TALLY_BUILD_DIR "/tests/serve/loop", (char *)turns, NULL };
    assert_int_equal(posix_spawn(&child, *argv, NULL, NULL, argv, environ), 0);
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
}

static void look_for_translator(struct helper *helper)
{
    helper->answer = is_translated();
}

TEST(a_process_is_its_old_threads_and_its_new_ones_but_no_children)
{
    struct helper old;
    hire(&old);
    struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS);
    for (int round = 0; round < 3; round++) {
        ask(&old, multiply, 7);
        assert_ok(tally_set_start(set, &why));
        turn_loop(1);
        ask(&old, multiply, 20);
        assert_int_equal(count_of(set), 21);
        in_new_thread(300);
        in_child(4000, 0);
        assert_ok(tally_set_stop(set, &why));
        ask(&old, multiply, 7);
        assert_int_equal(count_of(set), 321);
        assert_ok(tally_set_resume(set, &why));
        ask(&old, multiply, 50000);
        assert_ok(tally_set_stop(set, &why));
        assert_int_equal(count_of(set), 50321);
    }
    assert_true(is_translated());
    tally_set_close(set);
    ask(&old, look_for_translator, 0);
    assert_false(old.answer || is_translated());
    ask(&old, NULL, 0);
}

TEST(inheritance_begins_at_the_open_and_follows_forks_and_execs)
{
    struct helper old, early;
    hire(&old);
    struct tally_set *set = OPEN(.flags = TALLY_SET_INHERIT);
    hire(&early);
    turn_loop(7);
    assert_ok(tally_set_start(set, &why));
    turn_loop(1);
    ask(&old, multiply, 7);
    ask(&early, multiply, 20);
    in_new_thread(300);
    in_child(4000, SIGKILL);
    in_program("50000");
    /* NOLINTNEXTLINE(cert-env33-c): programs do start children this way */
    assert_int_equal(system("exec " TALLY_BUILD_DIR "/tests/serve/loop 200000 0"), 0);
    assert_ok(tally_set_stop(set, &why));
    assert_int_equal(count_of(set), 654321);
    ask(&old, look_for_translator, 0);
    assert_false(old.answer);
    tally_set_close(set);
    in_program("1");
    ask(&old, NULL, 0);
    ask(&early, NULL, 0);
}

TEST(another_thread_alone_and_a_tree)
{
    struct helper other;
    hire(&other);
    struct tally_set *one = OPEN(.pid = other.tid);
    assert_ok(tally_set_start(one, &why));
    assert_false(is_translated());
    struct tally_set *tree = OPEN(.scope = TALLY_SCOPE_TREE, .events = "fp-multiply,cycles");
    assert_ok(tally_set_start(tree, &why));
    turn_loop(1);
    ask(&other, multiply, 20);
    in_program("300");
    assert_int_equal(count_of(tree), 321);
    ask(&other, NULL, 0);
    assert_int_equal(count_of(one), 20);
    tally_set_close(one);
    tally_set_close(tree);
}

static void start_own_set(struct helper *helper)
{
    helper->set = OPEN(0);
    tally_set_start(helper->set, NULL);
    turn_loop(helper->turns);
}

static void read_own_set(struct helper *helper)
{
    helper->turns = (uint64_t)count_of(helper->set);
    tally_set_close(helper->set);
}

TEST(sets_of_single_threads_count_on_when_a_wider_one_comes)
{
    struct helper other;
    hire(&other);
    ask(&other, start_own_set, 100);
    struct tally_set *own = OPEN(0);
    assert_ok(tally_set_start(own, &why));
    turn_loop(1000);
    struct tally_set *all = OPEN(.scope = TALLY_SCOPE_PROCESS, .events = "fp-multiply,loads");
    assert_ok(tally_set_start(all, &why));
    ask(&other, multiply, 20);
    turn_loop(3);
    assert_int_equal(count_of(all), 23);
    tally_set_close(all);
    ask(&other, multiply, 400);
    ask(&other, read_own_set, 0);
    assert_int_equal(other.turns, 520);
    assert_int_equal(count_of(own), 1003);
    tally_set_close(own);
    ask(&other, NULL, 0);
}

static void await_sleep(pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    for (char line[128] = ""; !strstr(line, ") S "); usleep(1000)) {
        int fd = open(path, O_RDONLY);
        assert_true(read(fd, line, sizeof line - 1) > 0);
        close(fd);
    }
}

/* It is still translated while it waits, but has nothing left to count for. */
TEST(a_thread_whose_own_set_has_just_ended_joins_a_wider_one)
{
    struct helper other;
    hire(&other);
    ask(&other, start_own_set, 100);
    await_sleep(other.tid);
    tally_set_close(other.set);
    struct tally_set *all = OPEN(.scope = TALLY_SCOPE_PROCESS);
    assert_ok(tally_set_start(all, &why));
    ask(&other, multiply, 20);
    assert_int_equal(count_of(all), 20);
    tally_set_close(all);
    ask(&other, NULL, 0);
}

TEST(threads_have_rows_that_stop_with_the_set)
{
    struct helper other;
    hire(&other);
    struct tally_set *set = OPEN(.scope = TALLY_SCOPE_TREE, .flags = TALLY_SET_PER_THREAD);
    ask(&other, multiply, 7);
    assert_ok(tally_set_start(set, &why));
    turn_loop(1);
    ask(&other, multiply, 20);
    in_child(300, 0);
    assert_ok(tally_set_stop(set, &why));
    ask(&other, multiply, 7);
    const struct tally_thread *threads;
    assert_int_equal(tally_set_threads(set, &threads, &why), 3);
    for (size_t i = 0; i < 3; i++) {
        struct tally_reading reading;
        assert_int_equal(tally_set_read_thread(set, i, &reading, 1, &why), 1);
        assert_int_equal(reading.raw, threads[i].tid == other.tid ? 20 : threads[i].tid ? 1 : 300);
    }
    tally_set_close(set);
    ask(&other, NULL, 0);
}

TEST(sets_that_overlap_in_time_have_their_own_rows)
{
    struct tally_set *sets[2];
    const struct tally_thread *threads;
    for (size_t i = 0; i < 2; i++) {
        sets[i] = OPEN(.scope = TALLY_SCOPE_PROCESS, .flags = TALLY_SET_PER_THREAD);
        assert_ok(tally_set_start(sets[i], &why));
        in_new_thread(5 + i);
    }
    for (size_t i = 0; i < 2; i++) {
        struct tally_reading last;
        assert_int_equal(tally_set_threads(sets[i], &threads, &why), 3 - i);
        assert_int_equal(tally_set_read_thread(sets[i], 2 - i, &last, 1, &why), 1);
        assert_int_equal(last.raw, 6);
        tally_set_close(sets[i]);
    }
}

TEST(a_set_has_no_rows_for_the_threads_of_an_earlier_one)
{
    for (int round = 0; round < 3; round++) {
        struct tally_set *set =
            OPEN(.scope = TALLY_SCOPE_PROCESS, .flags = round ? TALLY_SET_PER_THREAD : 0);
        assert_ok(tally_set_start(set, &why));
        in_new_thread(5);
        assert_ok(tally_set_stop(set, &why));
        const struct tally_thread *threads;
        if (round)
            assert_int_equal(tally_set_threads(set, &threads, &why), 2);
        tally_set_close(set);
    }
}

__attribute__((noinline)) static void multiply_elsewhere(struct helper *helper)
{
    turn_loop(2 * helper->turns);
}

TEST(a_filter_holds_for_every_thread_and_ends_with_its_set)
{
    struct helper other;
    hire(&other);
    for (int is_filtered = 1; is_filtered >= 0; is_filtered--) {
        struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS,
                                     .settings = is_filtered ? "irange=multiply_elsewhere" : NULL);
        assert_ok(tally_set_start(set, &why));
        ask(&other, multiply, 1);
        ask(&other, multiply_elsewhere, 10);
        assert_int_equal(count_of(set), is_filtered ? 20 : 21);
        tally_set_close(set);
    }
    ask(&other, NULL, 0);
}

enum {
    WAIT_MS = 400
};

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Returns nothing if the call was left to run its time. */
static void *wait_in_call(void *which)
{
    struct timespec time = { .tv_nsec = WAIT_MS * 1000000L };
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    int64_t start = now_ms();
    long result = which == (void *)0   ? nanosleep(&time, NULL)
                  : which == (void *)1 ? poll(NULL, 0, WAIT_MS)
                  : which == (void *)2 ? pselect(0, NULL, NULL, NULL, &time, &none)
                  : which == (void *)3 ? epoll_wait(epoll_create1(0), &event, 1, WAIT_MS)
                  : which == (void *)4 ? syscall(SYS_nanosleep, &time, NULL)
                                       : sigtimedwait(&none, NULL, &time) < 0 && errno != EAGAIN;
    return result || now_ms() - start < WAIT_MS - 1 ? &why : NULL;
}

static atomic_bool must_end;

/* Its vector registers and its flags have to survive being taken over at any instruction. */
static void *add_up(void *unused)
{
    double sum = 0;
    uint64_t turns = 0;
    for (; !must_end; turns++)
        sum += 1;
    return (uint64_t)sum == turns ? unused : &why;
}

TEST(threads_that_wait_or_compute_notice_nothing)
{
    pthread_t threads[7];
    for (size_t i = 0; i < 7; i++)
        pthread_create(&threads[i], NULL, i < 6 ? wait_in_call : add_up, i < 6 ? (void *)i : NULL);
    usleep(WAIT_MS * 1000 / 4);
    for (int round = 0; round < 20; round++) {
        struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS);
        assert_ok(tally_set_start(set, &why));
        tally_set_close(set);
    }
    must_end = true;
    for (size_t i = 0; i < 7; i++) {
        void *complaint;
        pthread_join(threads[i], &complaint);
        assert_null(complaint);
    }
}

static void *wait_long(void *which)
{
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    if (which)
        sigtimedwait(&none, NULL, &(struct timespec){ .tv_sec = 100 });
    else
        epoll_wait(epoll_create1(0), &event, 1, 100000);
    return NULL;
}

/* The timeout of the call that the one other thread waits in, or 0. */
static uint64_t timeout_ms(void)
{
    glob_t files;
    unsigned long timeout = 0;
    glob("/proc/self/task/*/syscall", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char line[256] = "";
        unsigned long words[5];
        int fd = open(files.gl_pathv[i], O_RDONLY);
        char *at = line;
        /* A thread that has been joined may still be listed, and gone by now. */
        bool is_there = read(fd, line, sizeof line - 1) > 0;
        close(fd);
        if (!is_there)
            continue;
        for (size_t word = 0; word < 5; word++)
            words[word] = strtoul(at, &at, 0);
        const struct timespec *time = (const struct timespec *)words[3];
        if (words[0] == SYS_rt_sigtimedwait)
            timeout = (unsigned long)(time->tv_sec * 1000 + time->tv_nsec / 1000000);
        else if (words[0] == SYS_epoll_wait)
            timeout = words[4];
    }
    globfree(&files);
    return timeout;
}

static uint64_t await_timeout(void)
{
    uint64_t timeout;
    while (!(timeout = timeout_ms()))
        usleep(1000);
    return timeout;
}

/* Takes over a thread that has waited for a while. Returns what came off its timeout. */
static uint64_t time_taken_off(size_t which)
{
    pthread_t thread;
    int64_t start = now_ms();
    pthread_create(&thread, NULL, wait_long, (void *)which);
    await_timeout();
    usleep(100000);
    struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS);
    assert_ok(tally_set_start(set, &why));
    uint64_t waited = 100000 - await_timeout();
    assert_in_range(waited, 0, now_ms() - start + 2);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    tally_set_close(set);
    return waited;
}

/* The wait is never cut short. It starts again if the thread blocks on its way to the handler, as
 * a few in a thousand do on a busy machine. */
TEST(a_timeout_goes_on_from_where_it_was)
{
    skip_unless("scheduler-statistics");
    for (size_t which = 0; which < 2; which++) {
        /* The scheduler's clock leaves out the time that a hypervisor takes. */
        for (int fresh_starts = 0; time_taken_off(which) < 20; fresh_starts++)
            assert_in_range(fresh_starts, 0, 4);
    }
}

enum transfer_kind {
    WRITE,
    RAW_WRITE,
    WRITEV,
    SEND,
    SENDMSG,
    SENDFILE,
    SPLICE,
    RECV,
    RECVMSG,
    TRANSFERS,
};

enum {
    TRANSFER_SIZE = 1 << 20,
    FIRST_PART = 1000,
};

static uint8_t sent[TRANSFER_SIZE];

struct transfer {
    pthread_t thread;
    enum transfer_kind kind;
    int ends[2];
    long result;
    uint8_t received[TRANSFER_SIZE];
};

static long move_bytes(struct transfer *own)
{
    uint8_t *bytes = own->kind == RECVMSG ? own->received : sent;
    struct iovec parts[] = { { bytes, 7 },
                             { bytes + 7, TRANSFER_SIZE / 2 - 7 },
                             { bytes + TRANSFER_SIZE / 2, TRANSFER_SIZE / 2 } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
    int source[2] = { -1, -1 };
    switch (own->kind) {
    case WRITE:
        return write(own->ends[1], sent, sizeof sent);
    case RAW_WRITE:
        return syscall(SYS_write, own->ends[1], sent, sizeof sent);
    case WRITEV:
        return writev(own->ends[1], parts, 3);
    case SEND:
        return send(own->ends[1], sent, sizeof sent, 0);
    case SENDMSG:
        return sendmsg(own->ends[1], &message, 0);
    case SENDFILE:
        *source = memfd_create("sent", 0);
        return write(*source, sent, sizeof sent) < 0
                   ? -1
                   : sendfile(own->ends[1], *source, &(off_t){ 0 }, sizeof sent);
    case SPLICE:
        /* It asks for more than the pipe holds, and must not wait for that. */
        return pipe(source) || fcntl(*source, F_SETPIPE_SZ, TRANSFER_SIZE) < 0 ||
                       write(source[1], sent, sizeof sent) < 0
                   ? -1
                   : splice(*source, NULL, own->ends[1], NULL, 2 * sizeof sent, 0);
    case RECV:
        return recv(own->ends[0], own->received, sizeof sent, MSG_WAITALL);
    default:
        return recvmsg(own->ends[0], &message, MSG_WAITALL);
    }
}

static void *transfer_all(void *argument)
{
    struct transfer *own = argument;
    own->result = move_bytes(own);
    if (own->kind < RECV)
        close(own->ends[1]);
    return NULL;
}

static bool is_waiting(const struct transfer *transfer)
{
    clockid_t clock;
    struct timespec before, after;
    pthread_getcpuclockid(transfer->thread, &clock);
    clock_gettime(clock, &before);
    usleep(20000);
    clock_gettime(clock, &after);
    bool has_bytes = poll(&(struct pollfd){ transfer->ends[0], POLLIN, 0 }, 1, 0);
    return has_bytes == (transfer->kind < RECV) && before.tv_nsec == after.tv_nsec;
}

TEST(a_long_transfer_is_whole_although_its_thread_is_taken_over)
{
    static struct transfer transfers[TRANSFERS];
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (uint8_t)(i % 251);
    for (enum transfer_kind kind = 0; kind < TRANSFERS; kind++) {
        struct transfer *own = &transfers[kind];
        own->kind = kind;
        assert_int_equal(
            kind < SEND ? pipe(own->ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, own->ends), 0);
        if (kind >= RECV)
            assert_int_equal(write(own->ends[1], sent, FIRST_PART), FIRST_PART);
        pthread_create(&own->thread, NULL, transfer_all, own);
        while (!is_waiting(own))
            continue;
    }
    struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS);
    assert_ok(tally_set_start(set, &why));
    for (struct transfer *own = transfers; own < transfers + TRANSFERS; own++) {
        if (own->kind >= RECV)
            assert_true(write(own->ends[1], sent + FIRST_PART, sizeof sent - FIRST_PART) > 0);
        ssize_t more = own->kind < RECV;
        for (ssize_t size = 0; more > 0; size += more)
            more = read(own->ends[0], own->received + size, sizeof sent - (size_t)size);
        pthread_join(own->thread, NULL);
        assert_int_equal(own->result, sizeof sent);
        assert_memory_equal(own->received, sent, sizeof sent);
    }
    tally_set_close(set);
}

static void *start_threads(void *unused)
{
    while (!must_end)
        in_new_thread(1);
    return unused;
}

TEST(threads_that_come_and_go_are_all_taken_over)
{
    struct helper other;
    pthread_t starter;
    hire(&other);
    pthread_create(&starter, NULL, start_threads, NULL);
    for (int round = 0; round < 30; round++) {
        struct tally_set *set = OPEN(.scope = TALLY_SCOPE_PROCESS, .events = "fp-multiply,calls");
        assert_ok(tally_set_start(set, &why));
        ask(&other, multiply, 1000000);
        assert_in_range(count_of(set), 1000000, 1500000);
        tally_set_close(set);
    }
    must_end = true;
    pthread_join(starter, NULL);
    ask(&other, NULL, 0);
}

TEST(a_program_that_execs_leaves_its_own_sets_behind)
{
    if (fork() == 0) {
        tally_set_start(OPEN(.flags = TALLY_SET_INHERIT), NULL);
        execlp("grep", "grep", "-q", "libtally-soft", "/proc/self/maps", NULL);
    }
    int status;
    wait(&status);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 1);
}

static void load_gs(struct helper *helper)
{
    (void)helper;
    __asm__ volatile("mov %0, %%gs" : : "r"(0));
}

static void on_overflow(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    (void)set;
    (void)overflow;
    (void)context;
}

TEST(what_cannot_be_counted_says_why)
{
    struct helper other;
    hire(&other);
    struct tally_set *set = OPEN(.pid = other.tid);
    struct tally_overflow_opts opts = { .size = sizeof opts,
                                        .period = 1000,
                                        .callback = on_overflow,
                                        .flags = TALLY_OVERFLOW_INTERRUPT };
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_UNSUPPORTED, "its own thread");
    assert_ok(tally_set_start(set, &why));
    ask(&other, load_gs, 0);
    struct tally_reading reading;
    assert_int_equal(tally_set_read(set, &reading, 1, &why), 1);
    assert_int_equal(reading.quality, TALLY_QUALITY_NONE);
    assert_non_null(strstr(reading.reason, "GS selector"));
    tally_set_close(set);
    ask(&other, NULL, 0);

    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    struct tally_set_opts tree = { .size = sizeof tree,
                                   .events = "calls",
                                   .scope = TALLY_SCOPE_TREE,
                                   .backend = TALLY_BACKEND_SOFT };
    int status = tally_set_open(&set, &tree, &why);
    kill(child, SIGKILL);
    assert_refused(status, TALLY_E_UNSUPPORTED, "tally run --backend soft");
}

TEST_MAIN(cmocka_unit_test(a_process_is_its_old_threads_and_its_new_ones_but_no_children),
          cmocka_unit_test(inheritance_begins_at_the_open_and_follows_forks_and_execs),
          cmocka_unit_test(another_thread_alone_and_a_tree),
          cmocka_unit_test(sets_of_single_threads_count_on_when_a_wider_one_comes),
          cmocka_unit_test(a_thread_whose_own_set_has_just_ended_joins_a_wider_one),
          cmocka_unit_test(threads_have_rows_that_stop_with_the_set),
          cmocka_unit_test(a_set_has_no_rows_for_the_threads_of_an_earlier_one),
          cmocka_unit_test(sets_that_overlap_in_time_have_their_own_rows),
          cmocka_unit_test(a_timeout_goes_on_from_where_it_was),
          cmocka_unit_test(a_filter_holds_for_every_thread_and_ends_with_its_set),
          cmocka_unit_test(threads_that_wait_or_compute_notice_nothing),
          cmocka_unit_test(a_long_transfer_is_whole_although_its_thread_is_taken_over),
          cmocka_unit_test(threads_that_come_and_go_are_all_taken_over),
          cmocka_unit_test(a_program_that_execs_leaves_its_own_sets_behind),
          cmocka_unit_test(what_cannot_be_counted_says_why))
