/* Callbacks by interrupt, on events that are exact without a PMU. */
#include "base/clock.h"
#include "record/calls.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

TEST(page_faults_call_back_once_a_period)
{
    struct tally_set *set = OPEN_SET(.events = "page-faults:u");
    struct calls calls = { 0 };
    assert_int_equal(arm(set, 0, every(10, &calls)), TALLY_OVERFLOW_INTERRUPT);
    COUNTED(set, touch(fresh_pages(1), 1));
    calls = (struct calls){ .thread = gettid() };
    char *pages = fresh_pages(5000);
    COUNTED(set, touch(pages, 5000));
    assert_int_equal(calls.count, count_of(set, 0) / 10);
    assert_int_equal(calls.periods[0], calls.count);
    assert_int_equal(calls.in_work, 500);
    assert_int_equal(calls.with_context, calls.count);
    assert_int_equal(calls.on_other_threads, 0);
    tally_set_close(set);
}

TEST(breakpoints_keep_their_own_periods)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(2));
    uint64_t seed = 6;
    for (int round = 0; round < 10; round++) {
        struct calls calls = { 0 };
        uint64_t periods[2] = { 1 + test_random(&seed) % 9, 1 + test_random(&seed) % 90 };
        size_t writes[2] = { test_random(&seed) % 300, test_random(&seed) % 300 };
        arm(set, 0, every(periods[0], &calls));
        arm(set, 1, every(periods[1], &calls));
        COUNTED(set, (write_watched(0, writes[0]), write_watched(1, writes[1])));
        for (size_t event = 0; event < 2; event++) {
            assert_int_equal(count_of(set, event), writes[event]);
            assert_int_equal(calls.periods[event], writes[event] / periods[event]);
        }
        assert_int_equal(calls.in_work, calls.periods[0] + calls.periods[1]);
    }
    tally_set_close(set);
}

TEST(events_of_one_instruction_share_a_call)
{
    char names[128];
    snprintf(names, sizeof names, "%s,%s", breakpoints(1), breakpoints(1));
    struct tally_set *set = OPEN_SET(.events = names);
    struct calls calls = { 0 };
    arm(set, 0, every(2, &calls));
    arm(set, 1, every(3, &calls));
    COUNTED(set, write_watched(0, 60));
    assert_int_equal(calls.shared, 10);
    assert_int_equal(calls.count, 40);

    struct calls apart[2] = { 0 };
    arm(set, 0, every(2, &apart[0]));
    arm(set, 1, every(3, &apart[1]));
    COUNTED(set, write_watched(0, 60));
    assert_true(apart[0].count == 30 && apart[1].count == 20);
    assert_int_equal(apart[0].periods[1] + apart[1].periods[0], 0);
    tally_set_close(set);
}

TEST(start_begins_a_period_and_resume_goes_on)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    arm(set, 0, every(10, &calls));
    COUNTED(set, write_watched(0, 9));
    COUNTED(set, write_watched(0, 9));
    write_watched(0, 100);
    assert_int_equal(calls.count, 0);
    assert_ok(tally_set_resume(set, &why));
    write_watched(0, 1);
    assert_int_equal(calls.count, 1);
    assert_ok(tally_set_stop(set, &why));
    assert_int_equal(calls.count, 1);
    tally_set_close(set);
}

TEST(arming_and_disarming_keep_the_counts)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(2));
    struct calls calls = { 0 };
    COUNTED(set, (write_watched(0, 7), write_watched(1, 5)));
    arm(set, 1, every(2, &calls));
    assert_true(count_of(set, 0) == 7 && count_of(set, 1) == 5);
    assert_refused(tally_set_add(set, "page-faults", &why), TALLY_E_STATE, "disarm it first");
    assert_int_equal(tally_set_overflow(set, 1, NULL, &why), 0);
    assert_ok(tally_set_add(set, "page-faults", &why));
    assert_ok(tally_set_resume(set, &why));
    write_watched(1, 10);
    assert_true(count_of(set, 1) == 15 && calls.count == 0);
    tally_set_close(set);
}

static void block(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    pthread_sigmask(how, &signals, NULL);
}

