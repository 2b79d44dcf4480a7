/* A set's calls. */
#include "count/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

TEST(start_stop_resume_and_reset)
{
    skip_unless("breakpoints");
    struct tally_error why;
    struct tally_set *set = OPEN_SET(.events = writes_to(0).text);
    assert_not_counted(set, 0, "not been started");
    assert_refused(tally_set_stop(set, &why), TALLY_E_STATE, "not running");
    write_times(0, 1);
    start_set(set);
    assert_refused(tally_set_start(set, &why), TALLY_E_STATE, "is running");
    write_times(0, 20);
    assert_int_equal(exact_at(set, 0), 20);
    stop_set(set);
    write_times(0, 300);
    assert_int_equal(exact_at(set, 0), 20);
    assert_ok(tally_set_resume(set, &why));
    write_times(0, 4);
    assert_int_equal(exact_at(set, 0), 24);
    assert_ok(tally_set_reset(set, &why));
    write_times(0, 5);
    stop_set(set);
    assert_int_equal(exact_at(set, 0), 5);
    start_set(set);
    assert_int_equal(exact_at(set, 0), 0);
    tally_set_close(set);
}

/* Against a model that is one integer for each of two sets. */
TEST(random_calls_on_two_sets_keep_their_counts)
{
    skip_unless("breakpoints");
    struct {
        struct tally_set *set;
        bool running;
        int64_t count;
    } models[2];
    for (size_t i = 0; i < 2; i++) {
        models[i].set = START_SET(.events = writes_to(0).text);
        models[i].running = true;
        models[i].count = 0;
    }
    struct tally_error why;
    uint64_t seed = 7;
    for (int step = 0; step < 600; step++) {
        uint64_t writes = test_random(&seed) % 4;
        write_times(0, writes);
        for (size_t i = 0; i < 2; i++)
            models[i].count += models[i].running ? (int64_t)writes : 0;
        size_t chosen = test_random(&seed) % 2;
        struct tally_set *set = models[chosen].set;
        int64_t counts[2] = { 100, 0 };
        uint64_t call = test_random(&seed) % 4;
        if (call == 0) {
            assert_ok((models[chosen].running ? tally_set_stop : tally_set_resume)(set, &why));
            models[chosen].running = !models[chosen].running;
        } else if (call == 1) {
            assert_ok(tally_set_accumulate(set, counts, &why));
            assert_int_equal(counts[0], 100 + models[chosen].count);
            models[chosen].count = 0;
        } else if (call == 2 && !models[chosen].running) {
            assert_ok(tally_set_add(set, "page-faults", &why));
            assert_ok(tally_set_remove(set, "PAGE-FAULTS", &why));
        }
        assert_int_equal(tally_set_read_counts(set, counts, &why), TALLY_QUALITY_EXACT);
        assert_int_equal(counts[0], models[chosen].count);
    }
    tally_set_close(models[0].set);
    tally_set_close(models[1].set);
}

TEST(a_refused_add_leaves_the_set_as_it_was)
{
    skip_unless("breakpoints");
    struct tally_error why;
    struct tally_set *set = START_SET(.events = writes_to(0).text);
    write_times(0, 9);
    assert_refused(tally_set_add(set, "page-faults", &why), TALLY_E_STATE, "stop it first");
    stop_set(set);
    assert_refused(tally_set_add(set, "page-faults,pgae-faults", &why), TALLY_E_NOT_FOUND,
                   "did you mean page-faults");
    /* Arm has up to 16 registers, and x86 four. */
    static volatile uint64_t others[17];
    char events[1024] = "page-faults";
    for (size_t i = 0; i < 17; i++)
        snprintf(events + strlen(events), 40, ",mem:%p/8:w:u", (void *)&others[i]);
    assert_refused(tally_set_add(set, events, &why), TALLY_E_CONFLICT, "breakpoint registers");
    assert_int_equal(tally_set_event_count(set), 1);
    assert_int_equal(exact_at(set, 0), 9);
    assert_refused(tally_set_remove(set, "cycles", &why), TALLY_E_NOT_FOUND, "holds no cycles");
    tally_set_close(set);
}

TEST(a_group_of_metrics_is_removed_with_its_terms)
{
    skip_unless("breakpoints");
    struct tally_error why;
    struct tally_set *set = START_SET(.events = writes_to(0).text, .flags = TALLY_SET_KEEP_REFUSED);
    write_times(0, 9);
    stop_set(set);
    assert_ok(tally_set_add_metrics(set, "flops,branch-share", &why));
    assert_refused(tally_set_remove(set, "duration_time", &why), TALLY_E_STATE, "for a metric");
    assert_ok(tally_set_remove(set, "flops", &why));
    assert_int_equal(tally_set_metric_count(set), 1);
    assert_int_equal(tally_set_find(set, "duration_time"), TALLY_E_NOT_FOUND);
    assert_ok(tally_set_remove(set, "branch-share", &why));
    assert_int_equal(tally_set_event_count(set), 1);
    assert_int_equal(exact_at(set, 0), 9);
    tally_set_close(set);
}

