/* Many threads in the library at once. */
#include "base/array.h"
#include "faults/crowd.h"

#include <tally/doctor.h>
#include <tally/list.h>
#include <tally/overflow.h>
#include <tally/plan.h>
#include <tally/sampling.h>

#define check_ok(call) ((call) >= 0 ? (void)0 : give_up(why.message, __FILE__, __LINE__))

static const struct tally_set_opts faults = { .size = sizeof faults,
                                              .events = "page-faults",
                                              .backend = TALLY_BACKEND_KERNEL };

static void count_faults(struct tally_set *set)
{
    struct tally_error why;
    int64_t counts[16];
    check_ok(tally_set_start(set, &why));
    fault_pages();
    check_ok(tally_set_stop(set, &why));
    check_ok(tally_set_read_counts(set, counts, &why));
    check(counts[0] >= PAGES);
}

static void use_own_set(void *unused)
{
    (void)unused;
    struct tally_set_opts opts = faults;
    opts.flags = TALLY_SET_KEEP_REFUSED;
    struct tally_error why;
    struct tally_set *set;
    check_ok(tally_set_open(&set, &opts, &why));
    check_ok(tally_set_add(set, "task-clock,PAPI_TOT_INS,duration_time", &why));
    check(tally_set_add(set, "no_such_event", &why) == TALLY_E_NOT_FOUND);
    count_faults(set);
    tally_set_close(set);
}

TEST(each_thread_has_sets_of_its_own)
{
    in_threads(use_own_set, NULL);
}

static void use_shared_set(void *set)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    count_faults(set);
    pthread_mutex_unlock(&turn);
}

TEST(threads_take_turns_with_one_set)
{
    struct tally_set_opts opts = faults;
    opts.scope = TALLY_SCOPE_PROCESS;
    struct tally_error why;
    struct tally_set *set;
    assert_ok(tally_set_open(&set, &opts, &why));
    in_threads(use_shared_set, set);
    tally_set_close(set);
}

static void add_periods(struct tally_set *set, const struct tally_overflow *overflow, void *periods)
{
    (void)set;
    *(atomic_ullong *)periods += overflow->periods;
}

static void overflow_in_own_set(void *flags)
{
    atomic_ullong periods = 0;
    const struct tally_overflow_opts opts = { .size = sizeof opts,
                                              .period = 8,
                                              .callback = add_periods,
                                              .context = &periods,
                                              .timer_ns = 100000,
                                              .flags = *(const uint32_t *)flags };
    struct tally_error why;
    struct tally_set *set;
    check_ok(tally_set_open(&set, &faults, &why));
    check_ok(tally_set_overflow(set, 0, &opts, &why));
    check_ok(tally_set_start(set, &why));
    while (!periods)
        fault_pages();
    check_ok(tally_set_stop(set, &why));
    int64_t count;
    check_ok(tally_set_read_counts(set, &count, &why));
    check(periods <= (uint64_t)count / opts.period);
    tally_set_close(set);
}

TEST(threads_arm_and_close_interrupts)
{
    in_threads(overflow_in_own_set, &(uint32_t){ TALLY_OVERFLOW_INTERRUPT });
}

TEST(threads_arm_and_close_timers)
{
    in_threads(overflow_in_own_set,
               &(uint32_t){ TALLY_OVERFLOW_TIMER | TALLY_OVERFLOW_WALL_CLOCK });
}

static void add_address(void *histogram)
{
    tally_histogram_add(histogram, 0, 1);
}

TEST(threads_share_a_histogram)
{
    uint32_t bucket = 0;
    const struct tally_histogram_range range = { 0, &bucket, 1, TALLY_HISTOGRAM_SCALE(4) };
    in_threads(add_address,
               &(struct tally_histogram){ sizeof(struct tally_histogram), &range, 1, NULL, 32 });
    assert_int_equal(bucket, THREADS * ROUNDS);
}

