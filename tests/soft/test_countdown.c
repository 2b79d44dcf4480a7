/* Samples that come from countdowns, and not from the access log. */
#include "measure.h"

#include <tally/sampling.h>

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/*
 * `late_load` is counted at its `add`, ahead of the load. `carry_loop` turns `argument` times, with
 * a carry that lives through its call, its return and its `dec`, and returns how often that was
 * set.
 */
__asm__(".text\n"
        ".type late_load, @function\n"
        "late_load:\n"
        "    nop; add $1, %eax\n"
        "    mov (%rdi), %rax; nop; ret\n"
        ".size late_load, . - late_load\n"
        ".type carry_loop, @function\n"
        "carry_loop:\n"
        "    xor %eax, %eax\n"
        "carry_turn:\n"
        "    stc; call carry_leaf\n"
        "    mov (%rsp), %rdx; dec %rdi; jz 1f\n"
        "    adc $0, %rax; jmp carry_turn\n"
        "1:  adc $0, %rax; ret\n"
        "carry_leaf:\n"
        "    mov (%rsp), %rdx; ret\n"
        "carry_end:\n"
        ".size carry_loop, . - carry_loop\n");
kernel late_load, carry_loop;
extern const char carry_leaf[], carry_end[];

enum {
    MOST_SAMPLES = 50000,
    MOST_EVENTS = 5,
};

struct sampled {
    struct tally_set *set;
    struct tally_samples *samples;
};

/* What is compared of one event's samples. */
struct profile {
    size_t count;
    struct {
        uint64_t address;
        uint64_t chain; /* a hash */
        size_t depth;
        uint64_t time;
    } samples[MOST_SAMPLES];
};

static struct tally_error why;
static struct profile profiles[MOST_EVENTS];

static struct sampled open_sampled(const char *events, const char *settings, uint64_t period,
                                   uint64_t fields)
{
    struct tally_set_opts set_opts = { .size = sizeof set_opts,
                                       .events = events,
                                       .settings = settings,
                                       .backend = TALLY_BACKEND_SOFT };
    struct tally_sampling_opts opts = { .size = sizeof opts, .period = period, .fields = fields };
    struct sampled sampled;
    assert_ok(tally_set_open_sampling(&sampled.set, &sampled.samples, &set_opts, &opts, &why));
    return sampled;
}

static void close_sampled(struct sampled sampled)
{
    tally_samples_close(sampled.samples);
    tally_set_close(sampled.set);
}

static void read_profiles(struct sampled sampled)
{
    for (size_t i = 0; i < MOST_EVENTS; i++)
        profiles[i].count = 0;
    for (const struct tally_sample *sample;
         tally_samples_next(sampled.samples, &sample, &why) == 1;) {
        struct profile *profile = &profiles[sample->event];
        size_t at = profile->count++;
        assert_true(at < MOST_SAMPLES);
        profile->samples[at].address = sample->address;
        profile->samples[at].depth = sample->depth;
        profile->samples[at].time = sample->time;
        profile->samples[at].chain = 0;
        for (size_t i = 0; i < sample->depth; i++)
            profile->samples[at].chain = 31 * profile->samples[at].chain + sample->call_chain[i];
    }
}

static void take_profiles(const char *events, const char *settings, uint64_t period,
                          uint64_t fields, kernel *function, uint64_t argument)
{
    struct sampled sampled = open_sampled(events, settings, period, fields);
    counted_call(sampled.set, function, argument);
    read_profiles(sampled);
    close_sampled(sampled);
}

static void assert_same_profiles(const struct profile *expected)
{
    assert_true(expected->count > 0);
    for (size_t event = 0; event < MOST_EVENTS; event++) {
        const struct profile *got = &profiles[event];
        assert_int_equal(got->count, expected[event].count);
        for (size_t i = 0; i < got->count; i++) {
            assert_int_equal(got->samples[i].address, expected[event].samples[i].address);
            assert_int_equal(got->samples[i].chain, expected[event].samples[i].chain);
        }
    }
}

static struct profile from_log[MOST_EVENTS];

/* Data addresses are among the things that only the log has. */
static void profile_by_log(const char *events, const char *settings, uint64_t period,
                           uint64_t fields, kernel *function, uint64_t argument)
{
    take_profiles(events, settings, period, fields | TALLY_SAMPLE_DATA_ADDRESS, function, argument);
    memcpy(from_log, profiles, sizeof profiles);
}

static void assert_as_by_log(const char *events, const char *settings, uint64_t period,
                             uint64_t fields, kernel *function, uint64_t argument)
{
    profile_by_log(events, settings, period, fields, function, argument);
    take_profiles(events, settings, period, fields, function, argument);
    assert_same_profiles(from_log);
}

