/* The soft PMU behind the event-set calls. */
#include "measure.h"

#include "translator/interface.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct tally_error why;

TEST(reads_resets_and_resumes)
{
    struct tally_set *set = open_soft("flops", NULL);
    int64_t count;
    assert_ok(tally_set_start(set, &why));
    kernel_branches(10);
    assert_int_equal(tally_set_read_counts(set, &count, &why), TALLY_QUALITY_EXACT);
    assert_int_equal(count, 10);
    assert_ok(tally_set_reset(set, &why));
    kernel_branches(20);
    assert_ok(tally_set_stop(set, &why));
    kernel_branches(40);
    assert_ok(tally_set_resume(set, &why));
    kernel_branches(80);
    assert_ok(tally_set_stop(set, &why));
    assert_int_equal(count_of(set, "flops"), 100);
    tally_set_close(set);
}

TEST(sets_overlap_in_any_order)
{
    struct tally_set *plain = open_soft("flops", NULL);
    struct tally_set *modelled = open_soft("flops,cycles", NULL);
    assert_ok(tally_set_start(plain, &why));
    kernel_branches(1);
    assert_ok(tally_set_start(modelled, &why));
    kernel_branches(10);
    assert_ok(tally_set_stop(plain, &why));
    kernel_branches(100);
    assert_ok(tally_set_stop(modelled, &why));
    assert_int_equal(count_of(plain, "flops"), 11);
    assert_int_equal(count_of(modelled, "flops"), 110);
    tally_set_close(plain);
    tally_set_close(modelled);
}

TEST(two_filters_at_once_are_refused)
{
    struct tally_set *first = open_soft("flops", NULL);
    struct tally_set *second = open_soft("flops", "irange=kernel_sum");
    assert_ok(tally_set_start(first, &why));
    assert_refused(tally_set_start(second, &why), TALLY_E_CONFLICT, "another filter");
    kernel_branches(3);
    assert_ok(tally_set_stop(first, &why));
    assert_int_equal(count_of(first, "flops"), 3);
    tally_set_close(first);
    tally_set_close(second);
}

static uint64_t touch_pages(uint64_t pages)
{
    for (uint64_t i = 0; i < 50; i++)
        ((volatile char *)pages)[i * 4096] = 1;
    return kernel_branches(7);
}

TEST(kernel_events_share_the_set_and_say_so)
{
    struct tally_set *set = open_soft("flops,page-faults", NULL);
    void *pages = mmap(NULL, 50 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, 50 * 4096, MADV_NOHUGEPAGE);
    counted_call(set, touch_pages, (uint64_t)pages);
    struct tally_reading readings[2];
    assert_ok(tally_set_read(set, readings, 2, &why));
    assert_int_equal(readings[0].raw, 7);
    assert_int_equal(readings[0].source, TALLY_SOURCE_SOFT);
    assert_int_equal(readings[0].quality, TALLY_QUALITY_EXACT);
    assert_int_equal(readings[0].rings, TALLY_RING_USER);
    assert_true(readings[1].raw >= 50 && readings[1].translated);
    tally_set_close(set);
}

static void *work_uncounted(void *unused)
{
    kernel_branches(1000);
    return unused;
}

static uint64_t start_others(uint64_t unused)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_uncounted, NULL);
    pthread_join(thread, NULL);
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit((int)measure("flops", NULL, kernel_branches, 9));
    waitpid(child, &status, 0);
    kernel_branches(5);
    // NOLINTNEXTLINE(cert-env33-c): it is what is being tested
    return unused + 10 * (uint64_t)WEXITSTATUS(status) + (uint64_t)WEXITSTATUS(system("exit 3"));
}

TEST(threads_and_children_run_uncounted)
{
    struct tally_set *set = open_soft("flops", NULL);
    assert_int_equal(counted_call(set, start_others, 0), 93);
    assert_int_equal(count_of(set, "flops"), 5);
    tally_set_close(set);
}

static void *count_and_end(void *set)
{
    *(struct tally_set **)set = open_soft("flops", NULL);
    assert_ok(tally_set_start(*(struct tally_set **)set, &why));
    kernel_branches(12);
    return NULL;
}

TEST(a_count_outlives_its_thread)
{
    struct tally_set *set;
    pthread_t thread;
    pthread_create(&thread, NULL, count_and_end, &set);
    pthread_join(thread, NULL);
    assert_ok(tally_set_stop(set, &why));
    assert_int_equal(count_of(set, "flops"), 12);
    assert_refused(tally_set_start(set, &why), TALLY_E_STATE, "the thread it counts");
    tally_set_close(set);
}

static _Atomic int stage;

static void *count_and_spin(void *result)
{
    struct tally_set **set = result;
    *set = open_soft("flops,cycles", NULL);
    /* The first round translates, and each translation empties the log. */
    for (volatile int round = 0; round < 2; round++) {
        tally_set_start(*set, NULL);
        kernel_sum(100);
        for (stage = 1; stage == 1;)
            __asm__ volatile(".rept 30; pause; .endr");
        tally_set_stop(*set, NULL);
    }
    return NULL;
}

TEST(another_thread_reads_what_is_still_in_the_log)
{
    struct tally_set *set;
    pthread_t thread;
    pthread_create(&thread, NULL, count_and_spin, &set);
    for (int round = 0; round < 2; round++) {
        while (stage != 1)
            continue;
        int64_t flops = count_of(set, "flops");
        stage = 0;
        assert_int_equal(flops, 100);
    }
    pthread_join(thread, NULL);
    tally_set_close(set);
}

