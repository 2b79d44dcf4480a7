/* Overflows and samples come at the very instruction. */
#include "measure.h"

#include <tally/overflow.h>
#include <tally/sampling.h>

#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

static struct tally_error why;

struct log {
    size_t count;
    uint64_t periods[2];
    size_t stop_after;
    struct {
        struct tally_overflow overflow;
        int64_t counts[2];
        int64_t index; /* kernel_sum's */
    } entries[1024];
};

static void note(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    struct log *log = context;
    size_t at = log->count++ % 1024;
    log->entries[at].overflow = *overflow;
    log->entries[at].index = ((ucontext_t *)overflow->machine_context)->uc_mcontext.gregs[REG_RAX];
    tally_set_read_counts(set, log->entries[at].counts, NULL);
    for (size_t i = 0; i < 2; i++)
        log->periods[i] += (overflow->events >> i & 1) * overflow->periods;
    __asm__ volatile("xorps %%xmm0, %%xmm0; xorps %%xmm1, %%xmm1" : : : "xmm0", "xmm1");
    if (log->count == log->stop_after)
        tally_set_stop(set, NULL);
}

static void arm(struct tally_set *set, size_t event, uint64_t period, struct log *log)
{
    struct tally_overflow_opts opts = {
        .size = sizeof opts, .period = period, .callback = note, .context = log
    };
    assert_int_equal(tally_set_overflow(set, event, &opts, &why), TALLY_OVERFLOW_INTERRUPT);
}

TEST(a_callback_comes_right_after_its_instruction)
{
    static struct log log;
    struct tally_set *set = open_soft("loads,instructions", "irange=kernel_sum");
    arm(set, 0, 7, &log);
    assert_int_equal(counted_call(set, kernel_sum, 1000), 1000);
    assert_int_equal(log.count, 1001 / 7);
    for (int64_t i = 0; i < 1000 / 7; i++) {
        int64_t element = 7 * i + 6;
        assert_ptr_equal(log.entries[i].overflow.address, kernel_sum_load);
        assert_ptr_equal(log.entries[i].overflow.data_address, kernel_array + element);
        assert_int_equal(log.entries[i].index, element);
        assert_int_equal(log.entries[i].counts[0], element + 1);
        assert_int_equal(log.entries[i].counts[1], 2 + 5 * element + 1);
    }
    tally_set_close(set);
}

TEST(every_event_overflows_as_often_as_it_counts)
{
    static const char *const pairs[][3] = {
        { "instructions,flops", "instructions", "flops" },
        { "taken-branches,not-taken-branches", "taken-branches", "not-taken-branches" },
        { "cycles,store-bytes", "cycles", "store-bytes" },
        { "L1-dcache-load-misses,returns", "L1-dcache-load-misses", "returns" },
    };
    static struct log log;
    for (size_t i = 0; i < 4; i++) {
        log.periods[0] = log.periods[1] = 0;
        struct tally_set *set = open_soft(pairs[i][0], NULL);
        arm(set, 0, 13, &log);
        arm(set, 1, 3, &log);
        assert_int_equal(counted_call(set, ordinary_c, 1), ordinary_c(1));
        assert_int_equal(log.periods[0], count_of(set, pairs[i][1]) / 13);
        assert_int_equal(log.periods[1], count_of(set, pairs[i][2]) / 3);
        assert_true(log.periods[0] > 0);
        tally_set_close(set);
    }
}

TEST(overflows_are_found_in_a_loop_that_is_multiplied_out)
{
    static struct log log;
    struct tally_set *set = open_soft("flops,cycles", NULL);
    arm(set, 0, 997, &log);
    arm(set, 1, 10007, &log);
    counted_call(set, kernel_branches, 100000);
    assert_int_equal(log.periods[0], 100000 / 997);
    assert_int_equal(log.periods[1], count_of(set, "cycles") / 10007);
    for (size_t i = 0; i < log.count; i++)
        if (log.entries[i].overflow.events & 1)
            assert_int_equal(log.entries[i].counts[0] % 997, 0);
    tally_set_close(set);
}

TEST(a_callback_may_stop_the_set)
{
    static struct log log = { .stop_after = 3 };
    struct tally_set *set = open_soft("flops,loads", NULL);
    arm(set, 0, 10, &log);
    assert_int_equal(counted_call(set, kernel_branches, 1000), 1000 * BRANCHES_RESULT);
    assert_int_equal(log.count, 3);
    assert_int_equal(count_of(set, "flops"), 30);
    tally_set_close(set);
}

enum {
    WANTED_TICKS = 2000
};

static volatile uint64_t ticks;

static void tick(int number)
{
    (void)number;
    ticks += kernel_branches(1) / BRANCHES_RESULT;
    if (ticks == WANTED_TICKS)
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static uint64_t work_until_ticks(uint64_t wanted)
{
    uint64_t turns = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
    while (ticks < wanted)
        turns += kernel_branches(100) / BRANCHES_RESULT;
    return turns;
}

TEST(overflows_stay_exact_under_signals)
{
    static struct log log;
    struct tally_set *set = open_soft("flops,taken-branches", NULL);
    arm(set, 0, 31, &log);
    arm(set, 1, 101, &log);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick }, NULL);
    uint64_t turns = counted_call(set, work_until_ticks, WANTED_TICKS);
    assert_int_equal(count_of(set, "flops"), turns + ticks);
    assert_int_equal(log.periods[0], (turns + ticks) / 31);
    assert_int_equal(log.periods[1], count_of(set, "taken-branches") / 101);
    tally_set_close(set);
}

