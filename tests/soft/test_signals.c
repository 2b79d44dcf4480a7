/* Handlers see the program's own state, and are counted, wherever a signal strikes. */
#include "measure.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile uint64_t handled, strays;
static volatile greg_t seen[NGREG];
static void *volatile seen_address;

static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };
    assert_int_equal(sigaction(number, &action, NULL), 0);
}

static greg_t *registers_of(void *context)
{
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static void mend_fault(int number, siginfo_t *info, void *context)
{
    static const uint64_t value = 100;
    (void)number;
    for (int i = 0; i < NGREG; i++)
        seen[i] = registers_of(context)[i];
    seen_address = info->si_addr;
    registers_of(context)[REG_RDI] = (greg_t)&value;
}

TEST(a_fault_has_its_true_context_and_is_counted_once)
{
    install(SIGSEGV, mend_fault, 0);
    const char *const events[] = { "instructions", "instructions,cycles" };
    for (size_t i = 0; i < 2; i++) {
        struct tally_set *set = open_soft(events[i], "irange=kernel_fault");
        assert_int_equal(counted_call(set, kernel_fault, 24), 108);
        assert_ptr_equal(seen[REG_RIP], kernel_fault_at);
        assert_int_equal(seen[REG_RCX], 8);
        assert_ptr_equal(seen_address, 24);
        assert_int_equal(count_of(set, "instructions"), 6);
        tally_set_close(set);
    }
}

static sigjmp_buf way_out;

static void jump_out(int number, siginfo_t *info, void *context)
{
    (void)number;
    seen_address = info->si_addr;
    seen[REG_RIP] = registers_of(context)[REG_RIP];
    siglongjmp(way_out, 1);
}

static uint64_t crash_and_go_on(uint64_t target)
{
    if (sigsetjmp(way_out, 1) == 0)
        ((kernel *)target)(0);
    return kernel_branches(10);
}

TEST(longjmp_out_of_a_handler)
{
    install(SIGSEGV, jump_out, 0);
    assert_int_equal(measure("flops", NULL, crash_and_go_on, (uint64_t)kernel_fault), 10);
    assert_int_equal(
        measure("instructions", "irange=kernel_fault", crash_and_go_on, (uint64_t)kernel_fault), 2);
}

TEST(a_jump_to_no_code_faults_there)
{
    install(SIGSEGV, jump_out, 0);
    const uint64_t targets[] = { 0, (uint64_t)kernel_array };
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(measure("flops", NULL, crash_and_go_on, targets[i]), 10);
        assert_int_equal(seen[REG_RIP], targets[i]);
        assert_ptr_equal(seen_address, targets[i]);
    }
}

TEST(an_illegal_instruction_is_reported_at_its_address)
{
    uint8_t *code =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (const uint8_t[]){ 0x90, 0x0f, 0x0b }, 3);
    install(SIGILL, jump_out, 0);
    assert_int_equal(measure("flops", NULL, crash_and_go_on, (uint64_t)code), 10);
    assert_ptr_equal(seen_address, code + 1);
}

enum {
    WANTED_TICKS = 4000
};

static void tick(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    struct dl_find_object object;
    strays += _dl_find_object((void *)registers_of(context)[REG_RIP], &object) != 0 ||
              strstr(object.dlfo_link_map->l_name, "libtally-soft");
    strays += kernel_branches(1) != BRANCHES_RESULT;
    if (++handled == WANTED_TICKS)
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static uint64_t run_under_fire(uint64_t wanted)
{
    struct itimerval often = { { 0, 150 }, { 0, 150 } };
    uint64_t calls = 0;
    setitimer(ITIMER_REAL, &often, NULL);
    for (; handled < wanted; calls++) {
        strays += kernel_branches(100) != 100 * BRANCHES_RESULT;
        strays += kernel_call_below_stack(100) != 100;
        kernel_calls_kernel(1);
    }
    return calls;
}

static void check_under_fire(const char *events, const char *settings)
{
    handled = 0;
    install(SIGALRM, tick, 0);
    struct tally_set *set = open_soft(events, settings);
    uint64_t calls = counted_call(set, run_under_fire, WANTED_TICKS);
    uint64_t turns = 100 * calls + handled;
    assert_int_equal(strays, 0);
    assert_int_equal(count_of(set, "instructions"),
                     BRANCHES_TURN * turns + BRANCHES_ONCE * (calls + handled));
    assert_int_equal(count_of(set, "not-taken-branches"), 3 * turns + calls + handled);
    assert_int_equal(count_of(set, "loads"), 5 * turns + 2 * (calls + handled));
    tally_set_close(set);
}

TEST(timer_signals_leave_counts_exact)
{
    check_under_fire("instructions,not-taken-branches,loads", "irange=kernel_branches");
}

TEST(timer_signals_leave_logged_counts_exact)
{
    check_under_fire("instructions,not-taken-branches,loads,cycles", "irange=kernel_branches");
}

TEST(timer_signals_leave_counts_of_writable_code_exact)
{
    uint64_t start = (uint64_t)kernel_branches & ~(uint64_t)4095;
    assert_int_equal(mprotect((void *)start, (uint64_t)kernel_branches_end - start,
                              PROT_READ | PROT_WRITE | PROT_EXEC),
                     0);
    check_under_fire("instructions,not-taken-branches,loads", "irange=kernel_branches");
}

enum {
    FILLED = 1 << 20
};

static void open_page(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    handled++;
    mprotect((void *)((uint64_t)info->si_addr & ~(uint64_t)4095), 4096, PROT_READ | PROT_WRITE);
}

static uint64_t fill(uint64_t start)
{
    size_t count = FILLED;
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(count) : "a"(1) : "memory");
    return 0;
}

