/* Exact counts: against kernels of known make-up, and against single-stepping. */
#include "measure.h"

#include "base/array.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TURNS = 1000
};

struct expected {
    const char *event;
    int64_t each_turn;
    int64_t once;
};

/* Each event alone, and beside a modelled one, where its count comes from the access log. */
static void check(kernel *function, const struct expected *expected, size_t count)
{
    for (; count--; expected++) {
        int64_t wanted = expected->each_turn * TURNS + expected->once;
        int64_t found = measure(expected->event, NULL, function, TURNS);
        struct tally_set *logged = open_soft("cycles", NULL);
        assert_int_equal(tally_set_add(logged, expected->event, NULL), 0);
        counted_call(logged, kernel_empty, 0);
        int64_t overhead = count_of(logged, expected->event);
        counted_call(logged, function, TURNS);
        int64_t replayed = count_of(logged, expected->event) - overhead;
        tally_set_close(logged);
        if (found != wanted || replayed != wanted)
            fail_msg("%s: %ld, logged %ld, not %ld", expected->event, found, replayed, wanted);
    }
}

#define CHECK(function, ...)                                                                       \
    check(function, (const struct expected[]){ __VA_ARGS__ },                                      \
          COUNT_OF(((const struct expected[]){ __VA_ARGS__ })))

TEST(the_library_adds_nothing)
{
    struct tally_set *set = open_soft("instructions,calls,returns,loads,stores", NULL);
    counted_call(set, kernel_empty, 0);
    assert_int_equal(count_of(set, "instructions"), CALLER_INSTRUCTIONS + 1);
    assert_int_equal(count_of(set, "calls"), CALLER_CALLS);
    assert_int_equal(count_of(set, "stores"), CALLER_CALLS);
    assert_int_equal(count_of(set, "returns"), 1);
    assert_int_equal(count_of(set, "loads"), 1);
    tally_set_close(set);
}

TEST(branches)
{
    CHECK(kernel_branches, { "instructions", BRANCHES_TURN, BRANCHES_ONCE - 1 },
          { "branches", 14, 0 }, { "cond-branches", 6, 0 }, { "taken-branches", 11, -1 },
          { "not-taken-branches", 3, 1 }, { "cond-taken-branches", 3, -1 },
          { "uncond-branches", 8, 0 }, { "calls", 3, 0 }, { "returns", 3, 0 },
          { "indirect-branches", 3, 0 }, { "loads", 5, 1 }, { "stores", 3, 1 },
          { "PAPI_TOT_INS", BRANCHES_TURN, BRANCHES_ONCE - 1 }, { "PAPI_BR_INS", 14, 0 },
          { "PAPI_BR_CN", 6, 0 }, { "PAPI_BR_UCN", 8, 0 }, { "PAPI_BR_TKN", 3, -1 },
          { "PAPI_BR_NTK", 3, 1 }, { "Branch-Instructions:u", 14, 0 });
}

TEST(accesses)
{
    CHECK(kernel_accesses, { "instructions", 16, 1 }, { "loads", 8, 0 }, { "stores", 5, 0 },
          { "load-bytes", 156, 0 }, { "store-bytes", 122, 0 }, { "loads-and-stores", 13, 0 },
          { "PAPI_LD_INS", 8, 0 }, { "PAPI_SR_INS", 5, 0 }, { "PAPI_LST_INS", 13, 0 },
          { "scalar-moves", 7, 1 }, { "simd-128", 1, 0 }, { "other-instructions", 7, 0 });
}

TEST(system_calls)
{
    CHECK(kernel_calls_kernel, { "instructions", 13, 1 }, { "system-calls", 2, 0 },
          { "not-taken-branches", 1, 1 });
}