static jmp_buf way_out;
static ucontext_t contexts[2];
static volatile uint64_t sink;

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) uint64_t descend(uint64_t calls, bool jumps_out)
{
    if (!calls && jumps_out)
        longjmp(way_out, 1);
    sink = calls ? descend(calls - 1, jumps_out) : kernel_outer(20);
    return calls;
}

static void coroutine(void)
{
    for (;;) {
        descend(3, false);
        swapcontext(&contexts[1], &contexts[0]);
    }
}

static uint64_t leave_calls_oddly(uint64_t turns)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    makecontext(&contexts[1], coroutine, 0);
    for (volatile uint64_t turn = 0; turn < turns; turn++) {
        if (!setjmp(way_out))
            descend(turn % 7, true);
        descend(turn % 5, false);
        swapcontext(&contexts[0], &contexts[1]);
    }
    return 0;
}

static uint64_t go_deep(uint64_t calls)
{
    return descend(calls, false) + descend(calls, false);
}

TEST(hot_code_has_the_samples_that_the_log_gives)
{
    static const char *const events[] = {
        "instructions", "flops", "instructions,branches,loads,calls",
        "instructions,branches,loads,calls,returns", /* too many for countdowns */
    };
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        assert_as_by_log(events[i], NULL, 1, TALLY_SAMPLE_CALL_CHAIN, kernel_branches, 100);
        assert_as_by_log(events[i], NULL, 101, TALLY_SAMPLE_CALL_CHAIN, kernel_branches, 20000);
        assert_as_by_log(events[i], "irange=kernel_branches", 97, 0, kernel_branches, 20000);
    }
}

TEST(call_chains_survive_jumps_coroutines_and_depth)
{
    skip_if("sanitizers"); /* they take over longjmp and swapcontext, with work that varies */
    assert_as_by_log("instructions", NULL, 13, TALLY_SAMPLE_CALL_CHAIN, leave_calls_oddly, 100);
    assert_as_by_log("instructions", NULL, 499, TALLY_SAMPLE_CALL_CHAIN, go_deep, 5000);
}

static void jump_out(int number)
{
    (void)number;
    longjmp(way_out, 1);
}

static uint64_t crash_repeatedly(uint64_t turns)
{
    for (volatile uint64_t turn = 0; turn < turns; turn++)
        if (!setjmp(way_out))
            late_load(0);
    return 0;
}

TEST(an_instruction_that_faults_has_no_sample)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = jump_out, .sa_flags = SA_NODEFER }, NULL);
    for (uint64_t period = 1; period < 8; period++) {
        take_profiles("instructions,loads", "irange=late_load", period, 0, crash_repeatedly, 50);
        assert_int_equal(profiles[0].count, 100 / period);
        assert_int_equal(profiles[1].count, 0);
        for (size_t i = 0; i < profiles[0].count; i++)
            assert_int_equal(profiles[0].samples[i].address,
                             (uint64_t)late_load + ((i + 1) * period - 1) % 2);
    }
}

enum {
    WANTED_TICKS = 3000
};

static volatile uint64_t ticks;

static void tick(int number)
{
    (void)number;
    if (++ticks == WANTED_TICKS)
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static uint64_t keep_the_carry(uint64_t turns)
{
    sink = carry_loop(turns);
    return 0;
}

TEST(signals_change_no_sample)
{
    enum {
        TURNS = 20000
    };
    static const char events[] = "instructions/period=23/,loads/period=11/,branches/period=17/";
    static const char settings[] = "irange=carry_loop";
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick, .sa_flags = SA_RESTART }, NULL);
    profile_by_log(events, settings, 1, TALLY_SAMPLE_CALL_CHAIN, keep_the_carry, TURNS);
    while (ticks < WANTED_TICKS) {
        struct sampled sampled = open_sampled(events, settings, 1, TALLY_SAMPLE_CALL_CHAIN);
        setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
        counted_call(sampled.set, keep_the_carry, TURNS);
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
        read_profiles(sampled);
        close_sampled(sampled);
        assert_int_equal(sink, TURNS);
        assert_same_profiles(from_log);
    }
}

enum {
    NOTED_TICKS = 3000
};

static uint64_t interrupted[NOTED_TICKS];

static void note_tick(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    interrupted[ticks++] = (uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    sink = late_load((uint64_t)&sink);
}

/* With a repeating timer and a slow handler, all ticks could come before the loop is reached. */
static uint64_t work_until_all_ticks(uint64_t turns)
{
    for (uint64_t noted = 0; noted < NOTED_TICKS; noted++) {
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 200 }, NULL);
        while (ticks == noted)
            carry_loop(turns);
    }
    return 0;
}

