/* Callbacks, histograms and samples on the simulator, through the public interface. */
#include "itanium/scripted_itanium.h"
#include "support/descriptors.h"

#include "backend/perfmon/system.h"
#include "base/array.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <tally/overflow.h>
#include <tally/sampling.h>
#include <time.h>
#include <unistd.h>

#define OPEN(...) open_set(ITANIUM_OPTS(__VA_ARGS__))
#define ARM(set, event, ...)                                                                       \
    arm(set, event,                                                                                \
        &(struct tally_overflow_opts){ .size = sizeof(struct tally_overflow_opts), __VA_ARGS__ })

static const enum itanium_family families[] = { MERCED, ITANIUM2, MONTECITO };

struct heard {
    uint64_t calls[4]; /* by event */
    struct tally_overflow last;
    int64_t last_count;
    uint64_t stop_at;
};

static void hear(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    struct heard *heard = context;
    for (size_t i = 0; i < COUNT_OF(heard->calls); i++)
        heard->calls[i] += overflow->events >> i & 1;
    heard->last = *overflow;
    int64_t counts[4];
    assert_true(tally_set_read_counts(set, counts, NULL) >= 0);
    heard->last_count = counts[0];
    assert_false(simulator_is_counting());
    if (heard->stop_at && heard->calls[0] == heard->stop_at)
        stop_set(set);
}

static void arm(struct tally_set *set, size_t event, const struct tally_overflow_opts *opts)
{
    struct tally_error why;
    int form = tally_set_overflow(set, event, opts, &why);
    assert_ok(form);
    assert_int_equal(form, TALLY_OVERFLOW_INTERRUPT);
}

static void idle(uint64_t ip, unsigned times)
{
    simulator_run((struct step){ .ip = ip }, times);
}

static void miss(uint64_t ip, uint64_t data, uint64_t latency, unsigned times)
{
    simulator_run((struct step){ .ip = ip, .data = data, .latency = latency }, times);
}

TEST(each_period_brings_a_call_and_the_count_stays_exact)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct heard heard = { 0 };
        struct tally_set *set = OPEN(.events = "NOPS_RETIRED,cycles");
        ARM(set, 0, .period = 100, .callback = hear, .context = &heard);
        start_set(set);
        /* Three at a time, so that the counter passes each period by two. */
        simulator_run((struct step){ CODE, .events = { { i ? 0x50 : 0x30, 0, 3, 0 } } }, 350);
        assert_true(heard.calls[0] == 10 && heard.last_count == 1020);
        assert_true(heard.last.address == CODE + SKID && heard.last.machine_context);
        stop_set(set);
        assert_true(exact_at(set, 0) == 1050 && exact_at(set, 1) == 350);
        tally_set_close(set);
    }
}

TEST(an_overflow_names_its_event_and_not_its_counter)
{
    simulator_boot(MERCED);
    struct heard heard = { 0 };
    /* These land on the counters 6, 4 and 5. */
    struct tally_set *set = OPEN(.events = "cycles,IA64_INST_RETIRED,NOPS_RETIRED");
    ARM(set, 0, .period = 10, .callback = hear, .context = &heard);
    ARM(set, 2, .period = 7, .callback = hear, .context = &heard);
    start_set(set);
    idle(CODE, 25);
    struct tally_error why;
    assert_ok(tally_set_reset(set, &why));
    simulator_run((struct step){ CODE, .events = { { 0x30, 0, 1, 0 } } }, 21);
    assert_true(heard.calls[0] == 4 && heard.calls[1] == 0 && heard.calls[2] == 3);
    assert_true(exact_at(set, 0) == 21 && exact_at(set, 2) == 21);
    tally_set_close(set);
}

