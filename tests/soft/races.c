/* Ordinary programs whose threads get in each other's way; see test_races.py. */
#include "../serve/work.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <tally/tally.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(*Vfork,*.vfork): it is what some scenes are about

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition))

enum {
    TURNS = 1000,
    PATIENCE_MS = 60000,
};

static _Noreturn void give_up(const char *condition)
{
    fprintf(stderr, "not so: %s\n", condition);
    _exit(1);
}

/* A thread that wakes then finds the others anywhere, and goes on before they do. */
static void use_one_cpu(void)
{
    cpu_set_t one = { 0 };
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

static pthread_t start(void *(*work)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    return thread;
}

static void await(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static bool has_time_left(void)
{
    static int64_t end_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    end_ms = end_ms ? end_ms : ms + 700;
    return ms < end_ms;
}

static void multiply(int number)
{
    (void)number;
    turn_loop(TURNS);
}

static void *pass_on(void *unused)
{
    static int runners;
    raise(SIGUSR1);
    if (++runners == 100)
        exit(0);
    start(pass_on);
    syscall(SYS_exit, 0);
    return unused;
}

static void relay(void)
{
    use_one_cpu();
    signal(SIGUSR1, multiply);
    pass_on(NULL);
}

static int open_event(pid_t pid)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                                    .exclude_kernel = true };
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
    CHECK(fd >= 0);
    return fd;
}

static void *open_and_close_events(void *unused)
{
    for (;;)
        close(open_event(0));
    return unused;
}

static void read_files(void)
{
    use_one_cpu();
    start(open_and_close_events);
    while (has_time_left()) {
        usleep(300);
        int fd = open("/dev/null", O_RDONLY);
        CHECK(read(fd, &(uint64_t){ 0 }, sizeof(uint64_t)) == 0);
        close(fd);
    }
}

static void read_eventfds(void)
{
    start(open_and_close_events);
    while (has_time_left()) {
        int fd = eventfd(1, 0);
        eventfd_t value;
        CHECK(eventfd_read(fd, &value) == 0 && value == 1);
        close(fd);
    }
}

static int alive[2];

