/* Whose events are counted. */
#include "count/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A thread that exists before the set does, and writes when it is told to. */
struct helper {
    pthread_t thread;
    pthread_barrier_t step;
    pid_t tid;
    uint64_t writes;
};

static void *help(void *argument)
{
    struct helper *helper = argument;
    helper->tid = gettid();
    pthread_barrier_wait(&helper->step);
    pthread_barrier_wait(&helper->step);
    write_times(0, helper->writes);
    return NULL;
}

static void start_helper(struct helper *helper, uint64_t writes)
{
    helper->writes = writes;
    pthread_barrier_init(&helper->step, NULL, 2);
    assert_int_equal(pthread_create(&helper->thread, NULL, help, helper), 0);
    pthread_barrier_wait(&helper->step);
}

static void finish_helper(struct helper *helper)
{
    pthread_barrier_wait(&helper->step);
    pthread_join(helper->thread, NULL);
}

/* Each digit of the result is one writer: this thread, an old thread, a new one, an old child and a
 * new one. */
static uint64_t count_writers(enum tally_scope scope, bool of_helper)
{
    skip_unless("breakpoints");
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t old_child = fork();
    if (old_child == 0) {
        char byte;
        if (read(go[0], &byte, 1) == 1)
            write_times(0, 1000);
        _exit(0);
    }
    struct helper old_thread;
    struct helper new_thread;
    start_helper(&old_thread, 10);
    struct tally_set *set = START_SET(.events = writes_to(0).text, .scope = scope,
                                      .pid = of_helper ? old_thread.tid : 0);
    write_times(0, 1);
    finish_helper(&old_thread);
    start_helper(&new_thread, 100);
    finish_helper(&new_thread);
    assert_int_equal(write(go[1], "", 1), 1);
    if (fork() == 0) {
        write_times(0, 10000);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    stop_set(set);
    uint64_t count = exact_at(set, 0);
    tally_set_close(set);
    return count;
}

TEST(this_thread)
{
    assert_int_equal(count_writers(TALLY_SCOPE_THREAD, false), 1);
}

TEST(another_thread)
{
    assert_int_equal(count_writers(TALLY_SCOPE_THREAD, true), 10);
}

TEST(a_process_with_its_old_and_new_threads)
{
    assert_int_equal(count_writers(TALLY_SCOPE_PROCESS, false), 111);
}

TEST(a_tree_with_its_old_and_new_children)
{
    assert_int_equal(count_writers(TALLY_SCOPE_TREE, false), 11111);
}

TEST(a_process_s_threads_are_told_apart)
{
    skip_unless("breakpoints");
    struct helper helper;
    start_helper(&helper, 30);
    struct tally_set *set = START_SET(.events = writes_to(0).text, .scope = TALLY_SCOPE_PROCESS,
                                      .flags = TALLY_SET_PER_THREAD);
    write_times(0, 4);
    finish_helper(&helper);
    const struct tally_thread *threads;
    assert_int_equal(tally_set_threads(set, &threads, NULL), 2);
    for (size_t i = 0; i < 2; i++) {
        struct tally_reading reading;
        assert_int_equal(tally_set_read_thread(set, i, &reading, 1, NULL), 1);
        assert_int_equal(reading.raw, threads[i].tid == helper.tid ? 30 : 4);
    }
    assert_int_equal(exact_at(set, 0), 34);
    tally_set_close(set);
}

static void move_to(size_t cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    assert_int_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

TEST(a_thread_bound_to_one_cpu_is_scaled)
{
    skip_unless("breakpoints");
    skip_unless("cpus-0-and-1");
    move_to(0);
    struct tally_set *set = START_SET(.events = writes_to(0).text, .cpus = "1");
    write_times(0, 500);
    assert_not_counted(set, 0, "never got a turn");
    move_to(1);
    write_times(0, 70);
    move_to(0);
    stop_set(set);
    struct tally_reading reading = reading_at(set, 0);
    assert_int_equal(reading.quality, TALLY_QUALITY_SCALED);
    assert_int_equal(reading.raw, 70);
    assert_int_equal(reading.value,
                     llround(70.0 * (double)reading.enabled_ns / (double)reading.running_ns));
    tally_set_close(set);
}

static void make_rare_calls(int times)
{
    struct timespec interval;
    while (times--)
        sched_rr_get_interval(0, &interval);
}

/* Breakpoints on whole CPUs would take registers from the tests that run beside this one. */
TEST(chosen_cpus_and_the_whole_system)
{
    static const char rare[] = "syscalls:sys_enter_sched_rr_get_interval";
    skip_unless("tracepoints");
    skip_unless("whole-cpus");
    skip_unless("cpus-0-and-1");
    /* The calls of another build's run of this test would count too. All see this folder. */
    int turn = open("/sys/devices/system/cpu", O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(turn, LOCK_EX), 0);
    move_to(0);
    struct tally_set *all = OPEN_SET(.events = rare, .scope = TALLY_SCOPE_SYSTEM);
    struct tally_set *one = START_SET(.events = rare, .scope = TALLY_SCOPE_SYSTEM, .cpus = "1");
    start_set(all);
    make_rare_calls(5);
    move_to(1);
    make_rare_calls(60);
    assert_int_equal(exact_at(all, 0), 65);
    assert_int_equal(exact_at(one, 0), 60);
    close(turn);
    tally_set_close(all);
    tally_set_close(one);
}

TEST(tracepoints_count_system_calls)
{
    skip_unless("tracepoints");
    struct tally_set *set = START_SET(.events = "syscalls:sys_*_getppid");
    for (int i = 0; i < 25; i++)
        syscall(SYS_getppid);
    assert_int_equal(tally_set_event_count(set), 2);
    assert_int_equal(exact_at(set, 0), 25);
    assert_int_equal(exact_at(set, 1), 25);
    assert_int_equal(reading_at(set, 0).source, TALLY_SOURCE_KERNEL);
    tally_set_close(set);
}

TEST(a_pmu_without_rings_says_so)
{
    skip_unless("msr/tsc/");
    struct tally_set *set = START_SET(.events = "msr/tsc/");
    assert_true(exact_at(set, 0) > 0);
    tally_set_close(set);
    assert_set_refused(TALLY_E_UNSUPPORTED, "cannot count rings", .events = "msr/tsc/u");
}

TEST(wrong_targets_are_named)
{
    assert_set_refused(TALLY_E_NOT_FOUND, "no process or thread", .events = "faults",
                       .scope = TALLY_SCOPE_PROCESS, .pid = INT32_MAX);
    assert_set_refused(TALLY_E_INVALID, "CPU 8000 is not online", .events = "faults",
                       .scope = TALLY_SCOPE_SYSTEM, .cpus = "0,8000");
    assert_set_refused(TALLY_E_INVALID, "no cgroup 'nowhere'", .events = "faults",
                       .scope = TALLY_SCOPE_CGROUP, .cgroup = "nowhere");
}

TEST_MAIN(cmocka_unit_test(this_thread), cmocka_unit_test(another_thread),
          cmocka_unit_test(a_process_with_its_old_and_new_threads),
          cmocka_unit_test(a_tree_with_its_old_and_new_children),
          cmocka_unit_test(a_process_s_threads_are_told_apart),
          cmocka_unit_test(a_thread_bound_to_one_cpu_is_scaled),
          cmocka_unit_test(chosen_cpus_and_the_whole_system),
          cmocka_unit_test(tracepoints_count_system_calls),
          cmocka_unit_test(a_pmu_without_rings_says_so), cmocka_unit_test(wrong_targets_are_named))
