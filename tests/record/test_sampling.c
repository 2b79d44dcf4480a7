/* Buffered samples through the iterator. */
#include "base/clock.h"
#include "record/work.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <tally/sampling.h>
#include <tally/symbols.h>

static struct tally_set *set;
static struct tally_samples *samples;

static int try_open(const char *events, enum tally_scope scope, struct tally_sampling_opts opts)
{
    struct tally_set_opts set_opts = {
        .size = sizeof set_opts, .events = events, .scope = scope, .backend = TALLY_BACKEND_KERNEL
    };
    opts.size = sizeof opts;
    return tally_set_open_sampling(&set, &samples, &set_opts, &opts, &why);
}

#define OPEN(events, scope, ...)                                                                   \
    try_open(events, scope, (struct tally_sampling_opts){ __VA_ARGS__ })

static void close_both(void)
{
    tally_samples_close(samples);
    tally_set_close(set);
}

static const struct tally_sample *next(void)
{
    const struct tally_sample *sample;
    assert_ok(tally_samples_next(samples, &sample, &why));
    return sample;
}

static const struct tally_sample_totals *drain(void)
{
    while (next())
        continue;
    return tally_samples_totals(samples);
}

TEST(samples_say_where_when_and_what)
{
    assert_ok(OPEN("page-faults:u", TALLY_SCOPE_THREAD, .period = 1,
                   .fields = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_CALL_CHAIN));
    char *pages = fresh_pages(500);
    touch(fresh_pages(1), 1);
    uint64_t time = clock_now_ns();
    assert_ok(tally_set_start(set, &why));
    touch(pages, 500);
    assert_ok(tally_set_stop(set, &why));
    uint64_t end = clock_now_ns();

    size_t seen = 0;
    for (const struct tally_sample *sample; (sample = next()); time = sample->time) {
        assert_in_range(sample->time, time, end);
        if (!LIES_IN(touching, sample->address))
            continue;
        assert_int_equal(sample->data_address, (uintptr_t)pages + seen++ * (size_t)getpagesize());
        assert_true(sample->pid == getpid() && sample->tid == gettid() && sample->period == 1);
        assert_true(sample->ring == TALLY_RING_USER && sample->fields & TALLY_SAMPLE_CPU);
        assert_true(sample->depth > 0 && sample->call_chain[0] == sample->address);
    }
    assert_int_equal(seen, 500);
    assert_int_equal(tally_samples_totals(samples)->samples, count_of(set, 0));
    assert_string_equal(tally_samples_event(samples, 0)->name, "page-faults:u");
    assert_non_null(tally_samples_origin(samples)->kernel_release);
    close_both();
}

TEST(several_events_keep_their_own_periods)
{
    char names[192];
    snprintf(names, sizeof names, "{%s},page-faults/period=50/u", breakpoints(2));
    assert_ok(OPEN(names, TALLY_SCOPE_THREAD, .period = 4));
    char *pages = fresh_pages(500);
    assert_ok(tally_set_start(set, &why));
    write_watched(0, 40);
    write_watched(1, 83);
    touch(pages, 500);
    assert_ok(tally_set_stop(set, &why));
    uint64_t events[3] = { 0 };
    for (const struct tally_sample *sample; (sample = next());)
        events[sample->event] += sample->period;
    assert_true(events[0] == 40 && events[1] == 80 && events[2] == count_of(set, 2) / 50 * 50);
    close_both();
}

TEST(a_leader_s_samples_carry_the_counts_of_its_group)
{
    char names[192];
    snprintf(names, sizeof names, "{%s,page-faults:u}:S", breakpoints(2));
    assert_ok(OPEN(names, TALLY_SCOPE_THREAD, .period = 10));
    char *pages = fresh_pages(30);
    assert_ok(tally_set_start(set, &why));
    for (size_t round = 0; round < 3; round++) {
        write_watched(1, 7);
        touch(pages + round * 10 * (size_t)getpagesize(), 10);
        write_watched(0, 10);
    }
    write_watched(1, 5);
    assert_ok(tally_set_stop(set, &why));
    uint64_t periods[3] = { 0 }, counts[3] = { 0 };
    for (const struct tally_sample *sample; (sample = next()); counts[sample->event]++)
        periods[sample->event] += sample->period;
    assert_true(counts[0] == 3 && counts[1] == 3 && counts[2] == 3);
    assert_true(periods[0] == 30 && periods[1] == 21 && periods[2] >= 30);
    assert_true(count_of(set, 0) == 30 && count_of(set, 1) == 26);
    close_both();
}