TEST(intervals_lose_nothing)
{
    skip_unless("breakpoints");
    struct tally_set *set = START_SET(.events = writes_to(0).text);
    for (uint64_t writes = 0; writes < 5; writes++) {
        struct tally_reading reading;
        write_times(0, writes);
        assert_int_equal(tally_set_read_interval(set, &reading, 1, NULL), 1);
        assert_int_equal(reading.raw, writes);
    }
    assert_int_equal(tally_set_read(set, NULL, 0, NULL), TALLY_E_INVALID);
    tally_set_close(set);
}

TEST(a_forked_child_leaves_the_parent_s_counters_alone)
{
    skip_unless("breakpoints");
    struct tally_set *set = START_SET(.events = writes_to(0).text);
    pid_t child = fork();
    if (child == 0) {
        int64_t count;
        write_times(0, 50);
        bool refused = tally_set_stop(set, NULL) == TALLY_E_STATE &&
                       tally_set_read_counts(set, &count, NULL) == TALLY_E_STATE;
        tally_set_close(set);
        _exit(refused ? 0 : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    write_times(0, 3);
    assert_int_equal(exact_at(set, 0), 3);
    tally_set_close(set);
}

static int count_descriptors(bool inheritable_only)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += inheritable_only ? fcntl(fd, F_GETFD) == 0 : fcntl(fd, F_GETFD) >= 0;
    return count;
}

TEST(descriptors_close_on_exec_and_with_the_set)
{
    skip_unless("software-events");
    int all = count_descriptors(false);
    int inheritable = count_descriptors(true);
    struct tally_set *set = START_SET(.events = "page-faults,task-clock");
    assert_int_equal(count_descriptors(false), all + 2);
    assert_int_equal(count_descriptors(true), inheritable);
    tally_set_close(set);
    assert_int_equal(count_descriptors(false), all);
}

static void *count_own_writes(void *argument)
{
    uint64_t *writes = argument;
    struct tally_set *set;
    int64_t count = -1;
    if (tally_set_open(&set, KERNEL_OPTS(.events = writes_to(0).text), NULL) == 0 &&
        tally_set_start(set, NULL) == 0) {
        write_times(0, *writes);
        tally_set_read_counts(set, &count, NULL);
    }
    tally_set_close(set);
    *writes = (uint64_t)count;
    return NULL;
}

TEST(threads_have_sets_of_their_own)
{
    skip_unless("breakpoints");
    pthread_t threads[6];
    uint64_t writes[6];
    for (size_t i = 0; i < 6; i++) {
        writes[i] = 100 + i;
        assert_int_equal(pthread_create(&threads[i], NULL, count_own_writes, &writes[i]), 0);
    }
    for (size_t i = 0; i < 6; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(writes[i], 100 + i);
    }
}

TEST(option_structs_of_other_ages_are_understood)
{
    skip_unless("software-events");
    struct {
        struct tally_set_opts known;
        uint64_t later;
    } opts = { .known = { .size = sizeof opts, .events = "page-faults" } };
    tally_set_close(open_set(&opts.known));
    opts.later = 1;
    struct tally_set *set;
    assert_true(tally_set_open(&set, &opts.known, NULL) < 0);
    opts.known.size = offsetof(struct tally_set_opts, metrics);
    opts.known.metrics = "never looked at";
    tally_set_close(open_set(&opts.known));
}

TEST(an_unprivileged_user_drops_to_user_mode_and_is_told)
{
    skip_unless("perf_event_paranoid=2");
    skip_unless("software-events");
    if (geteuid() == 0)
        assert_int_equal(seteuid(NOBODY), 0);
    struct tally_set *set = START_SET(.events = "page-faults,context-switches,page-faults:k",
                                      .flags = TALLY_SET_KEEP_REFUSED);
    assert_int_equal(reading_at(set, 0).rings, TALLY_RING_USER);
    assert_contains(reading_at(set, 0).reason, "user mode only");
    assert_not_counted(set, 1, "perf_event_paranoid=1");
    assert_not_counted(set, 2, "perf_event_paranoid=1");
    tally_set_close(set);
    assert_set_refused(TALLY_E_UNSUPPORTED, "would always read 0", .events = "context-switches:u");
    assert_int_equal(seteuid(getuid()), 0);
}

TEST_MAIN(cmocka_unit_test(start_stop_resume_and_reset),
          cmocka_unit_test(random_calls_on_two_sets_keep_their_counts),
          cmocka_unit_test(a_refused_add_leaves_the_set_as_it_was),
          cmocka_unit_test(a_group_of_metrics_is_removed_with_its_terms),
          cmocka_unit_test(intervals_lose_nothing),
          cmocka_unit_test(a_forked_child_leaves_the_parent_s_counters_alone),
          cmocka_unit_test(descriptors_close_on_exec_and_with_the_set),
          cmocka_unit_test(threads_have_sets_of_their_own),
          cmocka_unit_test(option_structs_of_other_ages_are_understood),
          cmocka_unit_test(an_unprivileged_user_drops_to_user_mode_and_is_told))