/* Writes a byte if it has been left a descriptor that the program never opened. */
static _Noreturn void be_child(void)
{
    for (int fd = alive[1] + 1; fd < alive[1] + 8; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            CHECK(write(alive[1], "", 1) == 1);
    _exit(0);
}

static void *spawn_for_ever(void *unused)
{
    for (;;) {
        pid_t child = vfork();
        if (!child)
            be_child();
        await(child);
    }
    return unused;
}

static void end_while_spawning(bool by_exec)
{
    use_one_cpu();
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (unsigned round = 0; has_time_left(); round++) {
        CHECK(pipe(alive) == 0);
        pid_t child = fork();
        if (!child) {
            setpgid(0, 0);
            for (int i = 0; i < 4; i++)
                start(spawn_for_ever);
            usleep(2000 + round % 16 * 100);
            if (by_exec)
                execl("/bin/true", "true", NULL);
            _exit(by_exec);
        }
        close(alive[1]);
        await(child);
        struct pollfd end = { alive[0], POLLIN, 0 };
        bool have_all_ended = poll(&end, 1, PATIENCE_MS);
        if (!have_all_ended)
            kill(-child, SIGKILL);
        CHECK(have_all_ended);
        CHECK(!(end.revents & POLLIN));
        close(alive[0]);
        while (wait(NULL) > 0) {
        }
    }
}

static void exit_while_spawning(void)
{
    end_while_spawning(false);
}

static void exec_while_spawning(void)
{
    end_while_spawning(true);
}

static struct tally_set *start_set(enum tally_scope scope)
{
    struct tally_set *set;
    struct tally_set_opts opts = {
        .size = sizeof opts, .events = "fp-multiply", .backend = TALLY_BACKEND_SOFT, .scope = scope
    };
    CHECK(tally_set_open(&set, &opts, NULL) >= 0 && tally_set_start(set, NULL) >= 0);
    return set;
}

static int64_t count_of(struct tally_set *set)
{
    int64_t count;
    CHECK(tally_set_read_counts(set, &count, NULL) >= 0);
    return count;
}

static pthread_barrier_t together;

static void *stay(void *unused)
{
    pthread_barrier_wait(&together);
    for (;;)
        pause();
    return unused;
}

static void *multiply_later(void *unused)
{
    pthread_barrier_wait(&together);
    usleep(1000);
    turn_loop(TURNS);
    return unused;
}

static void *meet(void *unused)
{
    pthread_barrier_wait(&together);
    return unused;
}

/* The 65th slot is the first to make its taker look for those of dead processes. */
static void reuse_slot_of_child(void)
{
    struct tally_set *set = start_set(TALLY_SCOPE_PROCESS);
    pthread_barrier_init(&together, NULL, 2);
    for (int i = 0; i < 62; i++) {
        start(stay);
        pthread_barrier_wait(&together);
    }
    pid_t child = vfork();
    if (!child)
        _exit(0);
    await(child);
    if (!(child = fork()))
        _exit(0);
    await(child);
    pthread_t first = start(multiply_later);
    pthread_join(start(meet), NULL);
    pthread_join(first, NULL);
    CHECK(count_of(set) == TURNS);
}

static void *count_at_once(void *unused)
{
    static atomic_int arrived;
    struct tally_set *set;
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = "fp-multiply",
                                   .backend = TALLY_BACKEND_SOFT };
    CHECK(tally_set_open(&set, &opts, NULL) >= 0);
    for (arrived++; arrived < 2;) {
    }
    CHECK(tally_set_start(set, NULL) >= 0);
    turn_loop(TURNS);
    CHECK(count_of(set) == TURNS);
    return unused;
}

static void start_sets_after_fork(void)
{
    tally_set_close(start_set(TALLY_SCOPE_THREAD));
    while (has_time_left()) {
        pid_t child = fork();
        if (!child) {
            /* A thread that hangs in the translator takes no other signal. */
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            pthread_t other = start(count_at_once);
            count_at_once(NULL);
            _exit(pthread_join(other, NULL));
        }
        await(child);
    }
}

static _Thread_local volatile bool is_main_thread;

/* Each call runs much code for the first time. */
static void *count_new_code(void *unused)
{
    regex_t pattern;
    start_set(TALLY_SCOPE_THREAD);
    CHECK(regcomp(&pattern, "(a|b)*[c-e]+", REG_EXTENDED) == 0);
    CHECK(regexec(&pattern, "abcd", 0, NULL, 0) == 0);
    regfree(&pattern);
    return unused;
}

static _Noreturn void fork_beside_counting_thread(void)
{
    start(count_new_code);
    for (int i = 0; i < 8; i++) {
        usleep(500);
        if (!fork()) {
            start_set(TALLY_SCOPE_THREAD);
            CHECK(is_main_thread);
            _exit(0);
        }
    }
    for (int i = 0; i < 8; i++) {
        int status;
        CHECK(wait(&status) > 0 && status == 0);
    }
    _exit(0);
}

static void fork_while_decoding(void)
{
    is_main_thread = true;
    while (has_time_left()) {
        pid_t child = fork();
        if (!child)
            fork_beside_counting_thread();
        await(child);
    }
}

static void multiply_when_told(void)
{
    CHECK(write(STDOUT_FILENO, "", 1) == 1 && read(STDIN_FILENO, &(char){ 0 }, 1) == 1);
    turn_loop(10 * (uint64_t)TURNS);
}

static int to_child[2], from_child[2];

