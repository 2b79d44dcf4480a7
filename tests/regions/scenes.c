/* usage: scenes SCENE [ARGUMENT]. Each scene uses regions in one way, and checks what they return.
 */
#include "regions/known_work.h"

#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tally/tally.h>

#define expect(value, wanted)                                                                      \
    do {                                                                                           \
        if ((value) != (wanted)) {                                                                 \
            fprintf(stderr, "line %d: %s is not %s\n", __LINE__, #value, #wanted);                 \
            _exit(9);                                                                              \
        }                                                                                          \
    } while (0)
#define begin(name) expect(tally_region_begin(name), 0)
#define end(name) expect(tally_region_end(name), 0)

static char **arguments;
static long number;

static void region(const char *name, long pages)
{
    begin(name);
    fault(pages);
    end(name);
}

static void nested(void)
{
    fault(1);
    for (int i = 0; i < 3; i++) {
        begin("outer");
        fault(100);
        region("inner", 200 + number);
        region("inner", 200 + number);
        end("outer");
        fault(1000);
    }
}

static void spinning(void)
{
    for (int i = 0; i < 3; i++) {
        begin("outer");
        spin(100000);
        begin("inner");
        spin(200000 + number);
        end("inner");
        end("outer");
        spin(400000);
        begin("empty");
        end("empty");
    }
}

static void descend(int levels)
{
    begin("self");
    fault(100);
    if (levels > 1) {
        begin("between");
        descend(levels - 1);
        end("between");
    }
    end("self");
}

static void recursive(void)
{
    descend(5);
}

static void *work(void *pages)
{
    region("work", (long)pages);
    return NULL;
}

static void threads(void)
{
    pthread_t four[4];
    for (long i = 0; i < 4; i++)
        expect(pthread_create(&four[i], NULL, work, (void *)(100 * (i + 1))), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(four[i], NULL);
}

static void run_thread(void *(*body)(void *))
{
    pthread_t thread;
    expect(pthread_create(&thread, NULL, body, (void *)1), 0);
    pthread_join(thread, NULL);
}

static void churn(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 });
    for (int i = 0; i < 1100; i++)
        run_thread(work);
}

static void *work_while_cancelled(void *pages)
{
    pthread_cancel(pthread_self());
    work(pages);
    pthread_testcancel();
    _exit(9);
}

static void cancelled(void)
{
    run_thread(work_while_cancelled);
    work((void *)1);
}

static void starved(void)
{
    struct rlimit files;
    region("work", 1);
    region("alone", 1);
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, files.rlim_max });
    run_thread(work);
    setrlimit(RLIMIT_NOFILE, &files);
}

static void closed(void)
{
    region("before", 1);
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    region("after", 1);
}

static void reused(void)
{
    tally_region_begin("around");
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    if (open(*arguments, O_RDONLY) < 0)
        exit(1);
    tally_region_end("around");
}

static void *leave_open(void *unused)
{
    begin("abandoned");
    return unused;
}

static void misuse(void)
{
    expect(tally_region_end("stray"), TALLY_E_STATE);
    expect(tally_region_end("stray"), TALLY_E_STATE);
    expect(tally_region_begin(NULL), TALLY_E_INVALID);
    begin("outer");
    begin("forgotten");
    expect(tally_region_end("outer"), TALLY_E_STATE);
    run_thread(leave_open);
    begin("last");
    fault(100);
}

static void deep(void)
{
    for (int i = 0; i < 5000; i++)
        expect(tally_region_begin("level"), i < 4096 ? 0 : TALLY_E_LIMIT);
    for (int i = 5000; i--;)
        expect(tally_region_end("level"), i < 4096 ? 0 : TALLY_E_LIMIT);
    region("after", 1);
}

static void names(void)
{
    setlocale(LC_ALL, "");
    for (char **name = arguments + 2; *name; name++) {
        char buffer[4096];
        snprintf(buffer, sizeof buffer, "%s", *name);
        begin(buffer);
        memset(buffer, 'x', 8);
        fault(10);
        end(*name);
    }
    expect(chdir("/"), 0);
}

/* The child outlives its parent, so a shared file would end up as the child's. */
static bool fork_and_outlive(void)
{
    int ends[2];
    expect(pipe(ends), 0);
    if (fork() != 0)
        return false;
    char byte;
    close(ends[1]);
    expect(read(ends[0], &byte, 1), 0);
    return true;
}

static void forks(void)
{
    const char *how = arguments[2];
    bool is_early = strcmp(how, "early") == 0;
    if (!is_early)
        begin("around");
    bool is_child = fork_and_outlive();
    if (is_child && strcmp(how, "exec") == 0)
        execl(arguments[0], arguments[0], "names", "child", (char *)NULL);
    if (!is_child || strcmp(how, "idle") != 0)
        region(is_child ? "child" : "parent", 100);
    if (!is_early)
        end("around");
}

static void raw_fork(void)
{
    region("parent", 1);
    pid_t child = _Fork();
    region(child ? "parent" : "child", 100);
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
}

static void *flush_all(void *unused)
{
    fflush(NULL);
    return unused;
}