TEST(sse)
{
    CHECK(kernel_sse, { "flops", 16, 0 }, { "flops-sp", 9, 0 }, { "flops-dp", 7, 0 },
          { "flops-sp-scalar", 1, 0 }, { "flops-sp-vector", 8, 0 }, { "flops-dp-scalar", 1, 0 },
          { "flops-dp-vector", 6, 0 }, { "flops-hp", 0, 0 }, { "fp-instructions", 7, 0 },
          { "fp-scalar", 2, 0 }, { "fp-128", 5, 0 }, { "simd-128", 3, 0 }, { "scalar-moves", 1, 0 },
          { "PAPI_FP_OPS", 16, 0 }, { "PAPI_SP_OPS", 9, 0 }, { "PAPI_DP_OPS", 7, 0 },
          { "PAPI_FP_INS", 7, 0 }, { "PAPI_VEC_SP", 2, 0 }, { "PAPI_VEC_DP", 3, 0 },
          { "PAPI_VEC_INS", 8, 0 }, { "PAPI_FAD_INS", 4, 0 }, { "PAPI_FML_INS", 1, 0 },
          { "PAPI_FDV_INS", 1, 0 }, { "PAPI_FSQ_INS", 1, 0 });
}

TEST(x87)
{
    CHECK(kernel_x87, { "flops", 5, 0 }, { "flops-x87", 5, 0 }, { "flops-dp", 0, 0 },
          { "fp-scalar", 5, 0 }, { "fp-divide", 1, 0 }, { "loads", 1, 0 },
          { "scalar-moves", 3, 0 });
}

TEST(avx2)
{
    skip_unless("cpu:avx2");
    skip_unless("cpu:fma");
    CHECK(kernel_avx2, { "flops-sp", 16, 0 }, { "flops-dp", 12, 0 }, { "PAPI_FMA_INS", 3, 0 },
          { "fp-256", 2, 0 }, { "fp-128", 1, 0 }, { "fp-scalar", 1, 0 }, { "simd-256", 2, 1 },
          { "loads", 2, 1 }, { "stores", 0, 0 });
}

TEST(avx512)
{
    skip_unless("cpu:avx512f");
    CHECK(kernel_avx512, { "flops-sp", 16, 0 }, { "flops-dp", 16, 0 }, { "fp-512", 2, 0 },
          { "simd-512", 2, 1 }, { "loads", 2, 1 }, { "stores", 1, 0 });
}

/* A `rep` instruction traps at each turn, without moving on. */
static int64_t single_step(kernel *function, uint64_t argument)
{
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        _exit((int)function(argument));
    }
    int64_t steps = 0;
    uint64_t last = 0;
    uint64_t frame = 0;
    int status;
    for (struct user_regs_struct state;
         waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        assert_int_equal(ptrace(PTRACE_GETREGS, child, 0, &state), 0);
        if (!frame && state.rip == (uint64_t)function)
            frame = state.rsp;
        if (frame && state.rsp > frame)
            break;
        steps += frame && state.rip != last;
        last = state.rip;
        ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    }
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return steps;
}

/* Both runs start from one state of the heap; the first call fills the C library's caches. */
static void compare_with_stepping(kernel *function)
{
    struct tally_set *set = open_soft("instructions", NULL);
    uint64_t result = function(5);
    assert_int_equal(counted_call(set, function, 5), result);
    int64_t stepped = single_step(function, 5);
    assert_int_equal(counted_call(set, function, 5), result);
    assert_true(stepped > 5000);
    assert_int_equal(count_of(set, "instructions") - CALLER_INSTRUCTIONS, stepped);
    tally_set_close(set);
}

TEST(libc_matches_single_stepping)
{
    compare_with_stepping(ordinary_c);
}

TEST(cpp_matches_single_stepping)
{
    skip_if("sanitizers"); /* their allocator never takes the same way twice */
    compare_with_stepping(ordinary_cpp);
}

TEST_MAIN(cmocka_unit_test(the_library_adds_nothing), cmocka_unit_test(branches),
          cmocka_unit_test(accesses), cmocka_unit_test(system_calls), cmocka_unit_test(sse),
          cmocka_unit_test(x87), cmocka_unit_test(avx2), cmocka_unit_test(avx512),
          cmocka_unit_test(libc_matches_single_stepping),
          cmocka_unit_test(cpp_matches_single_stepping))
