/* The same few errnos, and their different causes. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include <errno.h>
#include <tally/doctor.h>
#include <tally/list.h>

static void assert_finding(const char *topic, enum tally_health health, const char *words)
{
    struct tally_error why;
    struct tally_diagnosis *diagnosis;
    assert_ok(tally_diagnosis_open(&diagnosis, &why));
    const struct tally_finding *finding;
    size_t at = 0;
    while ((finding = tally_diagnosis_get(diagnosis, at++)) && strcmp(finding->topic, topic) != 0)
        continue;
    if (!finding)
        fail_msg("the doctor says nothing of %s", topic);
    assert_int_equal(finding->health, health);
    assert_contains(health == TALLY_HEALTH_OK ? finding->detail : finding->fix, words);
    tally_diagnosis_close(diagnosis);
}

TEST(a_missing_pmu_is_named_whatever_the_errno)
{
    script_without_pmu();
    assert_set_refused(TALLY_E_UNSUPPORTED, "found no PMU", .events = "cycles");
    script_privileges(2, false);
    script_file("flags\t: fpu hypervisor", "/proc/cpuinfo");
    assert_set_refused(TALLY_E_UNSUPPORTED, "virtual machine has no PMU", .events = "cycles:k");
    assert_set_refused(TALLY_E_UNSUPPORTED, "virtual machine has no PMU", .events = "cpu/event=1/");
    assert_finding("counters", TALLY_HEALTH_MISSING, "virtual PMU");
}

TEST(seccomp_is_told_from_the_sysctl_and_from_a_missing_call)
{
    script_x86();
    script_privileges(4, false);
    assert_set_refused(TALLY_E_PERMISSION, "perf_event_paranoid is 4", .events = "cycles");
    assert_finding("privileges", TALLY_HEALTH_MISSING, "perf_event_paranoid=2");

    script.blocked_with = ENOSYS;
    assert_set_refused(TALLY_E_UNSUPPORTED, "CONFIG_PERF_EVENTS", .events = "cycles");
    script_file("CapEff:\t0\nSeccomp:\t2", "/proc/self/status");
    static const int answers[] = { EPERM, EACCES, ENOSYS };
    for (size_t i = 0; i < 3; i++) {
        script.blocked_with = answers[i];
        assert_set_refused(TALLY_E_PERMISSION, "seccomp filter", .events = "cycles");
    }
    assert_finding("privileges", TALLY_HEALTH_MISSING, "--cap-add PERFMON");
}

TEST(a_filter_that_lets_the_call_through_is_not_blamed)
{
    script_x86();
    script_privileges(3, false);
    script_file("CapEff:\t0\nSeccomp:\t2", "/proc/self/status");
    assert_set_refused(TALLY_E_PERMISSION, "perf_event_paranoid=2", .events = "cycles");
}

TEST(root_in_a_user_namespace_is_not_root)
{
    script_x86();
    script.privileged = false;
    script_file("0 1000 1", "/proc/self/uid_map");
    assert_set_refused(TALLY_E_PERMISSION, "user namespace", .events = "cycles:k");
}

TEST(the_smallest_fix_is_given)
{
    script_x86();
    script_privileges(2, false);
    assert_set_refused(TALLY_E_PERMISSION, "paranoid=1", .events = "cycles:k");
    assert_set_refused(TALLY_E_PERMISSION, "paranoid=1", .events = "cycles",
                       .rings = TALLY_RING_BOTH);
    assert_set_refused(TALLY_E_PERMISSION, "paranoid=0", .events = "cycles",
                       .scope = TALLY_SCOPE_SYSTEM);
    assert_finding("privileges", TALLY_HEALTH_LIMITED, "paranoid=1");
    script_privileges(1, false);
    assert_finding("privileges", TALLY_HEALTH_LIMITED, "paranoid=0");
}

static int refuse_precise_and_stalls(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    if (attr->precise_ip)
        return EOPNOTSUPP;
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND
               ? ENOENT
               : 0;
}

TEST(the_part_that_the_kernel_dislikes_is_found)
{
    script_x86();
    script.refuse = refuse_precise_and_stalls;
    tally_set_close(OPEN_SET(.events = "cycles:pp")); /* only sampling is precise */
    assert_set_refused(TALLY_E_UNSUPPORTED, "has no such event",
                       .events = "stalled-cycles-backend");
}

TEST(available_means_that_it_opened)
{
    script_x86();
    script.refuse = refuse_precise_and_stalls;
    struct tally_error why;
    struct tally_list *list;
    struct tally_list_opts opts = { .size = sizeof opts,
                                    .search = "stalled-cycles-*",
                                    .kinds = TALLY_KIND_GENERIC };
    assert_ok(tally_list_open(&list, &opts, &why));
    assert_int_equal(tally_list_count(list), 2);
    assert_int_equal(tally_list_get(list, 0)->availability, TALLY_AVAILABLE);
    assert_int_equal(tally_list_get(list, 0)->source, TALLY_SOURCE_HARDWARE);
    assert_int_equal(tally_list_get(list, 1)->availability, TALLY_UNAVAILABLE);
    assert_contains(tally_list_get(list, 1)->reason, "no such event");
    tally_list_close(list);
}

TEST(the_doctor_counts_the_counters_that_are_free)
{
    script_x86()->counters = 6;
    assert_finding("counters", TALLY_HEALTH_OK, "6 general counters");
    assert_finding("fast reads", TALLY_HEALTH_LIMITED, "cpu/rdpmc");
    script_watchdog(true);
    script.user_reads = true;
    assert_finding("counters", TALLY_HEALTH_OK, "5 general counters");
    assert_finding("watchdog", TALLY_HEALTH_LIMITED, "nmi_watchdog=0");
    assert_finding("fast reads", TALLY_HEALTH_OK, "without a system call");
    assert_int_equal(script_open_count(), 0);
}

static int refuse_inherit_thread(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->inherit_thread ? EINVAL : 0;
}

TEST(an_old_kernel_s_process_scope_says_what_it_includes)
{
    script_x86();
    script.refuse = refuse_inherit_thread;
    struct tally_set *set = START_SET(.events = "cycles", .scope = TALLY_SCOPE_PROCESS);
    assert_contains(reading_at(set, 0).reason, "includes new child processes");
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(a_missing_pmu_is_named_whatever_the_errno),
          cmocka_unit_test(seccomp_is_told_from_the_sysctl_and_from_a_missing_call),
          cmocka_unit_test(a_filter_that_lets_the_call_through_is_not_blamed),
          cmocka_unit_test(root_in_a_user_namespace_is_not_root),
          cmocka_unit_test(the_smallest_fix_is_given),
          cmocka_unit_test(the_part_that_the_kernel_dislikes_is_found),
          cmocka_unit_test(available_means_that_it_opened),
          cmocka_unit_test(the_doctor_counts_the_counters_that_are_free),
          cmocka_unit_test(an_old_kernel_s_process_scope_says_what_it_includes))