TEST(counters_that_overflow_together_are_all_heard)
{
    simulator_boot(MONTECITO);
    struct heard heard = { 0 };
    struct tally_set *set = OPEN(.events = "cycles,instructions,PAPI_TOT_CYC");
    for (size_t event = 0; event < 3; event++)
        ARM(set, event, .period = 50, .callback = hear, .context = &heard);
    start_set(set);
    idle(CODE, 520);
    assert_true(heard.calls[0] == 10 && heard.calls[1] == 10 && heard.calls[2] == 10);
    assert_true(exact_at(set, 0) == 520 && exact_at(set, 1) == 520);
    assert_int_equal(heard.last.address, CODE + SKID);
    stop_set(set);

    struct tally_error why;
    const struct tally_overflow_opts other = { sizeof other, 60, hear, &heard,
                                               .flags = TALLY_OVERFLOW_INTERRUPT };
    assert_refused(tally_set_overflow(set, 2, &other, &why), TALLY_E_UNSUPPORTED, "one period");
    tally_set_close(set);
}

TEST(start_begins_a_period_and_resume_goes_on_with_it)
{
    simulator_boot(ITANIUM2);
    struct heard heard = { 0 };
    struct tally_error why;
    struct tally_set *set = OPEN(.events = "cycles");
    ARM(set, 0, .period = 100, .callback = hear, .context = &heard);
    for (int round = 0; round < 2; round++) {
        start_set(set);
        idle(CODE, 60);
        stop_set(set);
    }
    assert_int_equal(heard.calls[0], 0);
    assert_ok(tally_set_resume(set, &why));
    idle(CODE, 140);
    assert_true(heard.calls[0] == 2 && exact_at(set, 0) == 200);
    tally_set_close(set);
}

TEST(a_callback_may_stop_its_set)
{
    simulator_boot(ITANIUM2);
    struct heard heard = { .stop_at = 3 };
    struct tally_set *set = OPEN(.events = "cycles,instructions");
    ARM(set, 0, .period = 10, .callback = hear, .context = &heard);
    ARM(set, 1, .period = 10, .callback = hear, .context = &heard);
    start_set(set);
    idle(CODE, 100);
    assert_true(heard.calls[0] == 3 && exact_at(set, 0) == 30 && !simulator_is_counting());
    heard.stop_at = 0;
    start_set(set);
    idle(CODE, 25);
    assert_true(heard.calls[0] == 5 && exact_at(set, 0) == 25);
    tally_set_close(set);
}

TEST(a_signal_without_a_message_does_nothing)
{
    simulator_boot(ITANIUM2);
    struct heard heard = { 0 };
    struct tally_set *set = OPEN(.events = "cycles");
    ARM(set, 0, .period = 10, .callback = hear, .context = &heard);
    start_set(set);
    idle(CODE, 15);
    simulator_calls();
    simulator_send_stray_signal(SIGURG);
    assert_string_equal(simulator_calls(), "");
    assert_int_equal(heard.calls[0], 1);
    tally_set_close(set);
}

TEST(counts_that_missed_time_are_not_shown)
{
    simulator_boot(ITANIUM2);
    struct heard heard = { 0 };
    struct tally_set *set = OPEN(.events = "cycles");
    ARM(set, 0, .period = 10, .callback = hear, .context = &heard);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGURG);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    start_set(set);
    idle(CODE, 35);
    stop_set(set);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    assert_int_equal(heard.calls[0], 1);
    assert_not_counted(set, 0, "signal was blocked");

    start_set(set);
    idle(CODE, 35);
    assert_int_equal(exact_at(set, 0), 35);
    simulator_fail_next(PERFMON_RESTART, EIO);
    idle(CODE, 35);
    assert_not_counted(set, 0, "did not restart");
    tally_set_close(set);
}

/* The kernel numbers a process's timers from 0. */
static bool has_timer(uint64_t interval_ns)
{
    struct itimerspec timer;
    for (int id = 0; id < 100; id++)
        if (syscall(SYS_timer_gettime, id, &timer) == 0 &&
            (uint64_t)timer.it_interval.tv_sec * 1000000000 + (uint64_t)timer.it_interval.tv_nsec ==
                interval_ns)
            return true;
    return false;
}

