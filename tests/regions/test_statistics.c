/* compare keeps the confidence that it states, also when it ends early or takes more rounds. */
#include "support/test.h"

#include "report/model/view.h" /* unused, but one file must be able to include both */
#include "results/accumulate.h"
#include "results/gate.h"

#include <math.h>

enum {
    TRIALS = 2000,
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

struct simulation {
    double (*draw)(uint64_t *seed, int time);
    size_t events;
    double factor; /* of B's first event */
    bool is_saved; /* the sides are compared as two separate samples */
    double confidence;
    double limit; /* of the gate, in percent; 0 for none */
};

/* Shares of all trials. */
struct rates {
    double alarms; /* any row is called a change */
    double failed;
    double undecided;
    double passed;
};

struct simulated_event {
    struct measure sides[SIDES];
    struct paired_sample sample;
    bool has_ended;
};

static void run_round(const struct simulation *simulation, double factor, int step,
                      struct simulated_event *event, uint64_t *seed)
{
    double values[SIDES];
    for (int turn = 0; turn < SIDES; turn++)
        values[(step + turn) % SIDES] = simulation->draw(seed, SIDES * step + turn);
    values[SIDE_B] *= factor;
    paired_sample_add(&event->sample, values, step == 0);
    for (int side = 0; step && side < SIDES; side++) {
        struct measure *measure = &event->sides[side];
        spread_add(&measure->runs, values[side]);
        measure->reading = (struct tally_reading){
            .name = "n", .value = measure->runs.mean, .unit = "", .source = TALLY_SOURCE_SOFT
        };
    }
}

static void run_trial(const struct simulation *simulation, struct comparison *comparison,
                      struct gate *gate, uint64_t *seed)
{
    static struct simulated_event events[MOST_EVENTS];
    struct difference *rows = comparison->rows.items;
    for (size_t i = 0; i < simulation->events; i++) {
        events[i] = (struct simulated_event){ 0 };
        rows[i] = (struct difference){ .sides = { &events[i].sides[0], &events[i].sides[1] },
                                       .rounds = simulation->is_saved ? NULL : &events[i].sample };
        run_round(simulation, i ? 1 : simulation->factor, 0, &events[i], seed);
    }
    size_t running = simulation->events;
    for (int step = 1; running; step++) {
        for (size_t i = 0; i < simulation->events; i++)
            if (!events[i].has_ended)
                run_round(simulation, i ? 1 : simulation->factor, step, &events[i], seed);
        comparison_judge(comparison);
        gate_apply(gate, comparison);
        for (size_t i = 0; i < simulation->events; i++) {
            if (events[i].has_ended)
                continue;
            events[i].has_ended =
                !rounds_continue(&comparison->plan, &events[i].sample, rows[i].is_unsettled);
            running -= events[i].has_ended;
        }
    }
}

static struct rates simulate(struct simulation simulation)
{
    uint64_t seed = 9;
    struct difference rows[MOST_EVENTS];
    struct gate_limit limit = { .percent = simulation.limit };
    struct gate gate = { .limits = { &limit, simulation.limit > 0 } };
    struct comparison comparison = {
        .plan = { simulation.confidence, simulation.is_saved ? USUAL_ROUNDS : 0,
                  limit.percent > 0 },
        .rows = { rows, simulation.events },
    };
    struct rates rates = { 0 };
    for (int trial = 0; trial < TRIALS; trial++) {
        run_trial(&simulation, &comparison, &gate, &seed);
        bool alarm = false;
        for (size_t i = 0; i < simulation.events; i++)
            alarm |= rows[i].verdict >= VERDICT_LOWER;
        rates.alarms += alarm ? 1.0 / TRIALS : 0;
        *(gate.regressions      ? &rates.failed
          : gate.undecided.code ? &rates.undecided
                                : &rates.passed) += 1.0 / TRIALS;
    }
    print_message("%zu events at %g: alarms %.4f, failed %.4f, undecided %.4f\n", simulation.events,
                  simulation.confidence, rates.alarms, rates.failed, rates.undecided);
    return rates;
}

static void assert_keeps_level(struct simulation simulation)
{
    assert_true(simulate(simulation).alarms <= 1 - simulation.confidence);
}

TEST(critical_values_are_those_of_the_tables)
{
    static const double rows[][3] = { { 0.05, 1, 12.7062 },      { 0.05, 2, 4.3027 },
                                      { 0.05, 3, 3.1824 },       { 0.05, 9, 2.2622 },
                                      { 0.01, 10, 3.1693 },      { 0.001, 30, 3.6460 },
                                      { 0.05, INFINITY, 1.9623 } };
    static struct student_cache cache;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_true(fabs(student_critical_value(&cache, rows[i][0], rows[i][1]) - rows[i][2]) <
                    1e-4);
}

TEST(noise_raises_no_more_alarms_than_stated)
{
    double (*const kinds[])(uint64_t *, int) = { bell, narrow, skewed, spiky, coin, drifting };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_keeps_level((struct simulation){ kinds[i], 1, 1, false, 0.95, 0 });
    assert_keeps_level((struct simulation){ bell, 1, 1, false, 0.99, 0 });
    assert_keeps_level((struct simulation){ coin, 1, 1, false, 0.99, 0 });
}

TEST(the_level_holds_for_all_rows_together)
{
    assert_keeps_level((struct simulation){ bell, MOST_EVENTS, 1, false, 0.95, 0 });
    assert_keeps_level((struct simulation){ bell, MOST_EVENTS, 1, true, 0.95, 0 });
    assert_keeps_level((struct simulation){ skewed, 1, 1, true, 0.95, 0 });
}

TEST(intervals_are_no_wider_than_they_must_be)
{
    assert_true(simulate((struct simulation){ bell, 1, 1, false, 0.95, 0 }).alarms > 0.025);
    assert_true(simulate((struct simulation){ bell, 1, 1.02, false, 0.95, 0 }).alarms > 0.9);
    assert_true(simulate((struct simulation){ narrow, 1, 1.01, false, 0.95, 0 }).alarms > 0.9999);
}

TEST(more_rounds_for_a_gate_raise_no_more_alarms)
{
    double (*const kinds[])(uint64_t *, int) = { bell, skewed, spiky, coin };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_keeps_level((struct simulation){ kinds[i], 1, 1, false, 0.95, 0.5 });
    /* A change that lies just at the limit is the likeliest to fail wrongly. */
    assert_true(simulate((struct simulation){ bell, 1, 1.005, false, 0.95, 0.5 }).failed <= 0.025);
}

TEST(a_gate_takes_the_rounds_that_it_needs_and_passes_nothing_unseen)
{
    /* Ten rounds give about 1.2%, and eighty about 0.45%. */
    assert_true(simulate((struct simulation){ bell, 1, 1, false, 0.95, 0.7 }).passed > 0.99);
    assert_true(simulate((struct simulation){ bell, 1, 1.015, false, 0.95, 0.7 }).failed > 0.95);
    assert_true(simulate((struct simulation){ skewed, 1, 1, false, 0.95, 1 }).undecided > 0.9);
    assert_true(simulate((struct simulation){ skewed, 1, 1.1, false, 0.95, 1 }).passed < 0.01);
    assert_true(simulate((struct simulation){ skewed, 1, 0.5, false, 0.95, 1 }).passed > 0.99);
}

TEST_MAIN(cmocka_unit_test(more_rounds_for_a_gate_raise_no_more_alarms),
          cmocka_unit_test(a_gate_takes_the_rounds_that_it_needs_and_passes_nothing_unseen),
          cmocka_unit_test(critical_values_are_those_of_the_tables),
          cmocka_unit_test(noise_raises_no_more_alarms_than_stated),
          cmocka_unit_test(the_level_holds_for_all_rows_together),
          cmocka_unit_test(intervals_are_no_wider_than_they_must_be))
