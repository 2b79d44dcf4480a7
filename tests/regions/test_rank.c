#include "support/test.h"

#include "base/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Takes "NAME=VALUE NAME=VALUE". */
static struct rank detect_in(const char *variables)
{
    static char copy[256];
    clearenv();
    snprintf(copy, sizeof copy, "%s", variables);
    for (char *rest = copy, *word; (word = strtok_r(rest, " ", &rest));)
        putenv(word);
    return rank_detect();
}

static void assert_rank(const char *variables, uint32_t number, uint32_t count)
{
    struct rank rank = detect_in(variables);
    assert_true(rank.known);
    assert_int_equal(rank.number, number);
    assert_int_equal(rank.count, count);
}

static void assert_name(const char *pattern, const char *expected)
{
    char *path;
    assert_int_equal(rank_expand(&path, pattern, NULL), 0);
    assert_string_equal(path, expected);
    free(path);
}

TEST(each_launcher_is_understood)
{
    assert_rank("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4", 3, 4);
    assert_rank("PMI_RANK=0 PMI_SIZE=2", 0, 2);
    assert_rank("PMIX_RANK=7", 7, 0);
    assert_rank("SLURM_PROCID=5 SLURM_NTASKS=64 SLURM_STEP_NUM_TASKS=8", 5, 8);
    assert_rank("SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_JOB_ID=9 SLURM_STEP_ID=0", 0, 2);
    assert_rank("SLURM_PROCID=1 SLURM_NTASKS=2 PMI_RANK=17 PMI_SIZE=32", 17, 32);
    assert_rank("PMI_RANK=9 PMI_SIZE=1", 9, 0);
}

TEST(what_is_no_rank_is_not_taken_for_one)
{
    assert_false(detect_in("").known);
    assert_false(detect_in("PMI_RANK=../x").known);
    assert_false(detect_in("PMI_RANK=-1").known);
    assert_false(detect_in("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=9").known);
}

TEST(fields_are_replaced)
{
    struct rank rank = detect_in("PMI_RANK=3 PMI_SIZE=4");
    char expected[256];
    snprintf(expected, sizeof expected, "%s-%d.json", rank.host, (int)getpid());
    assert_name("%h-%p.json", expected);
    assert_name("run%r/out.%r", "run3/out.3");
    detect_in("");
    assert_name("%r-%%r-%x-100%", "0-%r-%x-100%");
    assert_name("out.json", "out.json");
}

TEST(two_ranks_never_share_a_file)
{
    struct rank rank = detect_in("PMI_RANK=3 PMI_SIZE=4");
    assert_name("out.json", "out.3.json");
    assert_name("a.b/out", "a.b/out.3");
    assert_name(".hidden", ".hidden.3");
    assert_name("%%r.json", "%r.3.json");
    char expected[256];
    snprintf(expected, sizeof expected, "%s.3.json", rank.host);
    assert_name("%h.json", expected);
    assert_name("-", "-");
    assert_name("/dev/null", "/dev/null");
    assert_name("/dev/stdout", "/dev/stdout");
    detect_in("PMI_RANK=0 PMI_SIZE=1");
    assert_name("out.json", "out.json");
}

TEST_MAIN(cmocka_unit_test(each_launcher_is_understood),
          cmocka_unit_test(what_is_no_rank_is_not_taken_for_one),
          cmocka_unit_test(fields_are_replaced), cmocka_unit_test(two_ranks_never_share_a_file))