TEST(a_blocked_signal_loses_no_period)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    arm(set, 0, every(1, &calls));
    COUNTED(set, (block(SIG_BLOCK), write_watched(0, 50), block(SIG_UNBLOCK)));
    assert_true(calls.count == 50 && calls.in_work == 50);

    /* More than the ring holds, and still blocked at the stop. */
    block(SIG_BLOCK);
    COUNTED(set, write_watched(0, 4000));
    uint64_t count = calls.count;
    block(SIG_UNBLOCK);
    assert_true(calls.periods[0] == 4050 && count < 4050 && calls.count == count);
    tally_set_close(set);
}

TEST(faults_in_the_kernel_count_at_the_system_call)
{
    skip_unless("kernel-mode");
    struct tally_set *set = OPEN_SET(.events = "page-faults:k");
    struct calls calls = { 0 };
    arm(set, 0, every(1, &calls));
    int zeros = open("/dev/zero", O_RDONLY);
    size_t page = (size_t)getpagesize();
    char *pages = fresh_pages(20);
    COUNTED(set,
            for (size_t i = 0; i < 20; i++) assert_int_equal(read(zeros, pages + i * page, 1), 1));
    assert_true(calls.periods[0] >= 20 && calls.periods[0] == count_of(set, 0));
    close(zeros);
    tally_set_close(set);
}

static void write_more(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    note_call(set, overflow, context);
    write_watched(0, 5);
}

TEST(a_callback_cannot_set_itself_off)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.callback = write_more;
    arm(set, 0, opts);
    COUNTED(set, write_watched(0, 20));
    assert_true(calls.count == 20 && count_of(set, 0) == 20);
    tally_set_close(set);
}

static void stop_at_thirty(struct tally_set *set, const struct tally_overflow *overflow,
                           void *context)
{
    note_call(set, overflow, context);
    if (count_of(set, 0) >= 30)
        tally_set_stop(set, NULL);
}

TEST(a_callback_may_read_and_stop_its_set)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(10, &calls);
    opts.callback = stop_at_thirty;
    arm(set, 0, opts);
    for (uint64_t round = 1; round <= 2; round++) {
        assert_ok(tally_set_start(set, &why));
        write_watched(0, 100);
        assert_refused(tally_set_stop(set, &why), TALLY_E_STATE, "not running");
        assert_true(calls.count == 3 * round && count_of(set, 0) == 30);
    }
    tally_set_close(set);
}

static void read_too(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    note_call(set, overflow, context);
    count_of(set, 0);
}

/* The breakpoint lies on the very word that the read writes its result to. */
TEST(a_call_waits_until_a_read_is_over)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.callback = note_call;
    arm(set, 0, opts);
    assert_ok(tally_set_start(set, &why));
    assert_ok(tally_set_read_counts(set, (int64_t *)watched, &why));
    assert_true(calls.count == 1 && calls.with_context == 0);
    assert_ok(tally_set_stop(set, &why));

    opts.callback = read_too;
    arm(set, 0, opts);
    COUNTED(set, tally_set_accumulate(set, (int64_t *)watched, NULL));
    assert_int_equal(calls.count, 2);
    tally_set_close(set);
}

static void *count_own_writes(void *context)
{
    struct calls *calls = context;
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    arm(set, 0, every(7, calls));
    COUNTED(set, write_watched(0, 700));
    tally_set_close(set);
    return NULL;
}

TEST(each_thread_gets_its_own_calls)
{
    breakpoints(1);
    struct calls calls[4] = { 0 };
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, count_own_writes, &calls[i]);
    for (size_t i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_true(calls[i].count == 100 && calls[i].on_other_threads == 0);
    }
}

static pthread_barrier_t barrier;

static void *write_when_told(void *context)
{
    *(pid_t *)context = gettid();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    write_watched(0, 100);
    return NULL;
}

TEST(a_set_on_another_thread_calls_back_there)
{
    struct tally_set_opts opts = { .size = sizeof opts, .events = breakpoints(1) };
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, write_when_told, &opts.pid);
    pthread_barrier_wait(&barrier);
    struct tally_set *set;
    assert_ok(tally_set_open(&set, &opts, &why));
    struct calls calls = { 0 };
    arm(set, 0, every(5, &calls));
    calls.thread = opts.pid;
    COUNTED(set, (pthread_barrier_wait(&barrier), pthread_join(thread, NULL)));
    assert_true(calls.count == 20 && calls.on_other_threads == 0);
    tally_set_close(set);
}

