/* The timer form. Each test waits for the calls that are due, however long the ticks take. */
#include "base/clock.h"
#include "record/calls.h"

#include <stdlib.h>

static void await(const struct calls *calls, uint64_t periods)
{
    while (calls->periods[0] < periods)
        spin(100000);
    /* Time for ticks that must find nothing. */
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 50;)
        spin(100000);
}

TEST(the_timer_reports_whole_periods)
{
    for (enum tally_scope scope = TALLY_SCOPE_THREAD; scope <= TALLY_SCOPE_PROCESS; scope++) {
        struct tally_set *set = OPEN_SET(.events = breakpoints(1), .scope = scope);
        struct calls calls = { 0 };
        struct tally_overflow_opts opts = every(10, &calls);
        opts.flags = TALLY_OVERFLOW_TIMER;
        assert_int_equal(arm(set, 0, opts), TALLY_OVERFLOW_TIMER);
        COUNTED(set, {
            write_watched(0, 59);
            await(&calls, 5);
            assert_int_equal(calls.periods[0], 5);
            assert_ok(tally_set_reset(set, &why));
            write_watched(0, 10);
            await(&calls, 6);
        });
        COUNTED(set, (write_watched(0, 9), await(&calls, 6)));
        assert_true(calls.periods[0] == 6 && count_of(set, 0) == 9);
        assert_int_equal(calls.with_context, calls.count);
        tally_set_close(set);
    }
}

TEST(a_derived_event_gets_the_timer)
{
    char folder[] = "/tmp/tally-timer-XXXXXX";
    char path[64];
    snprintf(path, sizeof path, "%s/own.tbl", mkdtemp(folder));
    FILE *table = fopen(path, "w");
    fprintf(table, "event both_faults = minor-faults + page-faults\n");
    fclose(table);
    setenv("TALLY_PATH", folder, 1);
    struct tally_set *set = OPEN_SET(.events = "both_faults");
    unlink(path);
    rmdir(folder);

    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1000, &calls);
    opts.flags = TALLY_OVERFLOW_INTERRUPT;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_UNSUPPORTED, "derived");
    assert_int_equal(arm(set, 0, every(1000, &calls)), TALLY_OVERFLOW_TIMER);
    COUNTED(set, (touch(fresh_pages(2000), 2000), await(&calls, 4)));
    assert_int_equal(calls.periods[0], 4);
    tally_set_close(set);
}

TEST(a_counter_that_cannot_interrupt_gets_the_timer)
{
    skip_unless("msr/tsc/");
    struct tally_set *set = OPEN_SET(.events = "msr/tsc/");
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1000000, &calls);
    opts.flags = TALLY_OVERFLOW_INTERRUPT;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_UNSUPPORTED,
                   "cannot interrupt");
    assert_int_equal(arm(set, 0, every(1000000, &calls)), TALLY_OVERFLOW_TIMER);
    COUNTED(set, await(&calls, 10));
    assert_in_range(calls.periods[0], 10, count_of(set, 0) / 1000000);
    tally_set_close(set);
}

TEST(the_wall_clock_ticks_in_sleep)
{
    struct tally_set *set = OPEN_SET(.events = "duration_time");
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1000000, &calls);
    opts.flags = TALLY_OVERFLOW_WALL_CLOCK;
    assert_int_equal(arm(set, 0, opts), TALLY_OVERFLOW_TIMER);
    COUNTED(set, while (calls.count < 5) pause());
    assert_int_equal(calls.on_other_threads, 0);
    tally_set_close(set);
}

static void read_again(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    note_call(set, overflow, context);
    count_of(set, 1);
}

TEST(ticks_never_disturb_a_read)
{
    char names[128];
    snprintf(names, sizeof names, "duration_time,%s", breakpoints(1));
    struct tally_set *set = OPEN_SET(.events = names);
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.flags = TALLY_OVERFLOW_WALL_CLOCK;
    opts.timer_ns = 200000;
    opts.callback = read_again;
    arm(set, 0, opts);
    int64_t totals[2] = { 0 };
    COUNTED(
        set, for (int64_t writes = 1; calls.count < 300; writes++) {
            write_watched(0, 1);
            assert_ok(tally_set_accumulate(set, totals, &why));
            assert_int_equal(totals[1], writes);
        });
    tally_set_close(set);
}

static void outlast_a_tick(struct tally_set *set, const struct tally_overflow *overflow,
                           void *context)
{
    note_call(set, overflow, context);
    for (uint64_t end = clock_now_ns() + 3000000; clock_now_ns() < end;)
        continue;
}

/* With a timer that fires at a fixed rate, the thread would never leave the handler. */
TEST(a_slow_callback_leaves_the_program_time_to_run)
{
    struct tally_set *set = OPEN_SET(.events = "duration_time");
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.flags = TALLY_OVERFLOW_WALL_CLOCK;
    opts.callback = outlast_a_tick;
    arm(set, 0, opts);
    COUNTED(set, while (calls.count < 5) spin(100));
    assert_in_range(calls.periods[0], 4 * 3000000, count_of(set, 0));
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(the_timer_reports_whole_periods),
          cmocka_unit_test(a_derived_event_gets_the_timer),
          cmocka_unit_test(a_counter_that_cannot_interrupt_gets_the_timer),
          cmocka_unit_test(the_wall_clock_ticks_in_sleep),
          cmocka_unit_test(ticks_never_disturb_a_read),
          cmocka_unit_test(a_slow_callback_leaves_the_program_time_to_run))