static void *fork_a_region(void *unused)
{
    pid_t child = fork();
    if (!child) {
        alarm(30);
        region("child", 0);
        _exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    expect(status, 0);
    return unused;
}

static void *first_region(void *unused)
{
    region("thread", 0);
    return unused;
}

/* The flush holds the C library's list of streams, which keeps the fork half done meanwhile. */
static void fork_at_first_region(void)
{
    void *(*const steps[])(void *) = { flush_all, fork_a_region, first_region };
    pthread_t started_threads[3];
    flockfile(stdout);
    for (size_t i = 0; i < 3; i++) {
        expect(pthread_create(&started_threads[i], NULL, steps[i], NULL), 0);
        usleep(50000);
    }
    funlockfile(stdout);
    for (size_t i = 0; i < 3; i++)
        expect(pthread_join(started_threads[i], NULL), 0);
}

static void dawdle(void)
{
    usleep(100000);
}

static void *hold_the_first_region(void *fifo)
{
    usleep(30000);
    expect(tally_region_report(fifo, NULL), 0);
    return NULL;
}

/* The program's fork handler is running when the first call comes. That call then keeps tally's
 * lock, since it writes to a FIFO whose reader comes late. */
static void fork_with_a_slow_handler(void)
{
    pthread_t forker, holder;
    expect(mkfifo(arguments[2], 0600), 0);
    pthread_atfork(dawdle, NULL, NULL);
    expect(pthread_create(&holder, NULL, hold_the_first_region, arguments[2]), 0);
    expect(pthread_create(&forker, NULL, fork_a_region, NULL), 0);
    usleep(200000);
    int reader = open(arguments[2], O_RDWR);
    expect(pthread_join(holder, NULL), 0);
    expect(pthread_join(forker, NULL), 0);
    close(reader);
    region("thread", 0);
}

static void family(void)
{
    pid_t child = fork();
    region("both", 100);
    if (child)
        waitpid(child, NULL, 0);
}

static void request(void)
{
    struct tally_error why;
    begin("open");
    region("step", 100);
    expect(tally_region_report(arguments[2], &why), 0);
    expect(tally_region_report("/nonexistent/x.json", &why), TALLY_E_NOT_FOUND);
    region("step", 100);
    end("open");
}

static atomic_int started;

static void *forever(void *unused)
{
    for (region("busy", 0), started++;;)
        region("busy", 0);
    return unused;
}

static void racing(void)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        expect(pthread_create(&thread, NULL, forever, NULL), 0);
    while (started < 2)
        sched_yield();
    for (int i = 0; i < 20; i++)
        expect(tally_region_report(NULL, NULL), 0);
}

static void quit(int signal_number)
{
    (void)signal_number;
    exit(0); /* NOLINT: unsafe, and what programs do */
}

static void signalled(void)
{
    region("busy", 0);
    signal(SIGALRM, quit);
    ualarm(2000, 0);
    forever(NULL);
}

/* Ends the process in one way or another, with one region ended and one open. */
static void dies(void)
{
    const char *how = arguments[2];
    region("done", 100);
    begin("open");
    if (strcmp(how, "_exit") == 0)
        _exit(0);
    if (strcmp(how, "exec") == 0)
        execl(arguments[0], arguments[0], "names", "next", (char *)NULL);
    raise(strcmp(how, "kill") == 0 ? SIGKILL : SIGTERM);
}

/* Every call takes one fault, so the sums are whole only if they match the calls. */
static void killed_at_work(void)
{
    pid_t child = fork();
    if (child) {
        int status;
        waitpid(child, &status, WUNTRACED);
        kill(child, SIGCONT);
        usleep(2000);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        return;
    }
    fault(1);
    region("warm", 1);
    region("busy", 1);
    for (raise(SIGSTOP);;)
        region("busy", 1);
}

static void waits_for_input(void)
{
    region("before_the_wait", 1);
    expect(write(STDOUT_FILENO, "\n", 1), 1);
    getchar();
}

static void many_names(void)
{
    if (arguments[3])
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20000, 20000 });
    for (long i = 0; i < number; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", i);
        region(name, 0);
    }
}

static void *lose_descriptors(void *unused)
{
    region("before", 1);
    closefrom(3);
    FILE *file = fopen(arguments[2], "w");
    expect(file && fputs("precious\n", file) >= 0, true);
    for (int fd = 4; fd < 128; fd++)
        dup2(fileno(file), fd);
    region("after", 1);
    return unused;
}

static void daemonizes(void)
{
    region("main", 1);
    run_thread(lose_descriptors);
    region("main", 1);
    for (int fd = 3; fd < 128; fd++)
        expect(lseek(fd, 0, SEEK_CUR), 0);
}

/* ---- Threads that mark no regions */

enum {
    TEAM = 3
};

static pthread_t team[TEAM];
static pthread_barrier_t meeting;

/* Member N takes 100 N faults and 200,000 N instructions. */
static void *unmarked_work(void *member)
{
    fault(100 * (long)member);
    spin(100000 * (long)member);
    return NULL;
}