TEST(a_derived_event_gets_a_timer_with_the_interval_that_was_asked_for)
{
    simulator_boot(MERCED);
    struct heard heard = { 0 };
    struct tally_error why;
    struct tally_set *set = OPEN(.events = "PAPI_FP_OPS");
    const struct tally_overflow_opts opts = { sizeof opts, 10, hear, &heard,
                                              .timer_ns = UINT64_C(3600001234567) };
    assert_int_equal(tally_set_overflow(set, 0, &opts, &why), TALLY_OVERFLOW_TIMER);
    start_set(set);
    assert_true(has_timer(opts.timer_ns));
    tally_set_close(set);
}

struct profile {
    uint32_t buckets[16];
    uint32_t elsewhere;
    struct tally_histogram_range range;
    struct tally_histogram histogram;
};

static const struct tally_histogram *profile_of(struct profile *profile, uint64_t start)
{
    *profile = (struct profile){
        .range = { start, profile->buckets, COUNT_OF(profile->buckets), TALLY_HISTOGRAM_SCALE(16) },
        .histogram = { sizeof profile->histogram, &profile->range, 1, &profile->elsewhere, 32 },
    };
    return &profile->histogram;
}

TEST(a_histogram_gathers_in_the_buffer_and_is_drained_at_the_stop)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct profile by_code;
        struct profile by_branch;
        struct tally_set *set = OPEN(.events = "DATA_EAR_CACHE_LAT16,PAPI_BR_INS");
        ARM(set, 0, .period = 2, .histogram = profile_of(&by_code, CODE));
        ARM(set, 1, .period = 5, .histogram = profile_of(&by_branch, CODE));
        start_set(set);
        /* Entries of two lengths take turns, and fill the buffer several times. */
        for (int round = 0; round < 500; round++) {
            miss(CODE + 0x21, DATA, 200, 2);
            miss(CODE + 0x30, DATA, 15, 2);
            simulator_run((struct step){ CODE + 0x52, .target = CODE }, 5);
        }
        assert_in_range(by_code.buckets[2], 300, 499);
        assert_int_equal(exact_at(set, 1), 2500);
        stop_set(set);
        assert_true(by_code.buckets[2] == 500 && !by_code.buckets[3] && !by_code.elsewhere);
        assert_int_equal(by_branch.buckets[(0x50 + SKID) / 16], 500);
        assert_true(exact_at(set, 0) == 1000 && exact_at(set, 1) == 2500);
        tally_set_close(set);
    }
}

TEST(profiling_keeps_the_range_and_can_be_turned_on_and_off_again)
{
    simulator_boot(MONTECITO);
    struct tally_error why;
    struct profile by_data;
    const struct tally_histogram *histogram = profile_of(&by_data, DATA);
    struct tally_set *set = OPEN(.events = "DATA_EAR_CACHE_LAT4",
                                 .settings = "drange=0x6000000000020000-0x6000000000020040");
    static const bool armed[] = { true, true, false, false, true };
    for (size_t i = 0; i < COUNT_OF(armed); i++) {
        if (armed[i])
            ARM(set, 0, .period = 1, .histogram = histogram, .flags = TALLY_OVERFLOW_BY_DATA);
        else
            assert_ok(tally_set_overflow(set, 0, NULL, &why));
        by_data.buckets[3] = 0;
        start_set(set);
        miss(CODE, DATA + 0x38, 9, 6);
        miss(CODE, DATA + 0x40, 9, 50);
        stop_set(set);
        assert_int_equal(exact_at(set, 0), 6);
        assert_true(by_data.buckets[3] == (armed[i] ? 6 : 0) && !by_data.buckets[4]);
    }
    tally_set_close(set);
}

struct sampled {
    struct tally_set *set;
    struct tally_samples *samples;
};

static struct sampled start_sampling(const struct tally_set_opts *set_opts, uint64_t period,
                                     size_t buffer_size)
{
    const struct tally_sampling_opts opts = { sizeof opts, period, .buffer_size = buffer_size };
    struct tally_error why;
    struct sampled sampled;
    assert_ok(tally_set_open_sampling(&sampled.set, &sampled.samples, set_opts, &opts, &why));
    start_set(sampled.set);
    return sampled;
}

