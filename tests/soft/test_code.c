/* Code that changes, and code that cannot be translated. */
#include "measure.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    ALL = PROT_READ | PROT_WRITE | PROT_EXEC
};

static uint8_t *new_pages(size_t count)
{
    return mmap(NULL, count * PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static kernel *as_kernel(const void *code)
{
    return (kernel *)(uintptr_t)code;
}

/* That many no-ops, then returns their number. */
static kernel *write_function(uint8_t *code, uint8_t no_ops)
{
    memset(code, 0x90, no_ops);
    memcpy(code + no_ops, (const uint8_t[]){ 0xb8, no_ops, 0, 0, 0, 0xc3 }, 6);
    return as_kernel(code);
}

TEST(generated_code_may_change_while_stopped)
{
    uint8_t *code = new_pages(1);
    for (uint8_t no_ops = 0; no_ops < 9; no_ops++) {
        mprotect(code, PAGE, PROT_READ | PROT_WRITE);
        kernel *function = write_function(code, no_ops);
        mprotect(code, PAGE, PROT_READ | PROT_EXEC);
        assert_int_equal(measure("instructions", NULL, function, 0), no_ops + 1);
    }
}

static uint64_t rewrite_often(uint64_t code)
{
    uint64_t sum = 0;
    for (uint8_t no_ops = 0; no_ops < 100; no_ops++)
        sum += write_function((uint8_t *)code, no_ops)(0);
    return sum;
}

TEST(generated_code_may_change_while_running_and_lie_across_pages)
{
    struct tally_set *set = open_soft("instructions", NULL);
    assert_int_equal(counted_call(set, rewrite_often, (uint64_t)new_pages(2) + PAGE - 50), 4950);
    assert_true(count_of(set, "instructions") > 4950);
    tally_set_close(set);
}

TEST(an_instruction_may_change_the_next_one)
{
    /* mov %dil, 1(%rip); mov $0, %eax; ret */
    static const uint8_t bytes[] = { 0x40, 0x88, 0x3d, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3 };
    kernel *function = as_kernel(memcpy(new_pages(1), bytes, sizeof bytes));
    struct tally_set *set = open_soft("instructions", NULL);
    for (uint64_t value = 1; value < 4; value++) {
        assert_int_equal(counted_call(set, function, value), value);
        assert_int_equal(count_of(set, "instructions"), CALLER_INSTRUCTIONS + 3);
    }
    tally_set_close(set);
}

TEST(the_programs_own_text_may_be_patched_while_stopped)
{
    struct tally_set *set = open_soft("instructions", NULL);
    uint64_t value = 100;
    assert_int_equal(counted_call(set, kernel_fault, (uint64_t)&value), 108);
    uint8_t *immediate = (uint8_t *)(uintptr_t)kernel_fault + 1;
    void *page = immediate - (uintptr_t)immediate % PAGE;
    assert_int_equal(mprotect(page, PAGE, ALL), 0);
    *immediate = 17;
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
    assert_int_equal(counted_call(set, kernel_fault, (uint64_t)&value), 118);
    tally_set_close(set);
}

static void *library;
static kernel *plugin_work;

static void *swap_plugin(void *path)
{
    if (library)
        dlclose(library);
    library = dlopen(path, RTLD_NOW);
    plugin_work = as_kernel(dlsym(library, "plugin_work"));
    return NULL;
}

static char plugins[2][512] = { PLUGIN(1), PLUGIN(2) };

TEST(a_library_may_be_swapped_while_stopped)
{
    for (int i = 0; i < 4; i++) {
        swap_plugin(plugins[i % 2]);
        assert_int_equal(measure("flops", NULL, plugin_work, 0), i % 2 + 1);
    }
}

static uint64_t swap_and_work(uint64_t by_another_thread)
{
    uint64_t sum = 0;
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        if (!by_another_thread)
            swap_plugin(plugins[i % 2]);
        else if (pthread_create(&thread, NULL, swap_plugin, plugins[i % 2]) == 0)
            pthread_join(thread, NULL);
        sum = 10 * sum + plugin_work(0);
    }
    return sum;
}

TEST(a_library_may_be_swapped_while_running)
{
    struct tally_set *set = open_soft("flops-dp", NULL);
    for (uint64_t by_another_thread = 0; by_another_thread < 2; by_another_thread++) {
        assert_int_equal(counted_call(set, swap_and_work, by_another_thread), 1212);
        assert_int_equal(count_of(set, "flops-dp"), 6);
    }
    tally_set_close(set);
}

TEST(a_full_cache_changes_nothing)
{
    /* More blocks than the smallest cache holds: "jmp .+2", many times over. */
    enum {
        JUMPS = 3000
    };
    uint8_t *code = new_pages(2);
    for (size_t i = 0; i < JUMPS; i++)
        code[2 * i] = 0xeb;
    write_function(code + 2 * JUMPS, 1);
    assert_int_equal(measure("instructions", "code-cache=32k", as_kernel(code), 0), JUMPS + 2);
    assert_int_equal(measure("branches", "code-cache=32k", as_kernel(code), 0), JUMPS);
}

TEST(more_kinds_of_block_than_there_are_counters)
{
    /* Blocks of L loads, S stores and N no-ops, for some ten thousand different L, S and N. */
    enum {
        MOST = 21
    };
    uint8_t *code = new_pages(256);
    uint8_t *at = code;
    int64_t loads = 0;
    for (int shape = 0; shape < MOST * MOST * MOST; shape++) {
        for (int i = 0; i < shape % MOST; i++, loads++)
            at = mempcpy(at, (const uint8_t[]){ 0x8b, 0x07 }, 2); /* mov (%rdi), %eax */
        for (int i = 0; i < shape / MOST % MOST; i++)
            at = mempcpy(at, (const uint8_t[]){ 0x89, 0x44, 0x24, 0xf8 }, 4); /* below %rsp */
        at = (uint8_t *)memset(at, 0x90, (size_t)shape / MOST / MOST) + shape / MOST / MOST;
        at = mempcpy(at, (const uint8_t[]){ 0xeb, 0 }, 2);
    }
    *at = 0xc3;
    assert_int_equal(measure("loads", NULL, as_kernel(code), (uint64_t)kernel_array), loads);
}

TEST(the_red_zone_is_left_alone)
{
    struct tally_set *set = open_soft("instructions,cycles", NULL);
    assert_int_equal(counted_call(set, kernel_red_zone, 21), 42);
    tally_set_close(set);
}

static void check_runs_on_natively(kernel *function, uint64_t argument, uint64_t result,
                                   const char *words)
{
    struct tally_set *set = open_soft("instructions", NULL);
    assert_int_equal(counted_call(set, function, argument), result);
    assert_void(set, words);
    tally_set_close(set);
}

TEST(a_far_branch_runs_natively)
{
    check_runs_on_natively(kernel_far, 5, 5, "far or 16-bit branch");
}

TEST_MAIN(cmocka_unit_test(generated_code_may_change_while_stopped),
          cmocka_unit_test(generated_code_may_change_while_running_and_lie_across_pages),
          cmocka_unit_test(an_instruction_may_change_the_next_one),
          cmocka_unit_test(the_programs_own_text_may_be_patched_while_stopped),
          cmocka_unit_test(a_library_may_be_swapped_while_stopped),
          cmocka_unit_test(a_library_may_be_swapped_while_running),
          cmocka_unit_test(a_full_cache_changes_nothing),
          cmocka_unit_test(more_kinds_of_block_than_there_are_counters),
          cmocka_unit_test(the_red_zone_is_left_alone),
          cmocka_unit_test(a_far_branch_runs_natively))