static void *spawn_once(void *unused)
{
    pid_t ids[2] = { gettid() };
    if (!vfork()) {
        ids[1] = getpid();
        dup2(to_child[0], STDIN_FILENO);
        dup2(from_child[1], STDOUT_FILENO);
        CHECK(write(STDOUT_FILENO, ids, sizeof ids) > 0 && read(STDIN_FILENO, ids, 1) == 1);
        execl("/proc/self/exe", "races", "multiply_when_told", NULL);
        _exit(1);
    }
    return unused;
}

/* The child's parent gives way to all others, and so is slow to come back from vfork. */
static void count_spawned_program(void)
{
    use_one_cpu();
    CHECK(pipe(to_child) == 0 && pipe(from_child) == 0);
    while (has_time_left()) {
        pthread_t parent = start(spawn_once);
        pid_t ids[2];
        CHECK(read(from_child[0], ids, sizeof ids) == sizeof ids);
        sched_setscheduler(ids[0], SCHED_IDLE, &(struct sched_param){ 0 });
        CHECK(write(to_child[1], "", 1) == 1 && read(from_child[0], &(char){ 0 }, 1) == 1);
        int fd = open_event(ids[1]);
        CHECK(write(to_child[1], "", 1) == 1);
        await(ids[1]);
        uint64_t count;
        CHECK(read(fd, &count, sizeof count) == sizeof count && count >= 10 * (uint64_t)TURNS);
        close(fd);
        pthread_join(parent, NULL);
    }
}

/* The event is opened at various moments of the new program's start. */
static void count_new_program(void)
{
    for (volatile unsigned round = 0; has_time_left(); round++) {
        int go[2];
        CHECK(pipe(go) == 0);
        pid_t child = vfork();
        if (!child) {
            dup2(go[0], STDIN_FILENO);
            execl("/proc/self/exe", "races", "multiply_when_told", NULL);
            _exit(1);
        }
        usleep(round % 20 * 100);
        int fd = open_event(child);
        CHECK(write(go[1], "", 1) == 1);
        await(child);
        uint64_t count;
        CHECK(read(fd, &count, sizeof count) == sizeof count && count >= 10 * (uint64_t)TURNS);
        closefrom(go[0]);
    }
}

static void seek_in_two_folders(void)
{
    DIR *folders[] = { opendir("."), opendir(".") };
    long places[2];
    ino_t next[2];
    for (int i = 0; i < 2; i++) {
        for (int skipped = 0; skipped < 3 + i; skipped++)
            CHECK(readdir(folders[i]));
        places[i] = telldir(folders[i]);
        next[i] = readdir(folders[i])->d_ino;
    }
    for (int i = 0; i < 2; i++)
        seekdir(folders[i], places[i]);
    for (int i = 0; i < 2; i++)
        CHECK(readdir(folders[i])->d_ino == next[i] && closedir(folders[i]) == 0);
}

/* Much time in one block, so that a log is slow to fill. */
static inline __attribute__((always_inline)) void dawdle(void)
{
    __asm__ volatile(".rept 60; pause; .endr");
}

static void (*_Atomic task)(void);

/* It makes no system call between them. */
static void *do_tasks(void *unused)
{
    for (;; task = NULL) {
        while (!task)
            dawdle();
        task();
    }
    return unused;
}

static void replace_library_of_other_thread(void)
{
    start(do_tasks);
    for (int i = 0; i < 10; i++) {
        void *library = dlopen("./plugin1.so", RTLD_NOW);
        CHECK(library);
        void *work = dlsym(library, "plugin_work");
        void (*function)(void);
        memcpy(&function, &work, sizeof function);
        for (task = function; task;)
            usleep(100);
        dlclose(library);
        library = dlopen("./plugin2.so", RTLD_NOW);
        for (task = (void (*)(void))getppid; task;)
            usleep(100);
        dlclose(library);
    }
}

static void *unmap_code(void *unused)
{
    for (;; usleep(100))
        munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    return unused;
}

static __attribute__((noinline)) void callee(void)
{
    dawdle();
    turn_loop(1);
}

static __attribute__((noinline)) void caller(void)
{
    for (int i = 0; i < 20 * TURNS; i++)
        callee();
}