TEST(a_rep_instruction_counts_as_a_whole_though_signals_stop_it)
{
    install(SIGSEGV, open_page, 0);
    const char *events[] = { "stores", "L1-dcache-store-misses" };
    const int64_t expected[] = { 1, FILLED / 64 };
    for (size_t i = 0; i < 2; i++) {
        char *area = mmap(NULL, FILLED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        char settings[96];
        snprintf(settings, sizeof settings, "drange=%p-%p,l1d=32k,8,64", (void *)area,
                 (void *)(area + (i ? FILLED : 64)));
        assert_int_equal(measure(events[i], settings, fill, (uint64_t)area), expected[i]);
        assert_int_equal(handled, (i + 1) * FILLED / 4096);
    }
}

static char alternate[1 << 17];

static void nest(int number, siginfo_t *info, void *context)
{
    (void)context;
    volatile int mine = number;
    const char *frame = __builtin_frame_address(0);
    strays += frame < alternate || frame >= alternate + sizeof alternate;
    if (number == SIGUSR1)
        raise(SIGUSR2);
    kernel_branches(1);
    strays += mine != number || info->si_signo != number;
    handled++;
}

/* The two that are unblocked together are delivered before either handler has begun. */
static uint64_t raise_several(uint64_t unused)
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGHUP);
    sigaddset(&both, SIGURG);
    raise(SIGUSR1);
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGHUP);
    raise(SIGURG);
    sigprocmask(SIG_UNBLOCK, &both, NULL);
    return unused;
}

TEST(signals_nest_on_the_alternate_stack)
{
    handled = 0;
    stack_t old;
    assert_int_equal(
        sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = sizeof alternate }, &old), 0);
    const int numbers[] = { SIGUSR1, SIGUSR2, SIGHUP, SIGURG };
    for (size_t i = 0; i < 4; i++)
        install(numbers[i], nest, SA_ONSTACK);
    assert_int_equal(measure("flops", NULL, raise_several, 0), 4);
    assert_int_equal(handled, 4);
    assert_int_equal(strays, 0);
    sigaltstack(&old, NULL);
}

static uint64_t current_handler(uint64_t number)
{
    struct sigaction action;
    sigaction((int)number, NULL, &action);
    return (uint64_t)action.sa_sigaction;
}

static uint64_t install_and_raise(uint64_t number)
{
    install((int)number, tick, (int)SA_RESETHAND);
    raise((int)number);
    return current_handler(number);
}

TEST(the_program_sees_its_own_handlers)
{
    struct tally_set *set = open_soft("flops", NULL);
    counted_call(set, kernel_empty, 0);
    install(SIGUSR1, tick, 0);
    assert_int_equal(counted_call(set, current_handler, SIGUSR1), (uint64_t)tick);
    assert_int_equal(current_handler(SIGUSR1), (uint64_t)tick);
    assert_int_equal(counted_call(set, install_and_raise, SIGUSR2), (uint64_t)SIG_DFL);
    assert_int_equal(count_of(set, "flops"), 1);
    tally_set_close(set);
}

static void *install_elsewhere(void *unused)
{
    install(SIGUSR1, tick, 0);
    return unused;
}

static uint64_t let_a_thread_install(uint64_t unused)
{
    pthread_t thread;
    pthread_create(&thread, NULL, install_elsewhere, NULL);
    pthread_join(thread, NULL);
    raise(SIGUSR1);
    return unused;
}

TEST(a_handler_from_an_uncounted_thread_voids_the_count)
{
    struct tally_set *set = open_soft("flops", NULL);
    handled = 0;
    counted_call(set, let_a_thread_install, 0);
    assert_int_equal(handled, 1);
    assert_void(set, "signal handler");
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(a_fault_has_its_true_context_and_is_counted_once),
          cmocka_unit_test(longjmp_out_of_a_handler),
          cmocka_unit_test(a_jump_to_no_code_faults_there),
          cmocka_unit_test(an_illegal_instruction_is_reported_at_its_address),
          cmocka_unit_test(timer_signals_leave_counts_exact),
          cmocka_unit_test(timer_signals_leave_logged_counts_exact),
          cmocka_unit_test(timer_signals_leave_counts_of_writable_code_exact),
          cmocka_unit_test(a_rep_instruction_counts_as_a_whole_though_signals_stop_it),
          cmocka_unit_test(signals_nest_on_the_alternate_stack),
          cmocka_unit_test(the_program_sees_its_own_handlers),
          cmocka_unit_test(a_handler_from_an_uncounted_thread_voids_the_count))