TEST(every_lost_sample_is_counted_once)
{
    assert_ok(OPEN(breakpoints(1), TALLY_SCOPE_THREAD, .buffer_size = 1));
    assert_ok(tally_set_start(set, &why));
    write_watched(0, 2000);
    drain();
    write_watched(0, 1);
    const struct tally_sample_totals *totals = drain();
    assert_true(totals->lost > 0 && totals->samples + totals->lost == 2001);

    /* With no record behind them, only the counters tell of losses, from Linux 6.0 on. */
    if (tally_samples_event(samples, 0)->attr->read_format & 1 << 4) {
        write_watched(0, 2000);
        assert_ok(tally_set_stop(set, &why));
        drain();
        assert_int_equal(totals->samples + totals->lost, 4001);
        assert_ok(tally_set_resume(set, &why));
        write_watched(0, 9);
        drain();
        assert_int_equal(totals->samples + totals->lost, 4010);
    }
    close_both();
}

TEST(records_that_wrap_around_the_buffer_stay_whole)
{
    assert_ok(OPEN(breakpoints(1), TALLY_SCOPE_THREAD, .buffer_size = 1,
                   .fields = TALLY_SAMPLE_DATA_ADDRESS));
    assert_ok(tally_set_start(set, &why));
    for (int i = 0; i < 3000; i++) {
        write_watched(0, 1);
        const struct tally_sample *sample = next();
        assert_true(LIES_IN(writing, sample->address) &&
                    sample->data_address == (uintptr_t)watched);
    }
    close_both();
}

static bool is_ready(int milliseconds)
{
    return poll(&(struct pollfd){ tally_set_sampling_fd(set), POLLIN, 0 }, 1, milliseconds) == 1;
}

TEST(the_descriptor_tells_when_to_pull)
{
    assert_ok(OPEN(breakpoints(1), TALLY_SCOPE_THREAD, .buffer_size = 65536));
    assert_ok(tally_set_start(set, &why));
    for (int round = 0; round < 2; round++) {
        assert_false(is_ready(0));
        write_watched(0, 500);
        assert_true(is_ready(60000));
        assert_int_equal(drain()->lost, 0);
    }
    close_both();
}

static void *wander(void *unused)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0, moves = 0; moves < 10; cpu = (cpu + 1) % CPU_SETSIZE) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        write_watched(0, 10);
        moves++;
    }
    return unused;
}

TEST(new_threads_on_all_cpus_come_in_time_order)
{
    assert_ok(OPEN(breakpoints(1), TALLY_SCOPE_PROCESS, .period = 1));
    assert_ok(tally_set_start(set, &why));
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, wander, NULL);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_ok(tally_set_stop(set, &why));
    uint64_t time = 0;
    for (const struct tally_sample *sample; (sample = next()); time = sample->time)
        assert_true(sample->time >= time && sample->tid != gettid());
    assert_int_equal(tally_samples_totals(samples)->samples, 300);
    int64_t count;
    assert_int_equal(tally_set_read_counts(set, &count, &why), TALLY_QUALITY_EXACT);
    assert_int_equal(count, 300);
    close_both();
}

static __attribute__((noinline)) void caller_of_writes(void)
{
    write_watched(0, 1);
    __asm__ volatile("");
}

