/* The make-up of `doctor --verify`'s loops, which is the reference where there is no soft PMU. */
#include "support/sets.h"

#include "base/processor.h"
#include "cli/doctor/known_loops.h"

TEST(the_make_up_is_what_the_soft_pmu_counts)
{
    skip_unless("x86-64");
    struct processor processor;
    processor_read(&processor, NULL);
    struct tally_set *set =
        open_set(&(struct tally_set_opts){ .size = sizeof(struct tally_set_opts),
                                           .events = KNOWN_EVENTS,
                                           .backend = TALLY_BACKEND_SOFT });
    assert_int_equal(tally_set_event_count(set), KNOWN_EVENT_COUNT);
    for (const struct known_loop *loop = known_loops; loop->name; loop++) {
        if (loop->feature && !processor_has(&processor, loop->feature))
            continue;
        start_set(set);
        known_loop_run(loop, 100000);
        stop_set(set);
        for (size_t i = 0; i < KNOWN_EVENT_COUNT; i++)
            assert_int_equal((exact_at(set, i) + 50000) / 100000, loop->per_turn[i]);
    }
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(the_make_up_is_what_the_soft_pmu_counts))
