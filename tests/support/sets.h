/* Event sets in a line, for tests. Any failure fails the test. */
#ifndef TALLY_TESTS_SUPPORT_SETS_H
#define TALLY_TESTS_SUPPORT_SETS_H

#include "support/test.h"

#include <math.h>
#include <tally/tally.h>

enum {
    MOST_READINGS = 64
};

/* The options of a set on the kernel backend, from designated initialisers. */
#define KERNEL_OPTS(...)                                                                           \
    (&(struct tally_set_opts){                                                                     \
        .size = sizeof(struct tally_set_opts), .backend = TALLY_BACKEND_KERNEL, __VA_ARGS__ })
#define OPEN_SET(...) open_set(KERNEL_OPTS(__VA_ARGS__))
#define START_SET(...) start_set(OPEN_SET(__VA_ARGS__))

#define assert_set_refused(code, words, ...)                                                       \
    do {                                                                                           \
        struct tally_error why;                                                                    \
        struct tally_set *unopened;                                                                \
        assert_refused(tally_set_open(&unopened, KERNEL_OPTS(__VA_ARGS__), &why), code, words);    \
        assert_null(unopened);                                                                     \
    } while (0)

static inline struct tally_set *open_set(const struct tally_set_opts *opts)
{
    struct tally_error why;
    struct tally_set *set;
    assert_ok(tally_set_open(&set, opts, &why));
    return set;
}

static inline struct tally_set *start_set(struct tally_set *set)
{
    struct tally_error why;
    assert_ok(tally_set_start(set, &why));
    return set;
}

static inline void stop_set(struct tally_set *set)
{
    struct tally_error why;
    assert_ok(tally_set_stop(set, &why));
}

static inline struct tally_reading reading_at(struct tally_set *set, size_t index)
{
    struct tally_error why;
    struct tally_reading readings[MOST_READINGS];
    assert_ok(tally_set_read(set, readings, MOST_READINGS, &why));
    assert_true(index < tally_set_event_count(set));
    return readings[index];
}

static inline struct tally_metric metric_at(struct tally_set *set, size_t index)
{
    struct tally_error why;
    struct tally_metric metrics[MOST_READINGS];
    assert_ok(tally_set_metrics(set, metrics, MOST_READINGS, &why));
    assert_true(index < tally_set_metric_count(set));
    return metrics[index];
}

/* The value of a reading that must have the given quality. */
static inline uint64_t count_at(struct tally_set *set, size_t index, enum tally_quality quality)
{
    struct tally_reading reading = reading_at(set, index);
    if (reading.quality != quality)
        fail_msg("%s is %s: %s", reading.name, tally_quality_name(reading.quality),
                 reading.reason ? reading.reason : "");
    return (uint64_t)reading.value;
}

static inline uint64_t exact_at(struct tally_set *set, size_t index)
{
    return count_at(set, index, TALLY_QUALITY_EXACT);
}

static inline void assert_not_counted(struct tally_set *set, size_t index, const char *words)
{
    struct tally_reading reading = reading_at(set, index);
    assert_int_equal(reading.quality, TALLY_QUALITY_NONE);
    assert_true(isnan(reading.value) && !reading.has_raw);
    assert_contains(reading.reason, words);
}

#endif
