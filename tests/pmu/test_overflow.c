/* Overflow and samples on the cycle counter. A turn of the loop is four cycles here. */
#include "pmu/spin.h"
#include "support/sets.h"

#include <tally/overflow.h>
#include <tally/sampling.h>

enum {
    SPIN_BYTES = 16
};

static struct tally_error why;
static volatile uint64_t calls, periods[2], in_spin;

static void note(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    (void)set;
    (void)context;
    calls++;
    for (size_t event = 0; event < 2; event++)
        periods[event] += overflow->events >> event & 1 ? overflow->periods : 0;
    in_spin += overflow->address - (uintptr_t)spin < SPIN_BYTES;
}

static void arm(struct tally_set *set, size_t event, uint64_t period,
                const struct tally_histogram *histogram)
{
    struct tally_overflow_opts opts = {
        .size = sizeof opts, .period = period, .callback = note, .histogram = histogram
    };
    assert_int_equal(tally_set_overflow(set, event, &opts, &why), TALLY_OVERFLOW_INTERRUPT);
}

static void count_spin(struct tally_set *set, uint64_t turns)
{
    calls = periods[0] = periods[1] = in_spin = 0;
    start_set(set);
    spin(turns);
    stop_set(set);
}

TEST(cycles_interrupt_exactly_once_a_period)
{
    struct tally_set *set = OPEN_SET(.events = "cycles:u");
    for (uint64_t period = 100000; period <= 10000000; period *= 10) {
        arm(set, 0, period, NULL);
        /* Twenty periods and a quarter. */
        count_spin(set, 5 * period + period / 16);
        assert_int_equal(exact_at(set, 0) / period, 20);
        assert_int_equal(calls, 20);
        assert_int_equal(periods[0], 20);
        assert_int_equal(in_spin, 20);
    }
    tally_set_close(set);
}

TEST(two_counters_overflow_beside_one_that_counts)
{
    struct tally_set *set = OPEN_SET(.events = "cycles:u,instructions:u,r08:u");
    arm(set, 0, 1000000, NULL);
    arm(set, 1, 700000, NULL);
    count_spin(set, 10100000);
    assert_int_equal(periods[0], 40);
    assert_int_equal(periods[1], 28);
    assert_in_range(exact_at(set, 2), 20200000, 20300000);
    tally_set_close(set);
}

TEST(a_very_short_period_still_makes_progress)
{
    struct tally_set *set = OPEN_SET(.events = "cycles:u");
    arm(set, 0, 1000, NULL);
    count_spin(set, 100000);
    assert_int_equal(periods[0], exact_at(set, 0) / 1000);
    tally_set_close(set);
}

TEST(a_histogram_of_cycles_has_the_loop)
{
    uint32_t buckets[2] = { 0 };
    struct tally_histogram_range range = { (uintptr_t)spin, buckets, 1,
                                           TALLY_HISTOGRAM_SCALE(SPIN_BYTES) };
    struct tally_set *set = OPEN_SET(.events = "cycles:u");
    arm(set, 0, 1000000,
        &(struct tally_histogram){ sizeof(struct tally_histogram), &range, 1, &buckets[1], 32 });
    count_spin(set, 25100000);
    assert_true(buckets[0] == 100 && buckets[1] == 0);
    tally_set_close(set);
}

TEST(cycles_leave_one_sample_a_period)
{
    struct tally_set *set;
    struct tally_samples *samples;
    struct tally_sampling_opts opts = { .size = sizeof opts, .period = 1000000 };
    assert_ok(
        tally_set_open_sampling(&set, &samples, KERNEL_OPTS(.events = "cycles:u"), &opts, &why));
    count_spin(set, 25100000);
    for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) > 0;)
        in_spin += sample->address - (uintptr_t)spin < SPIN_BYTES && sample->period == 1000000;
    assert_true(in_spin == 100 && tally_samples_totals(samples)->samples == 100);
    tally_samples_close(samples);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(cycles_interrupt_exactly_once_a_period),
          cmocka_unit_test(two_counters_overflow_beside_one_that_counts),
          cmocka_unit_test(a_very_short_period_still_makes_progress),
          cmocka_unit_test(a_histogram_of_cycles_has_the_loop),
          cmocka_unit_test(cycles_leave_one_sample_a_period))