/* Works between each two meetings. */
static void *serve(void *member)
{
    for (pthread_barrier_wait(&meeting);; pthread_barrier_wait(&meeting)) {
        pthread_barrier_wait(&meeting);
        unmarked_work(member);
    }
    return NULL;
}

static void start_team(void *(*body)(void *))
{
    expect(pthread_barrier_init(&meeting, NULL, TEAM + 1), 0);
    for (long i = 0; i < TEAM; i++)
        expect(pthread_create(&team[i], NULL, body, (void *)(i + 1)), 0);
}

static void join_team(void)
{
    for (int i = 0; i < TEAM; i++)
        pthread_join(team[i], NULL);
}

static void start_pool(void)
{
    start_team(serve);
    pthread_barrier_wait(&meeting);
}

static void use_pool(void)
{
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void pool(void)
{
    if (number)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)number, (rlim_t)number });
    start_pool();
    use_pool();
    begin("outer");
    use_pool();
    for (int i = 0; i < 2; i++) {
        begin("inner");
        use_pool();
        end("inner");
    }
    end("outer");
    use_pool();
}

static void late_pool(void)
{
    begin("outer");
    begin("first");
    start_pool();
    use_pool();
    end("first");
    begin("second");
    use_pool();
    end("second");
    end("outer");
}

static void short_lived(void)
{
    region("before", 10);
    begin("around");
    fault(50);
    start_team(unmarked_work);
    join_team();
    end("around");
    region("after", 10);
}

static void *marked_work(void *member)
{
    begin("work");
    unmarked_work(member);
    end("work");
    return NULL;
}

static void *marked_work_of_first(void *member)
{
    return (long)member == 1 ? marked_work(member) : unmarked_work(member);
}

static void mixed(void)
{
    begin("around");
    start_team(marked_work_of_first);
    join_team();
    end("around");
}

/* The team comes to the region only after the main thread has left it. */
static void *work_before_marking(void *member)
{
    pthread_barrier_wait(&meeting);
    fault(1000);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return marked_work(member);
}

static void all_mark(void)
{
    start_team(work_before_marking);
    begin("work");
    use_pool();
    end("work");
    pthread_barrier_wait(&meeting);
    join_team();
}

static void *start_helper(void *member)
{
    begin("work");
    use_pool();
    run_thread(unmarked_work);
    end("work");
    use_pool();
    return member;
}

/* A thread that marks regions starts one that marks none, and which ends at once. */
static void helper_of_marking(void)
{
    pthread_t thread;
    expect(pthread_barrier_init(&meeting, NULL, 2), 0);
    expect(pthread_create(&thread, NULL, start_helper, NULL), 0);
    pthread_barrier_wait(&meeting);
    begin("around");
    use_pool();
    end("around");
    region("after", 10);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
}

static void *start_unmarked_team(void *unused)
{
    start_team(unmarked_work);
    join_team();
    return unused;
}

static void grandchildren(void)
{
    begin("around");
    run_thread(start_unmarked_team);
    end("around");
}

static void many_short_lived(void)
{
    begin("around");
    for (long i = 0; i < number; i++)
        run_thread(unmarked_work);
    end("around");
}

/* The main thread calls regions while threads start, work and end. */
static void restless(void)
{
    begin("around");
    for (int i = 0; i < 50; i++) {
        start_team(unmarked_work);
        region("inner", 0);
        join_team();
    }
    end("around");
}

static void *overlap(void *member)
{
    begin("together");
    pthread_barrier_wait(&meeting);
    unmarked_work(member);
    usleep(20000);
    pthread_barrier_wait(&meeting);
    end("together");
    return NULL;
}

static void *take_turn(void *member)
{
    begin("in turn");
    unmarked_work(member);
    usleep(5000);
    end("in turn");
    usleep(20000);
    return NULL;
}

static void timing(void)
{
    start_team(overlap);
    use_pool();
    join_team();
    for (int i = 0; i < TEAM; i++)
        run_thread(take_turn);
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
    } scenes[] = { SCENE(nested),
                   SCENE(spinning),
                   SCENE(recursive),
                   SCENE(threads),
                   SCENE(churn),
                   SCENE(starved),
                   SCENE(cancelled),
                   SCENE(closed),
                   SCENE(reused),
                   SCENE(misuse),
                   SCENE(deep),
                   SCENE(names),
                   SCENE(forks),
                   SCENE(family),
                   SCENE(request),
                   SCENE(racing),
                   SCENE(signalled),
                   SCENE(raw_fork),
                   SCENE(fork_at_first_region),
                   SCENE(fork_with_a_slow_handler),
                   SCENE(dies),
                   SCENE(killed_at_work),
                   SCENE(many_names),
                   SCENE(daemonizes),
                   SCENE(pool),
                   SCENE(late_pool),
                   SCENE(short_lived),
                   SCENE(mixed),
                   SCENE(all_mark),
                   SCENE(timing),
                   SCENE(helper_of_marking),
                   SCENE(grandchildren),
                   SCENE(many_short_lived),
                   SCENE(restless),
                   SCENE(waits_for_input) };
    arguments = argv;
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