TEST(a_handler_has_the_callers_of_the_code_that_it_interrupted)
{
    ticks = 0;
    sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = note_tick, .sa_flags = SA_SIGINFO },
              NULL);
    take_profiles("returns", "irange=late_load", 1, TALLY_SAMPLE_CALL_CHAIN, work_until_all_ticks,
                  10000);
    assert_int_equal(profiles[0].count, NOTED_TICKS);
    size_t checked = 0;
    for (size_t i = 0; i < NOTED_TICKS; i++) {
        if (interrupted[i] < (uint64_t)carry_loop || interrupted[i] >= (uint64_t)carry_end)
            continue;
        /* The sample itself, the handler's call, and the two that led to carry_loop. */
        assert_int_equal(profiles[0].samples[i].depth,
                         4 + (interrupted[i] >= (uint64_t)carry_leaf));
        checked++;
    }
    assert_true(checked > 0);
}

static struct tally_set *inner_set;

static uint64_t sample_within(uint64_t turns)
{
    kernel_outer(turns);
    counted_call(inner_set, kernel_outer, turns);
    return kernel_outer(turns);
}

TEST(a_period_runs_on_while_other_sets_come_and_go)
{
    /* The first inner set has a countdown of its own, and the second needs the log. */
    static const uint64_t fields[] = { 0, TALLY_SAMPLE_DATA_ADDRESS };
    for (size_t i = 0; i < 2; i++) {
        struct sampled inner = open_sampled("flops", "irange=kernel_sum", 30, fields[i]);
        inner_set = inner.set;
        take_profiles("instructions", "irange=kernel_sum", 7, TALLY_SAMPLE_CALL_CHAIN,
                      sample_within, 100);
        assert_int_equal(profiles[0].count, 3 * 503 / 7);
        for (size_t at = 0; at < profiles[0].count; at++) {
            size_t instruction = (7 * at + 6) % 503;
            assert_int_equal(profiles[0].samples[at].address == (uint64_t)kernel_sum_load,
                             instruction % 5 == 2 && instruction < 502);
        }
        assert_int_equal(profiles[0].samples[0].depth, 4);
        assert_int_equal(profiles[0].samples[100].depth, 5);
        read_profiles(inner);
        assert_int_equal(profiles[0].count, 100 / 30);
        close_sampled(inner);
    }
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t pause_start;
static uint64_t pause_end;

static uint64_t work_pause_work(uint64_t turns)
{
    kernel_outer(turns);
    pause_start = now();
    while ((pause_end = now()) < pause_start + 20000000) {
    }
    return kernel_outer(turns);
}

TEST(a_sample_has_the_time_at_which_it_was_taken)
{
    take_profiles("loads", "irange=kernel_sum", 77, 0, work_pause_work, 1000);
    assert_int_equal(profiles[0].count, 26);
    assert_true(profiles[0].samples[0].time < pause_start);
    assert_true(profiles[0].samples[12].time < pause_end);
    assert_true(profiles[0].samples[13].time > pause_end);
}

static uint64_t forbid_ticks_midway(uint64_t turns)
{
    kernel_outer(turns);
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    kernel_outer(turns);
    return (uint64_t)prctl(PR_SET_TSC, PR_TSC_ENABLE);
}

TEST(a_program_may_forbid_the_time_stamp_counter)
{
    take_profiles("loads", "irange=kernel_sum", 77, 0, forbid_ticks_midway, 1000);
    assert_int_equal(profiles[0].count, 26);
}

static atomic_int stage;

static void *stop_set(void *set)
{
    while (stage != 1)
        usleep(100);
    tally_set_stop(set, NULL);
    stage = 2;
    return NULL;
}

static uint64_t work_and_spin(uint64_t turns)
{
    kernel_outer(turns);
    for (stage = 1; stage != 2;) {
    }
    return kernel_outer(turns);
}

TEST(another_thread_that_stops_the_set_gets_all_its_samples)
{
    struct sampled sampled = open_sampled("loads", "irange=kernel_sum", 77, 0);
    pthread_t stopper;
    assert_int_equal(pthread_create(&stopper, NULL, stop_set, sampled.set), 0);
    counted_call(sampled.set, work_and_spin, 1000);
    pthread_join(stopper, NULL);
    read_profiles(sampled);
    assert_int_equal(profiles[0].count, 13);
    close_sampled(sampled);
}

TEST_MAIN(cmocka_unit_test(hot_code_has_the_samples_that_the_log_gives),
          cmocka_unit_test(call_chains_survive_jumps_coroutines_and_depth),
          cmocka_unit_test(an_instruction_that_faults_has_no_sample),
          cmocka_unit_test(signals_change_no_sample),
          cmocka_unit_test(a_handler_has_the_callers_of_the_code_that_it_interrupted),
          cmocka_unit_test(a_period_runs_on_while_other_sets_come_and_go),
          cmocka_unit_test(a_sample_has_the_time_at_which_it_was_taken),
          cmocka_unit_test(a_program_may_forbid_the_time_stamp_counter),
          cmocka_unit_test(another_thread_that_stops_the_set_gets_all_its_samples))