TEST(a_histogram_shows_where_the_flops_are)
{
    uint32_t buckets[128] = { 0 };
    struct tally_histogram_range range = { (uint64_t)kernel_branches, buckets, 128,
                                           TALLY_HISTOGRAM_SCALE(1) };
    struct tally_histogram histogram = { sizeof histogram, &range, 1, NULL, 32 };
    struct tally_overflow_opts opts = { .size = sizeof opts,
                                        .period = 10,
                                        .histogram = &histogram };
    struct tally_set *set = open_soft("flops", NULL);
    assert_ok(tally_set_overflow(set, 0, &opts, &why));
    counted_call(set, kernel_branches, 1000);
    assert_int_equal(buckets[(uint64_t)kernel_branches_flop - range.start], 100);
    tally_set_close(set);
}

TEST(samples_hold_callers_data_and_branches)
{
    struct tally_set_opts set_opts = { .size = sizeof set_opts,
                                       .events = "L1-dcache-load-misses",
                                       .settings = "drange=kernel_array,l1d=32k,8,64",
                                       .backend = TALLY_BACKEND_SOFT };
    struct tally_sampling_opts opts = { .size = sizeof opts,
                                        .period = 2,
                                        .fields =
                                            TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_DATA_ADDRESS |
                                            TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_BRANCHES };
    struct tally_set *set;
    struct tally_samples *samples;
    assert_ok(tally_set_open_sampling(&set, &samples, &set_opts, &opts, &why));
    counted_call(set, kernel_outer, 1024);
    size_t count = 0;
    for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) == 1;
         count++) {
        assert_ptr_equal(sample->address, kernel_sum_load);
        assert_ptr_equal(sample->data_address, kernel_array + 16 * count + 8);
        assert_int_equal(sample->data_source.level, TALLY_LEVEL_DRAM);
        assert_int_equal(sample->depth, 3);
        assert_ptr_equal(sample->call_chain[1], kernel_outer_return);
        assert_ptr_equal(sample->branches[0].from, kernel_sum_branch);
        assert_ptr_equal(sample->branches[0].to, kernel_sum_load);
    }
    assert_int_equal(count, 64);
    tally_samples_close(samples);
    tally_set_close(set);
}

static volatile uint64_t sink;

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) uint64_t descend(uint64_t calls)
{
    sink = calls ? descend(calls - 1) : kernel_outer(8);
    return calls;
}

/* Checks the one sample of kernel_sum's loads, and gives its outermost frame. */
static uint64_t check_deep_chain(uint64_t calls, size_t depth, size_t truncated_at)
{
    struct tally_set_opts set_opts = { .size = sizeof set_opts,
                                       .events = "loads",
                                       .settings = "irange=kernel_sum",
                                       .backend = TALLY_BACKEND_SOFT };
    struct tally_sampling_opts opts = { .size = sizeof opts,
                                        .period = 5,
                                        .fields = TALLY_SAMPLE_CALL_CHAIN };
    struct tally_set *set;
    struct tally_samples *samples;
    const struct tally_sample *sample;
    assert_ok(tally_set_open_sampling(&set, &samples, &set_opts, &opts, &why));
    counted_call(set, descend, calls);
    assert_int_equal(tally_samples_next(samples, &sample, &why), 1);
    assert_int_equal(sample->depth, depth);
    assert_int_equal(sample->truncated_at, truncated_at);
    assert_int_equal(sample->flags & TALLY_SAMPLE_TRUNCATED,
                     truncated_at ? TALLY_SAMPLE_TRUNCATED : 0);
    assert_ptr_equal(sample->call_chain[1], kernel_outer_return);
    for (size_t i = 3; i < depth - 1; i++)
        assert_int_equal(sample->call_chain[i], sample->call_chain[3]);
    uint64_t outermost = sample->call_chain[depth - 1];
    tally_samples_close(samples);
    tally_set_close(set);
    return outermost;
}

TEST(a_deep_call_chain_keeps_both_its_ends)
{
    uint64_t outermost = check_deep_chain(0, 4, 0);
    assert_int_equal(check_deep_chain(300, 304, 0), outermost);
    assert_int_equal(check_deep_chain(1020, 1024, 0), outermost);
    assert_int_equal(check_deep_chain(1021, 1024, 512), outermost);
    assert_int_equal(check_deep_chain(20000, 1024, 512), outermost);
}

TEST(each_event_has_its_own_terms)
{
    struct tally_set_opts set_opts = { .size = sizeof set_opts,
                                       .events = "loads/period=10,call-graph=fp,max-stack=2/,flops",
                                       .settings = "irange=kernel_sum",
                                       .backend = TALLY_BACKEND_SOFT };
    struct tally_sampling_opts opts = { .size = sizeof opts, .period = 25 };
    struct tally_set *set;
    struct tally_samples *samples;
    assert_ok(tally_set_open_sampling(&set, &samples, &set_opts, &opts, &why));
    counted_call(set, kernel_outer, 100);
    size_t counts[2] = { 0 };
    for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) == 1;) {
        counts[sample->event]++;
        assert_int_equal(sample->depth, sample->event ? 0 : 2);
        assert_int_equal(sample->truncated_at, sample->depth);
    }
    assert_int_equal(counts[0], 10);
    assert_int_equal(counts[1], 4);
    tally_samples_close(samples);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(each_event_has_its_own_terms),
          cmocka_unit_test(a_deep_call_chain_keeps_both_its_ends),
          cmocka_unit_test(overflows_are_found_in_a_loop_that_is_multiplied_out),
          cmocka_unit_test(a_callback_comes_right_after_its_instruction),
          cmocka_unit_test(every_event_overflows_as_often_as_it_counts),
          cmocka_unit_test(a_callback_may_stop_the_set),
          cmocka_unit_test(overflows_stay_exact_under_signals),
          cmocka_unit_test(a_histogram_shows_where_the_flops_are),
          cmocka_unit_test(samples_hold_callers_data_and_branches))
