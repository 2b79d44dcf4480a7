/* Ranges, opcodes and the model, on kernels whose answers can be worked out. */
#include "measure.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const char *range(const char *key, const void *start, const void *end, const char *more)
{
    static char settings[256];
    snprintf(settings, sizeof settings, "%s=%p-%p%s", key, start, end, more);
    return settings;
}

TEST(code_ranges)
{
    assert_int_equal(measure("instructions", "irange=kernel_sum", kernel_outer, 100), 503);
    assert_int_equal(
        measure("instructions", "irange=kernel_sum,irange.invert=1", kernel_outer, 100), 1);
    /* Two instructions in the middle of a block, and a branch with its outcome. */
    const char *two = range("irange", kernel_sum_load, kernel_sum_add + 1, "");
    assert_int_equal(measure("instructions", two, kernel_sum, 100), 200);
    assert_int_equal(measure("not-taken-branches", two, kernel_sum, 100), 0);
    const char *branch = range("irange", kernel_sum_branch, kernel_sum_branch + 2, "");
    assert_int_equal(measure("taken-branches", branch, kernel_sum, 100), 99);
}

TEST(an_unknown_symbol_is_refused)
{
    struct tally_error why;
    struct tally_set *set = open_soft("loads", "irange=no_such_function");
    assert_refused(tally_set_start(set, &why), TALLY_E_NOT_FOUND, "function that irange names");
    tally_set_close(set);
}

TEST(data_ranges)
{
    assert_int_equal(measure("loads", "drange=kernel_array", kernel_sum, 100), 100);
    assert_int_equal(measure("stores", "drange=kernel_array", kernel_outer, 100), 0);
    const char *ten = range("drange", kernel_array + 5, kernel_array + 15, "");
    assert_int_equal(measure("loads", ten, kernel_sum, 100), 10);
    assert_int_equal(measure("load-bytes", ten, kernel_sum, 100), 80);
    ten = range("drange", kernel_array + 5, kernel_array + 15, ",drange.invert=1");
    assert_int_equal(measure("loads", ten, kernel_sum, 100), 90);
    /* The thread's own control block, through FS. */
    char *self = __builtin_thread_pointer();
    assert_int_equal(measure("loads", range("drange", self, self + 8, ""), kernel_accesses, 9), 9);
}

TEST(opcodes)
{
    assert_int_equal(measure("instructions", "opcode=add*", kernel_sse, 10), 10);
    assert_int_equal(measure("flops", "opcode= MULPS , *pd", kernel_sse, 10), 100);
    assert_int_equal(measure("instructions", "opcode=jne", kernel_branches, 10), 20);
    assert_int_equal(measure("taken-branches", "opcode=loop|jmp", kernel_branches, 10), 30);
}

TEST(filters_combine)
{
    const char *settings = "irange=kernel_sum,opcode=movsd,ret,drange=kernel_array";
    assert_int_equal(measure("loads", settings, kernel_outer, 100), 100);
    assert_int_equal(measure("loads", settings, kernel_sse, 100), 0);
}

enum {
    LINE = 64,
    PAGE = 4096,
    AREA = 4 << 20
};

/* The data range keeps the kernel's own few accesses out of the count. */
static int64_t misses(const char *event, kernel *function, struct walk *walk)
{
    const char *geometry = ",l1d=16k,4,64,l2=64k,8,64,llc=768k,12,64,dtlb=64,4";
    const char *start = walk->start;
    return measure(event, range("drange", start, start + AREA, geometry), function, (uint64_t)walk);
}

