/* Counting one call on the soft PMU. */
#ifndef TALLY_TESTS_SOFT_MEASURE_H
#define TALLY_TESTS_SOFT_MEASURE_H

#include "kernels.h"
#include "support/test.h"

#include <tally/tally.h>

#define PLUGIN(number) TALLY_BUILD_DIR "/tests/soft/plugin" #number ".so"

/* What counted_call adds: the instructions around the call, and its two calls. */
enum {
    CALLER_INSTRUCTIONS = 6,
    CALLER_CALLS = 2
};

struct tally_set *open_soft(const char *events, const char *settings);
/* Starts the set, makes the call, and stops the set. Returns the function's result. */
uint64_t counted_call(struct tally_set *set, kernel *function, uint64_t argument);
/* Fails the test if there is no count. */
int64_t count_of(struct tally_set *set, const char *event);
/* Fails the test unless the set's first event has no count, for a reason with these words. */
void assert_void(struct tally_set *set, const char *words);

/* One event of one call, without counted_call's share and the function's last `ret`. */
int64_t measure(const char *event, const char *settings, kernel *function, uint64_t argument);

/* From ordinary.cc: library code that nobody wrote for a test. */
kernel ordinary_c, ordinary_cpp;

#endif