TEST(a_model_starts_empty_on_a_thread_that_is_translated_already)
{
    struct tally_set *outer = open_soft("instructions", NULL);
    assert_ok(tally_set_start(outer, &why));
    struct walk walk = { kernel_array, 64, 100, 1 };
    for (int round = 0; round < 2; round++)
        assert_true(measure("L1-dcache-load-misses", NULL, kernel_walk, (uint64_t)&walk) >= 100);
    tally_set_close(outer);
}

static void check_refusal(struct tally_set_opts opts, int code, const char *words)
{
    struct tally_set *set;
    opts.size = sizeof opts;
    opts.events = opts.events ? opts.events : "calls";
    opts.backend = opts.backend ? opts.backend : TALLY_BACKEND_SOFT;
    assert_refused(tally_set_open(&set, &opts, &why), code, words);
}

#define REFUSED(code, words, ...) check_refusal((struct tally_set_opts){ __VA_ARGS__ }, code, words)

TEST(refusals_say_why)
{
    REFUSED(TALLY_E_UNSUPPORTED, "user mode only", .events = "calls:k");
    REFUSED(TALLY_E_UNSUPPORTED, "already runs", .scope = TALLY_SCOPE_PROCESS, .pid = getppid());
    REFUSED(TALLY_E_UNSUPPORTED, "not a CPU", .scope = TALLY_SCOPE_SYSTEM);
    REFUSED(TALLY_E_UNSUPPORTED, "--backend soft", .events = "L2-data-misses",
            .backend = TALLY_BACKEND_AUTO);
    REFUSED(TALLY_E_UNSUPPORTED, "data range", .settings = "drange=kernel_array");
    REFUSED(TALLY_E_INVALID, "START-END", .settings = "irange=0x20-0x10");
    REFUSED(TALLY_E_INVALID, "START-END", .settings = "irange=");
    REFUSED(TALLY_E_INVALID, "no instruction matches", .settings = "opcode=add,addl");
    REFUSED(TALLY_E_INVALID, "BYTES,WAYS,LINE", .settings = "l1d=1000,8,64");
    REFUSED(TALLY_E_INVALID, "BYTES,WAYS,LINE", .settings = "l1d=32k,0,64");
    REFUSED(TALLY_E_INVALID, "BYTES,WAYS,LINE", .settings = "l1d=32k,8,64,1");
    REFUSED(TALLY_E_INVALID, "no range to invert", .settings = "irange.invert=1");
    REFUSED(TALLY_E_INVALID, "no setting 'l9'", .settings = "l9=1");
}

/* The first call that prepares the translator decides how it sets GS. */
TEST(a_kernel_without_fsgsbase_will_do)
{
    void *library = dlopen(TALLY_BUILD_DIR "/libtally-soft.so", RTLD_NOW);
    const struct soft_translator *translator = dlsym(library, "tally_soft_translator");
    assert_int_equal(translator->prepare(0, NULL, 0, NULL, 0), SOFT_OK);
    assert_int_equal(measure("flops", NULL, kernel_branches, 100), 100);
}

static uint64_t filter_and_work(uint64_t turns)
{
    struct sock_filter refuse_code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 6, refuse_code }, 0, 0);
    kernel_branches(turns);
    return syscall(SYS_mmap, 0, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) < 0 &&
           errno == EDOM;
}

static void *count_under_filter(void *set)
{
    *(struct tally_set **)set = open_soft("flops", NULL);
    return (void *)counted_call(*(struct tally_set **)set, filter_and_work, 20);
}

TEST(a_thread_may_install_a_seccomp_filter)
{
    struct tally_set *set;
    pthread_t thread;
    void *was_refused;
    pthread_create(&thread, NULL, count_under_filter, &set);
    pthread_join(thread, &was_refused);
    assert_true(was_refused);
    assert_int_equal(count_of(set, "flops"), 20);
    tally_set_close(set);
}

TEST(writable_code_may_be_forbidden)
{
    enum {
        SET_MDWE = 65,
        REFUSE_EXEC_GAIN = 1
    };
    skip_unless("mdwe");
    pid_t child = fork();
    if (child == 0) {
        struct tally_set_opts opts = { .size = sizeof opts,
                                       .events = "calls",
                                       .settings = "code-cache=1m" };
        struct tally_set *set;
        prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0);
        bool refused = tally_set_open(&set, &opts, &why) < 0 || tally_set_start(set, &why) < 0;
        _exit(!refused || !strstr(why.message, "writable and executable"));
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

TEST_MAIN(cmocka_unit_test(reads_resets_and_resumes), cmocka_unit_test(sets_overlap_in_any_order),
          cmocka_unit_test(two_filters_at_once_are_refused),
          cmocka_unit_test(kernel_events_share_the_set_and_say_so),
          cmocka_unit_test(threads_and_children_run_uncounted),
          cmocka_unit_test(a_count_outlives_its_thread),
          cmocka_unit_test(another_thread_reads_what_is_still_in_the_log),
          cmocka_unit_test(a_model_starts_empty_on_a_thread_that_is_translated_already),
          cmocka_unit_test(refusals_say_why), cmocka_unit_test(a_kernel_without_fsgsbase_will_do),
          cmocka_unit_test(a_thread_may_install_a_seccomp_filter),
          cmocka_unit_test(writable_code_may_be_forbidden))
