/* The level of confidence that compare states is the one that it keeps, early ends included. */
#include "support/test.h"

#include "results/series.h"
#include "results/student.h"

#include <math.h>

enum {
    TRIALS = 4000,
    MOST_EVENTS = 8
};

static double uniform(uint64_t *seed)
{
    return ((double)(test_random(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

/* Each gives one run's count; `time` counts the runs of both commands. */
static double bell(uint64_t *seed, int time)
{
    (void)time;
    return 1e6 + 1e4 * normal(seed);
}

/* Just as wide as the test for an early end, which then picks the narrow samples. */
static double narrow(uint64_t *seed, int time)
{
    (void)time;
    return 1e6 + 200 * normal(seed);
}

static double skewed(uint64_t *seed, int time)
{
    (void)time;
    return 1e6 * exp(0.5 * normal(seed));
}

static double spiky(uint64_t *seed, int time)
{
    return bell(seed, time) + (uniform(seed) < 0.05 ? 1e6 : 0);
}

static double coin(uint64_t *seed, int time)
{
    (void)time;
    return uniform(seed) < 0.5 ? 1000 : 1100;
}

static double drifting(uint64_t *seed, int time)
{
    return bell(seed, time) + 1e4 * time;
}

struct experiment {
    double (*draw)(uint64_t *seed, int time);
    size_t events;
    double factor; /* of B's first event */
    bool is_saved; /* the sides are compared as two separate samples */
    double confidence;
};

static struct difference measure_event(const struct experiment *experiment, double factor,
                                       uint64_t *seed)
{
    struct series series = { 0 };
    for (int step = 0; step <= USUAL_ROUNDS && !series.ended_early; step++) {
        double values[SIDES];
        for (int turn = 0; turn < SIDES; turn++)
            values[(step + turn) % SIDES] = experiment->draw(seed, SIDES * step + turn);
        values[SIDE_B] *= factor;
        (step ? series_add : series_warm_up)(&series, values);
        series.ended_early =
            !experiment->is_saved && series_may_end(&series, experiment->confidence);
    }
    struct measure side = { .reading = { .name = "n", .unit = "", .source = TALLY_SOURCE_SOFT } };
    struct difference row = { .sides = { side, side } };
    series_conclude(&series, !experiment->is_saved, &row);
    row.is_paired = !experiment->is_saved;
    return row;
}

/* The share of the comparisons in which any row is called a change. */
static double alarm_rate(struct experiment experiment)
{
    uint64_t seed = 9;
    int alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct difference rows[MOST_EVENTS];
        struct comparison comparison = { experiment.confidence,
                                         .rows = { rows, experiment.events } };
        for (size_t i = 0; i < experiment.events; i++)
            rows[i] = measure_event(&experiment, i ? 1 : experiment.factor, &seed);
        comparison_judge(&comparison);
        bool alarm = false;
        for (size_t i = 0; i < experiment.events; i++)
            alarm |= rows[i].verdict >= VERDICT_LOWER;
        alarms += alarm;
    }
    print_message("%zu events at %g: alarms in %.2f%%\n", experiment.events, experiment.confidence,
                  100.0 * alarms / TRIALS);
    return (double)alarms / TRIALS;
}

static void assert_keeps_level(struct experiment experiment)
{
    assert_true(alarm_rate(experiment) <= 1 - experiment.confidence);
}

TEST(critical_values_are_those_of_the_tables)
{
    static const double rows[][3] = { { 0.05, 1, 12.7062 },      { 0.05, 2, 4.3027 },
                                      { 0.05, 3, 3.1824 },       { 0.05, 9, 2.2622 },
                                      { 0.01, 10, 3.1693 },      { 0.001, 30, 3.6460 },
                                      { 0.05, INFINITY, 1.9623 } };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_true(fabs(student_critical_value(rows[i][0], rows[i][1]) - rows[i][2]) < 1e-4);
}

TEST(noise_raises_no_more_alarms_than_stated)
{
    double (*const kinds[])(uint64_t *, int) = { bell, narrow, skewed, spiky, coin, drifting };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_keeps_level((struct experiment){ kinds[i], 1, 1, false, 0.95 });
    assert_keeps_level((struct experiment){ bell, 1, 1, false, 0.99 });
    assert_keeps_level((struct experiment){ coin, 1, 1, false, 0.99 });
}

TEST(the_level_holds_for_all_rows_together)
{
    assert_keeps_level((struct experiment){ bell, MOST_EVENTS, 1, false, 0.95 });
    assert_keeps_level((struct experiment){ bell, MOST_EVENTS, 1, true, 0.95 });
    assert_keeps_level((struct experiment){ skewed, 1, 1, true, 0.95 });
}

TEST(intervals_are_no_wider_than_they_must_be)
{
    assert_true(alarm_rate((struct experiment){ bell, 1, 1, false, 0.95 }) > 0.025);
    assert_true(alarm_rate((struct experiment){ bell, 1, 1.02, false, 0.95 }) > 0.9);
    assert_true(alarm_rate((struct experiment){ narrow, 1, 1.01, false, 0.95 }) == 1);
}

TEST_MAIN(cmocka_unit_test(critical_values_are_those_of_the_tables),
          cmocka_unit_test(noise_raises_no_more_alarms_than_stated),
          cmocka_unit_test(the_level_holds_for_all_rows_together),
          cmocka_unit_test(intervals_are_no_wider_than_they_must_be))