static void sample_own_thread(void *unused)
{
    (void)unused;
    const struct tally_sampling_opts opts = { .size = sizeof opts,
                                              .period = 8,
                                              .buffer_size = 32768 };
    struct tally_error why;
    struct tally_set *set;
    struct tally_samples *samples;
    const struct tally_sample *sample;
    check_ok(tally_set_open_sampling(&set, &samples, &faults, &opts, &why));
    count_faults(set);
    check(tally_samples_next(samples, &sample, &why) == 1 && sample->tid == gettid());
    tally_samples_close(samples);
    tally_set_close(set);
}

TEST(each_thread_samples_itself)
{
    in_threads(sample_own_thread, NULL);
}

static void enumerate(void *next)
{
    static const char *const pmus[] = { NULL, "skl", "itanium2", "netburst", "ibs" };
    const struct tally_list_opts opts = { .size = sizeof opts,
                                          .pmu = pmus[(*(atomic_uint *)next)++ % COUNT_OF(pmus)],
                                          .kinds = TALLY_KIND_NATIVE | TALLY_KIND_SOFTWARE,
                                          .backend = TALLY_BACKEND_KERNEL };
    struct tally_error why;
    struct tally_list *list;
    check_ok(tally_list_open(&list, &opts, &why));
    check(tally_list_count(list) > 0);
    tally_list_close(list);
}

TEST(threads_enumerate_different_processors)
{
    atomic_uint next = 0;
    in_threads(enumerate, &next);
}

static void diagnose(void *unused)
{
    (void)unused;
    struct tally_error why;
    struct tally_diagnosis *diagnosis;
    check_ok(tally_diagnosis_open(&diagnosis, &why));
    check(tally_diagnosis_count(diagnosis) > 0);
    tally_diagnosis_close(diagnosis);
}

TEST(threads_ask_the_doctor)
{
    in_threads(diagnose, NULL);
}

static void plan(void *pmu)
{
    struct tally_error why;
    const struct tally_plan *made;
    check_ok(tally_plan_make(&made, pmu, "PAPI_TOT_CYC,PAPI_TOT_INS", &why));
    check(made->pass_count == 1);
    tally_plan_free(made);
}

TEST(threads_plan_on_one_model)
{
    static const char *const models[] = { "p6", "netburst", "itanium2" };
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const struct tally_pmu_opts opts = { .size = sizeof opts, .model = models[i] };
        struct tally_error why;
        struct tally_pmu *pmu;
        assert_ok(tally_pmu_open(&pmu, &opts, &why));
        in_threads(plan, pmu);
        tally_pmu_close(pmu);
    }
}

/* New names make the tables grow while another thread reads them. */
static void mark_and_report(void *next)
{
    struct tally_error why;
    check(tally_region_begin("outer") == 0);
    for (int i = 0; i < 8; i++) {
        char name[32];
        snprintf(name, sizeof name, "inner %u", (*(atomic_uint *)next)++ % 40);
        check(tally_region_begin(name) == 0 && tally_region_end(name) == 0);
    }
    check(tally_region_end("outer") == 0);
    check_ok(tally_region_report("/dev/null", &why));
}

TEST(regions_are_reported_while_threads_come_and_go)
{
    setenv("TALLY_BACKEND", "kernel", 1);
    setenv("TALLY_EVENTS", "page-faults,task-clock", 1);
    setenv("TALLY_OUTPUT", "/dev/null", 1);
    atomic_uint next = 0;
    for (int wave = 0; wave < 2; wave++)
        in_threads(mark_and_report, &next);
}

TEST_MAIN(cmocka_unit_test(each_thread_has_sets_of_its_own),
          cmocka_unit_test(threads_take_turns_with_one_set),
          cmocka_unit_test(threads_arm_and_close_interrupts),
          cmocka_unit_test(threads_arm_and_close_timers),
          cmocka_unit_test(threads_share_a_histogram), cmocka_unit_test(each_thread_samples_itself),
          cmocka_unit_test(threads_enumerate_different_processors),
          cmocka_unit_test(threads_ask_the_doctor), cmocka_unit_test(threads_plan_on_one_model),
          cmocka_unit_test(regions_are_reported_while_threads_come_and_go))