/* NULL if none is waiting. */
static const struct tally_sample *pull(const struct sampled *sampled)
{
    struct tally_error why;
    const struct tally_sample *sample;
    int status = tally_samples_next(sampled->samples, &sample, &why);
    assert_ok(status);
    return status ? sample : NULL;
}

static size_t pull_all(const struct sampled *sampled)
{
    size_t count = 0;
    while (pull(sampled))
        count++;
    return count;
}

static void close_sampled(const struct sampled *sampled)
{
    tally_samples_close(sampled->samples);
    tally_set_close(sampled->set);
}

TEST(samples_carry_address_data_latency_and_history)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct sampled sampled =
            start_sampling(ITANIUM_OPTS(.events = "cycles:period=30,DATA_EAR_CACHE_LAT8",
                                        .settings = "btb.tm=taken", .rings = TALLY_RING_USER),
                           2, 0);
        for (uint64_t branch = 0; branch < 20; branch++)
            simulator_run((struct step){ CODE + 0x100 * branch + 2, .target = CODE + 0x80 }, 1);
        miss(CODE + 0x11, DATA + 8, 123, 2);
        idle(CODE, 8);
        stop_set(sampled.set);

        const struct tally_sample *sample = pull(&sampled);
        assert_true(sample->event == 1 && sample->period == 2 &&
                    sample->flags & TALLY_SAMPLE_EXACT);
        assert_true(sample->address == CODE + 0x11 && sample->data_address == DATA + 8);
        assert_int_equal(sample->latency, 123);
        assert_int_equal(sample->branch_count, families[i] == MONTECITO ? 8 : 4);
        assert_true(sample->branches[1].from == CODE + 0x1202 &&
                    sample->branches[1].to == CODE + 0x80);
        sample = pull(&sampled);
        assert_true(sample->event == 0 && sample->period == 30 && sample->address == CODE + SKID);
        assert_true(!sample->branch_count && !(sample->fields & TALLY_SAMPLE_DATA_ADDRESS));
        assert_null(pull(&sampled));
        close_sampled(&sampled);
    }
}

TEST(each_ear_is_read_in_its_own_mode)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct sampled sampled =
            start_sampling(ITANIUM_OPTS(.events = i ? "DATA_EAR_TLB_VHPT,L1I_EAR_EVENTS"
                                                    : "DATA_EAR_TLB_VHPT,INSTRUCTION_EAR_EVENTS",
                                        .settings = "iear.mode=cache", .rings = TALLY_RING_USER),
                           1, 0);
        for (uint64_t walk = 1; walk <= 3; walk++)
            simulator_run((struct step){ CODE, DATA + walk, .latency = 30, .walk = walk }, 1);
        simulator_run((struct step){ CODE + 0x71, .fetch = 44 }, 1);
        const struct tally_sample *sample = pull(&sampled);
        assert_true(sample->data_address == DATA + 2 && sample->data_source.tlb == TALLY_TLB_MISS);
        assert_false(sample->fields & TALLY_SAMPLE_LATENCY);
        sample = pull(&sampled);
        assert_true(sample->event == 1 && sample->address == CODE + 0x60 && sample->latency == 44);
        assert_null(pull(&sampled));
        close_sampled(&sampled);
    }
}

TEST(the_ip_ear_is_the_history_of_any_sample)
{
    simulator_boot(MONTECITO);
    struct sampled sampled =
        start_sampling(ITANIUM_OPTS(.events = "cycles:u", .settings = "ipear.delay=0"), 20, 0);
    for (uint64_t bundle = 0; bundle < 20; bundle++)
        idle(CODE + 16 * bundle, 1);
    const struct tally_sample *sample = pull(&sampled);
    assert_int_equal(sample->branch_count, 16);
    assert_true(sample->branches[15].from == CODE + 0x40 && sample->branches[15].cycles == 1);
    close_sampled(&sampled);
}

