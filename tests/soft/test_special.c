/* A thread that uses GS, or restartable sequences. */
#include "measure.h"
#include "special.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t gs_base(uint64_t unused)
{
    syscall(SYS_arch_prctl, ARCH_GET_GS, &unused);
    return unused;
}

static uint64_t set_gs_base(uint64_t base)
{
    return (uint64_t)syscall(SYS_arch_prctl, ARCH_SET_GS, base);
}

TEST(gs_operands_are_the_programs)
{
    for (int is_logged = 0; is_logged < 2; is_logged++) {
        uint64_t words[] = { 1, 2, 3, 4, 0 };
        set_gs_base((uint64_t)words);
        struct tally_set *set =
            open_soft(is_logged ? "instructions,cycles" : "instructions", "irange=gs_forms");
        assert_int_equal(counted_call(set, gs_forms, 0), GS_FORMS_RESULT);
        assert_int_equal(count_of(set, "instructions"), GS_FORMS_INSTRUCTIONS);
        tally_set_close(set);
        assert_int_equal(words[3], 14);
        assert_int_equal(gs_base(0), words);
    }
}

TEST(a_gs_base_that_is_set_while_counting_stays)
{
    static uint64_t word;
    struct tally_set *set = open_soft("instructions", NULL);
    assert_int_equal(counted_call(set, set_gs_base, (uint64_t)&word), 0);
    assert_int_equal(counted_call(set, gs_base, 0), &word);
    assert_int_equal(counted_call(set, set_gs_base, UINT64_MAX), -1);
    assert_true(count_of(set, "instructions") > 0);
    assert_int_equal(gs_base(0), &word);
    tally_set_close(set);
}

TEST(the_gs_base_instructions_are_followed)
{
    skip_unless("cpu:fsgsbase");
    skip_unless("linux:5.9");
    set_gs_base(0x1000);
    struct tally_set *set = open_soft("instructions", "irange=gs_swap_base");
    assert_int_equal(counted_call(set, gs_swap_base, 0x2000), 0x1000);
    assert_int_equal(count_of(set, "instructions"), 3);
    assert_int_equal(gs_base(0), 0x2000);
    tally_set_close(set);
}

static uint64_t counters[1024];

static uint64_t increment(uint64_t unused)
{
    return unused + (uint64_t)rseq_increment(rseq_area(), counters);
}

TEST(a_restartable_sequence_that_commits_is_counted_exactly)
{
    struct tally_set *set = open_soft("instructions", "irange=rseq_increment");
    for (int commits = 0; commits < 200;) {
        if (!counted_call(set, increment, 0))
            continue;
        assert_int_equal(count_of(set, "instructions"), INCREMENT_INSTRUCTIONS);
        commits++;
    }
    tally_set_close(set);
}

static const char *interrupted_at;

static void note_address(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    interrupted_at = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static uint64_t fault_in_section(uint64_t place)
{
    return (uint64_t)rseq_fault(rseq_area(), (int *)place);
}

TEST(a_signal_aborts_a_restartable_sequence)
{
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = note_address, .sa_flags = SA_SIGINFO },
              NULL);
    for (int is_logged = 0; is_logged < 2; is_logged++) {
        struct tally_set *set =
            open_soft(is_logged ? "instructions,cycles" : "instructions", "irange=rseq_fault");
        uint64_t result = 0;
        for (interrupted_at = NULL; !interrupted_at;)
            result = counted_call(set, fault_in_section, 0);
        assert_ptr_equal(interrupted_at, rseq_fault_abort);
        assert_int_equal(result, 107);
        assert_int_equal(count_of(set, "instructions"), 5);
        tally_set_close(set);
    }
}

TEST_MAIN(cmocka_unit_test(gs_operands_are_the_programs),
          cmocka_unit_test(a_gs_base_that_is_set_while_counting_stays),
          cmocka_unit_test(the_gs_base_instructions_are_followed),
          cmocka_unit_test(a_restartable_sequence_that_commits_is_counted_exactly),
          cmocka_unit_test(a_signal_aborts_a_restartable_sequence))