static void call_while_code_is_unmapped(void)
{
    start(unmap_code);
    caller();
}

static void *fail_to_exec(void *unused)
{
    for (;; usleep(100))
        execl("/", "/", NULL);
    return unused;
}

static void call_while_execs_fail(void)
{
    start(fail_to_exec);
    caller();
}

static void forbid_ticks(void)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    turn_loop(TURNS);
}

/* Without the ticks, every sample visits the runtime. */
static void sleep_without_ticks(void)
{
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    for (int i = 0; i < 10; i++)
        usleep(10000);
}

static void *call_after_signal(void *signal_stack)
{
    CHECK(sigaltstack(&(stack_t){ signal_stack, 0, 1 << 16 }, NULL) == 0);
    raise(SIGUSR1);
    callee();
    return NULL;
}

static void ask_for_parent(int number)
{
    (void)number;
    CHECK(getppid() >= 0);
}

static void handle_above_stack(void)
{
    char signal_stack[1 << 16];
    pthread_t thread;
    struct sigaction action = { .sa_handler = ask_for_parent, .sa_flags = SA_ONSTACK };
    sigaction(SIGUSR1, &action, NULL);
    CHECK(pthread_create(&thread, NULL, call_after_signal, signal_stack) == 0);
    pthread_join(thread, NULL);
}

enum {
    DATA_SIZE = 4 << 20,
    CODE_SIZE = 4096,
};

static char *_Atomic doomed;

static void *unmap_when_told(void *unused)
{
    for (;;) {
        char *start = atomic_exchange(&doomed, NULL);
        if (start)
            munmap(start, DATA_SIZE + CODE_SIZE);
        else
            sched_yield();
    }
    return unused;
}

static void call_in_child(void (*function)(void))
{
    pid_t child = fork();
    if (!child) {
        function();
        _exit(0);
    }
    await(child);
}

/* The kernel takes a while to get from the data to the code. */
static void fork_while_code_is_unmapped(void)
{
    FILE *file = fopen("code", "w");
    for (int i = 0; i < CODE_SIZE / 5; i++)
        fputs("\x31\xc0\x74\x01\xc3", file); /* xor %eax, %eax; jz 1f; ret; 1: */
    CHECK(fputc(0xc3, file) != EOF && fclose(file) == 0);
    int fd = open("code", O_RDONLY);
    start(unmap_when_told);
    for (unsigned round = 0; has_time_left(); round++) {
        char *data = mmap(NULL, DATA_SIZE + CODE_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        void *code = mmap(data + DATA_SIZE, CODE_SIZE, PROT_READ | PROT_EXEC,
                          MAP_PRIVATE | MAP_FIXED, fd, 0);
        CHECK(code == data + DATA_SIZE);
        void (*function)(void);
        memcpy(&function, &code, sizeof function);
        call_in_child(function);
        CHECK(*(volatile char *)code);
        for (doomed = data; doomed;)
            sched_yield();
        for (unsigned i = 0; i < round % 16; i++)
            dawdle();
        call_in_child(callee);
    }
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(relay),
        SCENE(read_files),
        SCENE(read_eventfds),
        SCENE(exit_while_spawning),
        SCENE(exec_while_spawning),
        SCENE(reuse_slot_of_child),
        SCENE(start_sets_after_fork),
        SCENE(fork_while_decoding),
        SCENE(multiply_when_told),
        SCENE(count_spawned_program),
        SCENE(count_new_program),
        SCENE(seek_in_two_folders),
        SCENE(replace_library_of_other_thread),
        SCENE(call_while_code_is_unmapped),
        SCENE(call_while_execs_fail),
        SCENE(forbid_ticks),
        SCENE(sleep_without_ticks),
        SCENE(handle_above_stack),
        SCENE(fork_while_code_is_unmapped),
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}

// NOLINTEND(*Vfork,*.vfork)