static _Thread_local volatile size_t calls_here;

static void note_here(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    note_call(set, overflow, context);
    calls_here++;
}

static void *write_some(void *context)
{
    size_t *count = context;
    write_watched(0, *count);
    *count = calls_here;
    return NULL;
}

TEST(a_process_calls_back_on_whichever_thread_overflowed)
{
    skip_unless("linux:5.19");
    struct tally_set *set = OPEN_SET(.events = breakpoints(1), .scope = TALLY_SCOPE_PROCESS);
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.callback = note_here;
    assert_int_equal(arm(set, 0, opts), TALLY_OVERFLOW_INTERRUPT);
    size_t counts[] = { 100, 200, 300 };
    pthread_t threads[2];
    COUNTED(set, {
        for (size_t i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, write_some, &counts[i]);
        write_some(&counts[2]);
        for (size_t i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    });
    assert_true(counts[0] == 100 && counts[1] == 200 && counts[2] == 300);
    assert_true(calls.in_work == 600 && count_of(set, 0) == 600);
    tally_set_close(set);
}

TEST(a_clock_calls_back_for_all_of_its_time)
{
    struct tally_set *set = OPEN_SET(.events = "task-clock:u");
    struct calls calls = { 0 };
    assert_int_equal(arm(set, 0, every(500000, &calls)), TALLY_OVERFLOW_INTERRUPT);
    uint64_t start = clock_now_ns();
    COUNTED(set, while (calls.in_work < 20) spin(1000000));
    /* The stop delivers what a late timer has missed. The kernel's timer may also run ahead of its
     * clock, since they are not stopped at the same instant, but never ahead of the wall clock. */
    assert_in_range(calls.periods[0], count_of(set, 0) / 500000,
                    (clock_now_ns() - start) / 500000 + 1);
    tally_set_close(set);
}

TEST(bad_requests_are_explained_and_change_nothing)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(2));
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(5, &calls);
    arm(set, 0, opts);
    assert_refused(tally_set_overflow(set, 2, &opts, &why), TALLY_E_INVALID, "none at position 2");
    opts.signal = SIGUSR1;
    assert_refused(tally_set_overflow(set, 1, &opts, &why), TALLY_E_INVALID, "it takes one");
    opts.signal = SIGKILL;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "cannot be handled");
    opts = every(0, &calls);
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "a period is 1 to");
    opts.period = 1;
    opts.callback = NULL;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "give a callback");
    COUNTED(set, {
        assert_refused(tally_set_overflow(set, 0, NULL, &why), TALLY_E_STATE, "stop it first");
        write_watched(0, 50);
    });
    assert_int_equal(calls.count, 10);
    tally_set_close(set);

    set = OPEN_SET(.events = "page-faults", .scope = TALLY_SCOPE_COMMAND);
    opts = every(5, &calls);
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_UNSUPPORTED, "this process");
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(page_faults_call_back_once_a_period),
          cmocka_unit_test(breakpoints_keep_their_own_periods),
          cmocka_unit_test(events_of_one_instruction_share_a_call),
          cmocka_unit_test(start_begins_a_period_and_resume_goes_on),
          cmocka_unit_test(arming_and_disarming_keep_the_counts),
          cmocka_unit_test(a_blocked_signal_loses_no_period),
          cmocka_unit_test(faults_in_the_kernel_count_at_the_system_call),
          cmocka_unit_test(a_callback_cannot_set_itself_off),
          cmocka_unit_test(a_callback_may_read_and_stop_its_set),
          cmocka_unit_test(a_call_waits_until_a_read_is_over),
          cmocka_unit_test(each_thread_gets_its_own_calls),
          cmocka_unit_test(a_set_on_another_thread_calls_back_there),
          cmocka_unit_test(a_process_calls_back_on_whichever_thread_overflowed),
          cmocka_unit_test(a_clock_calls_back_for_all_of_its_time),
          cmocka_unit_test(bad_requests_are_explained_and_change_nothing))
