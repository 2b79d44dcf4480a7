/* Living with the program's own signals, forks and execs. */
#include "record/calls.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

static volatile sig_atomic_t own_signals;

static void own_handler(int signal)
{
    (void)signal;
    own_signals++;
}

static void (*handler_of(int signal))(int)
{
    struct sigaction action;
    sigaction(signal, NULL, &action);
    return action.sa_handler;
}

static int status_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(other_senders_reach_the_earlier_handler)
{
    signal(SIGURG, own_handler);
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    assert_ptr_equal(handler_of(SIGURG), own_handler);
    struct calls calls = { 0 };
    arm(set, 0, every(1, &calls));

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[0], F_SETOWN, getpid());
    fcntl(ends[0], F_SETSIG, SIGURG);
    fcntl(ends[0], F_SETFL, O_ASYNC);
    COUNTED(set, {
        write_watched(0, 10);
        raise(SIGURG);
        assert_int_equal(write(ends[1], "x", 1), 1);
    });
    assert_true(calls.count == 10 && own_signals == 2);
    tally_set_close(set);
    assert_ptr_equal(handler_of(SIGURG), own_handler);
}

TEST(the_handler_stays_until_its_last_user_goes)
{
    struct tally_set *sets[2];
    struct calls calls[2] = { 0 };
    for (size_t i = 0; i < 2; i++) {
        sets[i] = OPEN_SET(.events = breakpoints(1));
        struct tally_overflow_opts opts = every(2 + i, &calls[i]);
        opts.signal = SIGRTMIN + 2;
        arm(sets[i], 0, opts);
    }
    COUNTED(sets[0], COUNTED(sets[1], write_watched(0, 60)));
    tally_set_close(sets[0]);
    COUNTED(sets[1], write_watched(0, 60));
    assert_true(calls[0].count == 30 && calls[1].with_context == 40);
    tally_set_close(sets[1]);
    assert_ptr_equal(handler_of(SIGRTMIN + 2), SIG_DFL);
}

TEST(a_signal_that_outlives_its_set_does_no_harm)
{
    struct tally_set *set = OPEN_SET(.events = breakpoints(1));
    struct calls calls = { 0 };
    struct tally_overflow_opts opts = every(1, &calls);
    opts.signal = SIGUSR2;
    arm(set, 0, opts);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    COUNTED(set, write_watched(0, 3));
    tally_set_close(set);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    assert_int_equal(calls.count, 3);
}

TEST(a_fatal_signal_from_elsewhere_stays_fatal)
{
    pid_t child = fork();
    if (child == 0) {
        struct calls calls = { 0 };
        struct tally_overflow_opts opts = every(1000, &calls);
        opts.signal = SIGUSR2;
        arm(OPEN_SET(.events = "page-faults:u"), 0, opts);
        raise(SIGUSR2);
        _exit(0);
    }
    int status = status_of(child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR2);
}

TEST(a_child_gets_no_calls_and_leaves_the_parent_its_own)
{
    for (enum tally_scope scope = TALLY_SCOPE_THREAD; scope <= TALLY_SCOPE_PROCESS; scope++) {
        struct tally_set *set = OPEN_SET(.events = breakpoints(1), .scope = scope);
        struct calls calls = { 0 };
        arm(set, 0, every(1, &calls));
        COUNTED(set, {
            pid_t child = fork();
            if (child == 0) {
                write_watched(0, 10);
                tally_set_close(set);
                _exit(calls.count != 0);
            }
            assert_int_equal(status_of(child), 0);
            write_watched(0, 5);
        });
        assert_int_equal(calls.periods[0], 5);
        tally_set_close(set);
    }
}

TEST(a_program_survives_its_exec)
{
    for (enum tally_scope scope = TALLY_SCOPE_THREAD; scope <= TALLY_SCOPE_PROCESS; scope++) {
        pid_t child = fork();
        if (child == 0) {
            struct tally_set *set = OPEN_SET(.events = "page-faults", .scope = scope);
            struct calls calls = { 0 };
            arm(set, 0, every(1, &calls));
            tally_set_start(set, NULL);
            execlp("true", "true", (char *)NULL);
            _exit(1);
        }
        assert_int_equal(status_of(child), 0);
    }
}

TEST_MAIN(cmocka_unit_test(other_senders_reach_the_earlier_handler),
          cmocka_unit_test(the_handler_stays_until_its_last_user_goes),
          cmocka_unit_test(a_signal_that_outlives_its_set_does_no_harm),
          cmocka_unit_test(a_fatal_signal_from_elsewhere_stays_fatal),
          cmocka_unit_test(a_child_gets_no_calls_and_leaves_the_parent_its_own),
          cmocka_unit_test(a_program_survives_its_exec))
