/* The ring buffer of samples, on a clock of the test's own. */
#include "support/test.h"

// NOLINTNEXTLINE(bugprone-suspicious-include)
#include "translator/tools/ring.c"

struct guest_process process = { .pid = 7 };
static time_t seconds = 1;

long sys_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f)
{
    (void)a, (void)c, (void)d, (void)e, (void)f;
    if (number == SYS_clock_gettime)
        ((struct timespec *)b)->tv_sec = seconds;
    return 0;
}

static struct soft_ring ring;
static struct soft_record record;
static struct soft_history history;

/* The sample at `address` has as many callers as that says, within the limit. */
static void put(guest_address address)
{
    static const struct guest_thread thread = { .tid = 8 };
    guest_address frames[SOFT_MOST_FRAMES];
    struct callers callers = { frames, 1, address % SOFT_MOST_FRAMES };
    for (size_t i = 0; i < callers.count; i++)
        frames[i] = address + 1 + i;
    ring_put_sample(&ring, &thread, ring_now(), &(struct soft_sample){ .address = address },
                    &callers, NULL);
}

static void take(guest_address address, uint64_t lost_before)
{
    uint64_t lost;
    assert_true(ring_take(&ring, &record, &history, &lost));
    assert_int_equal(lost, lost_before);
    assert_int_equal(record.pid, 7);
    assert_int_equal(record.tid, 8);
    assert_int_equal(record.sample.depth, address % SOFT_MOST_FRAMES + 1);
    for (size_t i = 0; i < record.sample.depth; i++)
        assert_int_equal(history.frames[i], address + i);
}

TEST(records_of_every_size_come_through_a_full_ring)
{
    guest_address next_in = 0;
    guest_address next_out = 0;
    for (int round = 0; round < 10; round++) {
        while (put(next_in), !ring.lost)
            next_in++;
        for (int i = 0; i < 500; i++)
            take(next_out++, i == 0);
    }
    assert_true(ring.claimed > (uint64_t)3 * RING_CELLS);
}

TEST(a_writer_that_was_killed_loses_only_its_own_record)
{
    uint64_t position;
    uint64_t lost;
    put(1);
    assert_non_null(claim(&ring, 1000, &position));
    put(2);
    take(1, 0);
    assert_false(ring_take(&ring, &record, &history, &lost));
    seconds++;
    take(2, 1);
    assert_false(ring_take(&ring, &record, &history, &lost));
}

TEST_MAIN(cmocka_unit_test(records_of_every_size_come_through_a_full_ring),
          cmocka_unit_test(a_writer_that_was_killed_loses_only_its_own_record))
