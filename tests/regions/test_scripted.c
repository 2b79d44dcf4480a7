/* Regions on machines that only a script can give us. */
#include "support/test.h"

#include "results/read.h"
#include "support/scripted_kernel.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static struct tally_error why;
static struct result result;

static void count_with(const char *events)
{
    setenv("TALLY_BACKEND", "kernel", 1);
    setenv("TALLY_EVENTS", events, 1);
    setenv("TALLY_OUTPUT", "/dev/null", 1);
    setenv("TALLY_QUIET", "1", 1);
}

static void run_region(const char *name, void (*inside)(void))
{
    assert_int_equal(tally_region_begin(name), 0);
    if (inside)
        inside();
    script_run(10);
    assert_int_equal(tally_region_end(name), 0);
}

static const struct scope *reported(const char *name)
{
    char path[] = "/tmp/tally-regions-XXXXXX";
    close(mkstemp(path));
    assert_ok(tally_region_report(path, &why));
    result_free(&result);
    assert_ok(result_load(&result, path, 1, &why));
    unlink(path);
    return result_find_region(&result, name);
}

/* The script's /proc lists the threads that a test names. */
static void list_thread(pid_t tid)
{
    script_file("worker", "/proc/self/task/%d/comm", (int)tid);
}

static _Atomic pid_t newest_tid;
static _Atomic unsigned turns;

/* Its scripted counters are read only if it has really run. */
static void *keep_running(void *unused)
{
    for (newest_tid = gettid();; turns++)
        usleep(100);
    return unused;
}

static void let_threads_run(void)
{
    for (unsigned before = turns; turns < before + 2;)
        sched_yield();
}

static void start_thread(void)
{
    pthread_t thread;
    newest_tid = 0;
    assert_int_equal(pthread_create(&thread, NULL, keep_running, NULL), 0);
    pthread_detach(thread);
    while (!newest_tid)
        sched_yield();
    list_thread(newest_tid);
}

TEST(being_ready_for_threads_takes_no_hardware_counter)
{
    script_x86();
    count_with("r10,r11,r12,r13");
    run_region("alone", NULL);
    const struct scope *region = reported("alone");
    assert_int_equal(region->measures.count, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(region->measures.items[i].reading.quality, TALLY_QUALITY_EXACT);
        assert_int_equal(region->measures.items[i].reading.raw, 10 * 1000 * (0x11 + i));
    }
}

static void move_to_the_small_cores(void)
{
    script_run(3);
    script.cpu = 2;
}

TEST(both_types_of_core_of_a_hybrid_processor_count)
{
    script_hybrid();
    count_with("instructions");
    script.cpu = 0;
    run_region("moving", move_to_the_small_cores);
    const struct tally_reading *reading = &reported("moving")->measures.items->reading;
    assert_int_equal(reading->quality, TALLY_QUALITY_EXACT);
    assert_int_equal(reading->raw, (3 + 10) * 2000);
}

static int refuse_as_linux_5_4(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid;
    (void)cpu;
    /* The script cannot write the records of starts, so this is also a kernel that gives none. */
    return attr->inherit_thread || attr->task ? EINVAL : 0;
}

TEST(an_old_kernel_counts_a_pool_and_admits_that_it_missed_a_new_thread)
{
    script_without_pmu();
    script.refuse = refuse_as_linux_5_4;
    count_with("page-faults");
    list_thread(getpid());
    run_region("alone", NULL);
    start_thread();
    run_region("pool", let_threads_run);
    run_region("growing", start_thread);

    uint64_t one = reported("alone")->measures.items->reading.raw;
    assert_true(one > 0);
    assert_int_equal(reported("pool")->measures.items->reading.raw, 2 * one);
    const struct tally_reading *partial = &reported("growing")->measures.items->reading;
    assert_int_equal(partial->quality, TALLY_QUALITY_NONE);
    assert_contains(partial->reason, "started during the call");
}

TEST_MAIN(cmocka_unit_test(both_types_of_core_of_a_hybrid_processor_count),
          cmocka_unit_test(being_ready_for_threads_takes_no_hardware_counter),
          cmocka_unit_test(an_old_kernel_counts_a_pool_and_admits_that_it_missed_a_new_thread))