TEST(live_samples_get_names_and_callers)
{
    assert_ok(OPEN(breakpoints(1), TALLY_SCOPE_THREAD, .fields = TALLY_SAMPLE_USER_STATE));
    assert_ok(tally_set_start(set, &why));
    caller_of_writes();
    struct tally_symbols *symbols;
    assert_ok(tally_symbols_open(&symbols, NULL, &why));
    const struct tally_record *record;
    do {
        assert_int_equal(tally_samples_next_record(samples, &record, &why), 1);
        assert_ok(tally_symbols_follow(symbols, record, &why));
    } while (record->kind != TALLY_RECORD_SAMPLE);
    const struct tally_frame *frames;
    size_t count;
    assert_ok(tally_symbols_frames(symbols, &record->sample, &frames, &count, &why));
    assert_true(count > 3);
    assert_contains(frames[0].function, "writ");
    assert_contains(frames[1].function, "caller_of_writes");
    assert_contains(frames[2].function, "live_samples_get_names_and_callers");
    tally_symbols_close(symbols);
    close_both();
}

TEST(a_command_can_be_launched_twice)
{
    assert_ok(OPEN("page-faults:u,minor-faults:u", TALLY_SCOPE_COMMAND, .period = 1));
    char name[] = "true";
    char *argv[] = { name, NULL };
    for (int round = 0; round < 2; round++) {
        pid_t child;
        struct tally_launch_opts opts = { .size = sizeof opts, .argv = argv };
        assert_ok(tally_set_launch(set, &opts, &child, &why));
        waitpid(child, NULL, 0);
        assert_ok(tally_set_stop(set, &why));
        const struct tally_record *record;
        assert_int_equal(tally_samples_next_record(samples, &record, &why), 1);
        assert_true(record->kind == TALLY_RECORD_NAME && record->task.exec);
        uint64_t seen[2] = { 0 };
        for (const struct tally_sample *sample; (sample = next());)
            seen[sample->event] += sample->pid == child;
        assert_true(seen[0] > 10 && seen[0] == count_of(set, 0) && seen[1] == count_of(set, 1));
    }
    close_both();
}

TEST(the_iterator_outlives_its_set)
{
    assert_ok(OPEN("page-faults:u", TALLY_SCOPE_THREAD, .period = 1));
    assert_ok(tally_set_start(set, &why));
    touch(fresh_pages(3), 3);
    assert_non_null(next());
    tally_set_close(set);
    assert_null(next());
    assert_string_equal(tally_samples_event(samples, 0)->name, "page-faults:u");
    tally_samples_close(samples);
}

TEST(what_cannot_be_sampled_is_explained)
{
    enum tally_scope own = TALLY_SCOPE_THREAD;
    assert_refused(OPEN("duration_time", own, 0), TALLY_E_UNSUPPORTED, "but not sampled");
    assert_refused(OPEN(NULL, own, 0), TALLY_E_INVALID, "at least one event");
    assert_refused(OPEN("cpu-clock", own, .period = 1, .frequency = 1), TALLY_E_INVALID,
                   "not both");
    assert_refused(OPEN("cpu-clock", own, .stack_size = 65529), TALLY_E_LIMIT, "65528");
    assert_refused(OPEN("cpu-clock/period=0/", own, 0), TALLY_E_INVALID, "period takes a number");
    assert_refused(OPEN("cpu-clock", own, .fields = TALLY_SAMPLE_BRANCHES), TALLY_E_UNSUPPORTED,
                   "no history of branches");
    assert_true(!set && !samples);
    assert_ok(OPEN("cpu-clock", own, 0));
    assert_refused(tally_set_add(set, "page-faults", &why), TALLY_E_STATE, "cannot be changed");
    close_both();
}

TEST_MAIN(cmocka_unit_test(samples_say_where_when_and_what),
          cmocka_unit_test(several_events_keep_their_own_periods),
          cmocka_unit_test(a_leader_s_samples_carry_the_counts_of_its_group),
          cmocka_unit_test(every_lost_sample_is_counted_once),
          cmocka_unit_test(records_that_wrap_around_the_buffer_stay_whole),
          cmocka_unit_test(the_descriptor_tells_when_to_pull),
          cmocka_unit_test(new_threads_on_all_cpus_come_in_time_order),
          cmocka_unit_test(live_samples_get_names_and_callers),
          cmocka_unit_test(a_command_can_be_launched_twice),
          cmocka_unit_test(the_iterator_outlives_its_set),
          cmocka_unit_test(what_cannot_be_sampled_is_explained))
