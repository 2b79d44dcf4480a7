/* Sampling on processors and kernels that only a script can give us. */
#include "sample/perf_fields.h"
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include <errno.h>
#include <tally/sampling.h>
#include <unistd.h>

static struct tally_error why;
static struct tally_set *set;
static struct tally_samples *samples;

#define OPEN(names, ...)                                                                           \
    tally_set_open_sampling(                                                                       \
        &set, &samples, KERNEL_OPTS(.events = (names), .scope = TALLY_SCOPE_SYSTEM),               \
        &(struct tally_sampling_opts){ .size = sizeof(struct tally_sampling_opts), __VA_ARGS__ },  \
        &why)

static void close_both(void)
{
    tally_set_close(set);
    tally_samples_close(samples);
    assert_int_equal(script_open_count(), 0);
}

static const struct perf_event_attr *attr_of(size_t event)
{
    return tally_samples_event(samples, event)->attr;
}

/* The first four open events are the trackers, which own the buffers of CPUs 0 to 3. */
static void put(size_t cpu, uint32_t type, const uint64_t *words, size_t count)
{
    struct perf_event_mmap_page *page = script_open_event(cpu)->page;
    struct perf_event_header header = { type, PERF_RECORD_MISC_USER, (uint16_t)(8 + 8 * count) };
    char *place = (char *)page + getpagesize() + page->data_head;
    memcpy(place, &header, sizeof header);
    memcpy(place + sizeof header, words, 8 * count);
    page->data_head += header.size;
}

static void put_sample(size_t cpu, uint64_t id, uint64_t time)
{
    put(cpu, PERF_RECORD_SAMPLE, (uint64_t[]){ id, 0x1000, 0, time, cpu }, 5);
}

TEST(buffers_merge_into_time_order)
{
    script_x86();
    assert_ok(OPEN("cycles", .period = 1000));
    uint64_t seed = 9, written = 0, read = 0;
    for (int round = 0; round < 50; round++) {
        size_t cpu = 0;
        for (uint64_t left = test_random(&seed) % 100; left; left--) {
            cpu = test_random(&seed) % 3 ? cpu : test_random(&seed) % 4;
            put_sample(cpu, 0, ++written);
        }
        for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) > 0;)
            assert_int_equal(sample->time, ++read);
        assert_int_equal(read, written);
    }
    close_both();
}

TEST(throttling_is_counted)
{
    script_x86();
    assert_ok(OPEN("cycles", .period = 1000));
    put(2, PERF_RECORD_THROTTLE, (uint64_t[7]){ 5, [4] = 5 }, 7);
    put(2, PERF_RECORD_UNTHROTTLE, (uint64_t[7]){ 6, [4] = 6 }, 7);
    const struct tally_sample *sample;
    assert_int_equal(tally_samples_next(samples, &sample, &why), 0);
    assert_int_equal(tally_samples_totals(samples)->throttled, 1);
    close_both();
}

TEST(each_type_of_core_samples_the_same_event)
{
    script_hybrid();
    assert_ok(OPEN("cycles,instructions", .period = 1000));
    assert_int_equal(tally_samples_event_count(samples), 2);
    assert_int_equal(script_open_count(), 12);
    for (size_t i = 4; i < 12; i++) {
        const struct scripted_event *event = script_open_event(i);
        assert_int_equal(event->attr.config >> 32, event->cpu < 2 ? 4 : 10);
        put_sample((size_t)event->cpu, SCRIPT_FIRST_ID + (uint64_t)(event - script.events), i);
        const struct tally_sample *sample;
        assert_int_equal(tally_samples_next(samples, &sample, &why), 1);
        assert_int_equal(sample->event, (uint32_t)event->attr.config);
    }
    close_both();
}

static int precise_to_two(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid;
    (void)cpu;
    return attr->precise_ip > 2                       ? EOPNOTSUPP
           : attr->precise_ip && !attr->sample_period ? EINVAL
                                                      : 0;
}

TEST(precision_is_as_asked_or_the_most_there_is)
{
    script_x86();
    script.refuse = precise_to_two;
    assert_ok(
        OPEN("cycles:P,instructions:up,cpu/event=0xcd,period=77/pp,{branches:u}:p", .period = 9));
    assert_true(attr_of(0)->precise_ip == 2 && attr_of(0)->sample_period == 9);
    assert_true(attr_of(1)->precise_ip == 1 && attr_of(1)->exclude_kernel);
    assert_true(attr_of(2)->precise_ip == 2 && attr_of(2)->sample_period == 77);
    assert_true(attr_of(3)->precise_ip == 1 && attr_of(3)->exclude_kernel);
    close_both();
    assert_refused(OPEN("cycles:ppp", .period = 9), TALLY_E_UNSUPPORTED, "write :P");
}

TEST(fields_become_the_kernels)
{
    script_x86();
    script_file("2500", "/proc/sys/kernel/perf_event_max_sample_rate");
    assert_ok(OPEN("cycles:u", .fields = TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE |
                                         TALLY_SAMPLE_BRANCHES | TALLY_SAMPLE_CALL_CHAIN));
    assert_int_equal(attr_of(0)->sample_type,
                     PERF_COMMON_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT |
                         PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CALLCHAIN);
    assert_true(attr_of(0)->freq && attr_of(0)->sample_freq == 2500);
    assert_true(attr_of(0)->exclude_callchain_kernel && !attr_of(0)->exclude_callchain_user);
    close_both();
}

static int as_linux_5_4(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid;
    (void)cpu;
    return attr->build_id || attr->inherit_thread || attr->read_format >= 16 ? EINVAL : 0;
}

TEST(an_old_kernel_is_asked_for_less)
{
    script_x86();
    script.refuse = as_linux_5_4;
    assert_ok(OPEN("cycles", .period = 1000));
    assert_true(script_open_event(0)->attr.mmap2 && !script_open_event(0)->attr.build_id);
    close_both();
}

TEST(a_hybrid_s_sampled_events_are_counted_exactly)
{
    script_hybrid();
    assert_ok(tally_set_open_sampling(
        &set, &samples, KERNEL_OPTS(.events = "instructions,cpu_core/event=2/,cpu_core/event=3/"),
        &(struct tally_sampling_opts){ .size = sizeof(struct tally_sampling_opts) }, &why));
    start_set(set);
    script_run(4);
    script.cpu = 2;
    script_run(6);
    assert_int_equal(exact_at(set, 0), 20000);
    assert_int_equal(exact_at(set, 1), 12000);
    assert_int_equal(exact_at(set, 2), 16000);
    close_both();
}

TEST(groups_and_limits_are_explained)
{
    script_x86();
    assert_refused(OPEN("{r1,r2,r3,r4,r5}", .period = 9), TALLY_E_CONFLICT, "split it");
    script.descriptors = 6;
    assert_refused(OPEN("cycles", .period = 9), TALLY_E_LIMIT, "about 8 file descriptors");
    assert_int_equal(script_open_count(), 0);
}

TEST_MAIN(cmocka_unit_test(buffers_merge_into_time_order), cmocka_unit_test(throttling_is_counted),
          cmocka_unit_test(each_type_of_core_samples_the_same_event),
          cmocka_unit_test(precision_is_as_asked_or_the_most_there_is),
          cmocka_unit_test(fields_become_the_kernels),
          cmocka_unit_test(an_old_kernel_is_asked_for_less),
          cmocka_unit_test(a_hybrid_s_sampled_events_are_counted_exactly),
          cmocka_unit_test(groups_and_limits_are_explained))