TEST(samples_that_are_pulled_in_time_lose_nothing)
{
    simulator_boot(ITANIUM2);
    struct sampled sampled =
        start_sampling(ITANIUM_OPTS(.events = "cycles:u,instructions:u"), 10, 1024);
    size_t count = 0;
    for (int round = 0; round < 40; round++) {
        idle(CODE, 77);
        count += pull_all(&sampled);
    }
    assert_int_equal(count, 2 * 308);
    assert_int_equal(exact_at(sampled.set, 1), 3080);
    assert_int_equal(tally_samples_totals(sampled.samples)->throttled, 0);
    close_sampled(&sampled);
}

TEST(a_full_buffer_is_told_and_sampling_goes_on)
{
    simulator_boot(ITANIUM2);
    /* Room for three entries of 48 bytes, so that the second of a pair finds none. */
    struct sampled sampled =
        start_sampling(ITANIUM_OPTS(.events = "cycles:u,instructions:u"), 10, 128);
    idle(CODE, 1000);
    assert_int_equal(pull_all(&sampled), 3);
    const struct tally_sample_totals *totals = tally_samples_totals(sampled.samples);
    assert_true(totals->lost == 1 && totals->throttled == 1);
    assert_not_counted(sampled.set, 0, "buffer filled up");
    idle(CODE, 10);
    assert_int_equal(pull_all(&sampled), 2);
    close_sampled(&sampled);

    struct tally_error why;
    assert_refused(tally_set_open_sampling(&sampled.set, &sampled.samples,
                                           ITANIUM_OPTS(.events = "cycles"), NULL, &why),
                   TALLY_E_UNSUPPORTED, "give a period");
}

/* The simulator frees a context's buffer when its descriptor closes, as the kernel unmaps it. */
TEST(a_context_that_the_program_closed_is_left_alone)
{
    for (int kind = 0; kind < 3; kind++) {
        simulator_boot(ITANIUM2);
        struct heard heard = { 0 };
        struct sampled sampled = { 0 };
        if (kind == 2) {
            sampled = start_sampling(ITANIUM_OPTS(.events = "cycles"), 10, 0);
        } else {
            sampled.set = OPEN(.events = "cycles");
            if (kind == 1)
                ARM(sampled.set, 0, .period = 10, .callback = hear, .context = &heard);
            start_set(sampled.set);
        }
        idle(CODE, 25);
        struct descriptors replaced = replace_descriptors();
        assert_int_equal(simulator_open_contexts(), 0);
        simulator_calls();

        assert_true(!sampled.samples || !pull(&sampled));
        assert_not_counted(sampled.set, 0, "the program closed");
        stop_set(sampled.set);
        start_set(sampled.set);
        assert_not_counted(sampled.set, 0, "the program closed");
        close_sampled(&sampled);
        assert_string_equal(simulator_calls(), "");
        assert_untouched(&replaced);
    }
}

TEST_MAIN(cmocka_unit_test(a_context_that_the_program_closed_is_left_alone),
          cmocka_unit_test(each_period_brings_a_call_and_the_count_stays_exact),
          cmocka_unit_test(an_overflow_names_its_event_and_not_its_counter),
          cmocka_unit_test(counters_that_overflow_together_are_all_heard),
          cmocka_unit_test(start_begins_a_period_and_resume_goes_on_with_it),
          cmocka_unit_test(a_callback_may_stop_its_set),
          cmocka_unit_test(a_signal_without_a_message_does_nothing),
          cmocka_unit_test(counts_that_missed_time_are_not_shown),
          cmocka_unit_test(a_derived_event_gets_a_timer_with_the_interval_that_was_asked_for),
          cmocka_unit_test(a_histogram_gathers_in_the_buffer_and_is_drained_at_the_stop),
          cmocka_unit_test(profiling_keeps_the_range_and_can_be_turned_on_and_off_again),
          cmocka_unit_test(samples_carry_address_data_latency_and_history),
          cmocka_unit_test(each_ear_is_read_in_its_own_mode),
          cmocka_unit_test(the_ip_ear_is_the_history_of_any_sample),
          cmocka_unit_test(samples_that_are_pulled_in_time_lose_nothing),
          cmocka_unit_test(a_full_buffer_is_told_and_sampling_goes_on))