static char *new_area(void)
{
    return mmap(NULL, AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

TEST(strides_miss_as_the_sizes_say)
{
    /* With LRU, a cycle that fits misses once and one that does not misses every time. */
    static const struct {
        uint64_t bytes;
        int64_t rounds_missed[3];
    } cases[] = { { 8 << 10, { 1, 1, 1 } },
                  { 32 << 10, { 5, 1, 1 } },
                  { 256 << 10, { 5, 5, 1 } },
                  { 2 << 20, { 5, 5, 5 } } };
    static const char *const events[] = { "L1-dcache-load-misses", "PAPI_L2_DCM",
                                          "LLC-load-misses" };
    for (size_t i = 0; i < 4; i++) {
        struct walk walk = { new_area(), 16, cases[i].bytes / 16, 5 };
        for (size_t level = 0; level < 3; level++)
            assert_int_equal(misses(events[level], kernel_walk, &walk),
                             cases[i].rounds_missed[level] * (int64_t)cases[i].bytes / LINE);
    }
}

TEST(one_set_holds_as_many_lines_as_it_has_ways)
{
    struct walk walk = { new_area(), PAGE, 4, 100 };
    assert_int_equal(misses("l1d-load-misses", kernel_walk, &walk), 4);
    walk.count = 5;
    assert_int_equal(misses("l1d-load-misses", kernel_walk, &walk), 500);
}

/* Such loops are multiplied out, while one more line than there are ways misses for ever. */
TEST(a_loop_on_the_same_addresses_is_exact)
{
    struct walk walk = { new_area(), PAGE, 5, 10000 };
    assert_int_equal(misses("l1d-load-misses", kernel_walk, &walk), 50000);
    assert_int_equal(misses("L2-load-misses", kernel_walk, &walk), 5);
    assert_int_equal(misses("loads", kernel_walk, &walk), 50000);
}

TEST(the_tlb_misses_by_pages)
{
    struct walk walk = { new_area(), PAGE, 32, 5 };
    assert_int_equal(misses("dTLB-load-misses", kernel_walk, &walk), 32);
    walk.count = 128;
    assert_int_equal(misses("dTLB-load-misses", kernel_walk, &walk), 5 * 128);
}

/* A plain model of four ways, in which the most recent comes first. */
static int64_t plain_misses(char *const *cell, size_t count, size_t sets, size_t unit)
{
    uintptr_t held[64][4] = { { 0 } };
    int64_t missed = 0;
    for (; count--; cell = (char *const *)*cell) {
        uintptr_t line = (uintptr_t)cell / unit;
        uintptr_t *set = held[line % sets];
        size_t way = 0;
        while (way < 3 && set[way] != line)
            way++;
        missed += set[way] != line;
        memmove(set + 1, set, way * sizeof *set);
        *set = line;
    }
    return missed;
}

TEST(random_walks_miss_as_in_a_plain_model)
{
    enum {
        STEPS = 3000
    };
    for (uint64_t seed = 1, chance = 1; seed <= 8; chance = ++seed) {
        char *area = new_area();
        char **cell = (char **)area;
        /* Few lines in many pages, so that lines outlive their pages in the TLB. */
        for (size_t i = 0; i < STEPS; i++) {
            *cell = area;
            char **next;
            do {
                size_t page = test_random(&chance) % (64 + 32 * seed);
                size_t line = (page + test_random(&chance) % 8) % (PAGE / LINE);
                next = (char **)(area + page * PAGE + line * LINE) + test_random(&chance) % 8;
            } while (*next);
            *cell = (char *)next;
            cell = next;
        }
        struct walk walk = { .start = area, .count = STEPS };
        assert_int_equal(misses("L1-dcache-load-misses", kernel_chase, &walk),
                         plain_misses((char **)area, STEPS, 64, LINE));
        assert_int_equal(misses("dTLB-load-misses", kernel_chase, &walk),
                         plain_misses((char **)area, STEPS, 16, PAGE));
    }
}

TEST(a_pointer_chase_misses_at_every_step)
{
    enum {
        NODES = 512 /* twice L1, half of L2 */
    };
    char *area = new_area();
    size_t order[NODES];
    uint64_t seed = 1;
    for (size_t i = 0; i < NODES; i++)
        order[i] = i;
    for (size_t i = NODES - 1; i > 1; i--) {
        size_t other = 1 + test_random(&seed) % i;
        size_t moved = order[i];
        order[i] = order[other];
        order[other] = moved;
    }
    for (size_t i = 0; i < NODES; i++)
        *(char **)(area + order[i] * LINE) = area + order[(i + 1) % NODES] * LINE;
    struct walk walk = { .start = area, .count = 10 * NODES };
    assert_int_equal(misses("PAPI_L1_DCM", kernel_chase, &walk), 10 * NODES);
    assert_int_equal(misses("PAPI_L2_DCM", kernel_chase, &walk), NODES);
}

TEST(straight_code_misses_once_a_line)
{
    char *code = mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(code, 0x90, 16 * PAGE - 1);
    code[16 * PAGE - 1] = (char)0xc3;
    const char *settings = range("irange", code, code + 16 * PAGE, ",l1i=32k,8,64");
    kernel *function = (kernel *)(uintptr_t)code;
    assert_int_equal(measure("L1-icache-load-misses", settings, function, 0), 16 * PAGE / LINE);
    assert_int_equal(measure("iTLB-load-misses", settings, function, 0), 16);
}

TEST(the_predictor_learns_a_loop_and_not_a_coin)
{
    assert_in_range(measure("branch-misses", "irange=kernel_branches", kernel_branches, 100000), 1,
                    100);
    assert_in_range(measure("PAPI_BR_MSP", "irange=kernel_coin", kernel_coin, 100000), 48000,
                    54000);
}

/* A filter that lets everything through takes the replayers out of the way. */
TEST(generated_replayers_agree_with_plain_replay)
{
    static const char *const events[] = { "L1-dcache-load-misses", "L1-dcache-store-misses",
                                          "L1-icache-load-misses", "L2-data-misses",
                                          "cond-branch-misses",    "indirect-branch-misses",
                                          "dTLB-load-misses",      "iTLB-load-misses",
                                          "cache-misses" };
#define SMALL "l1d=8k,2,64,l1i=4k,1,64,l2=8k,2,64,llc=16k,4,64,dtlb=4,2,itlb=4,2"
    const char *settings[] = { SMALL, SMALL ",opcode=*" };
    ordinary_c(1);
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        int64_t counts[2];
        for (size_t k = 0; k < 2; k++)
            counts[k] = measure(events[i], settings[k], ordinary_c, 1);
        assert_true(counts[0] > 0);
        assert_int_equal(counts[0], counts[1]);
    }
}

TEST(cycles_follow_the_formula_and_are_marked)
{
    struct tally_set *set = open_soft(
        "cycles,instructions,PAPI_L1_TCM,PAPI_L2_TCM,PAPI_L3_TCM,PAPI_TLB_TL,branch-misses", NULL);
    counted_call(set, ordinary_c, 1);
    assert_int_equal(count_of(set, "cycles"),
                     count_of(set, "instructions") + 10 * count_of(set, "PAPI_L1_TCM") +
                         30 * count_of(set, "PAPI_L2_TCM") + 150 * count_of(set, "PAPI_L3_TCM") +
                         20 * count_of(set, "PAPI_TLB_TL") + 15 * count_of(set, "branch-misses"));
    struct tally_reading readings[7];
    assert_int_equal(tally_set_read(set, readings, 7, NULL), 7);
    for (size_t i = 0; i < 7; i++) {
        assert_true(readings[i].value > 0);
        assert_int_equal(readings[i].quality,
                         i == 1 ? TALLY_QUALITY_EXACT : TALLY_QUALITY_MODELLED);
    }
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(code_ranges), cmocka_unit_test(an_unknown_symbol_is_refused),
          cmocka_unit_test(data_ranges), cmocka_unit_test(opcodes),
          cmocka_unit_test(filters_combine), cmocka_unit_test(strides_miss_as_the_sizes_say),
          cmocka_unit_test(one_set_holds_as_many_lines_as_it_has_ways),
          cmocka_unit_test(a_loop_on_the_same_addresses_is_exact),
          cmocka_unit_test(the_tlb_misses_by_pages),
          cmocka_unit_test(random_walks_miss_as_in_a_plain_model),
          cmocka_unit_test(a_pointer_chase_misses_at_every_step),
          cmocka_unit_test(straight_code_misses_once_a_line),
          cmocka_unit_test(the_predictor_learns_a_loop_and_not_a_coin),
          cmocka_unit_test(generated_replayers_agree_with_plain_replay),
          cmocka_unit_test(cycles_follow_the_formula_and_are_marked))
