#include "support/test.h"

#include "base/cpus.h"
#include "base/opts.h"
#include "base/suggest.h"
#include "base/text.h"

static struct tally_error why;

TEST(cpu_lists_parse_or_explain)
{
    struct cpus cpus;
    assert_ok(cpus_parse(&cpus, "0-2, 64,8191\n", &why));
    assert_int_equal(cpus_count(&cpus), 5);
    assert_int_equal(cpus_next(&cpus, 2), 64);
    assert_int_equal(cpus_next(&cpus, 64), 8191);
    assert_int_equal(cpus_next(&cpus, 8191), -1);
    const char *const malformed[] = { "", "3-1", "1,", "a", "-1", "1 2", "1-" };
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_refused(cpus_parse(&cpus, malformed[i], &why), TALLY_E_INVALID, "0-3,8");
    assert_refused(cpus_parse(&cpus, "0-99999999999999999999", &why), TALLY_E_LIMIT, "8191");
}

TEST(numbers_are_whole_strings)
{
    uint64_t value;
    assert_true(text_to_u64("0XfF", &value) && value == 255);
    assert_true(text_to_u64("010", &value) && value == 10);
    const char *const malformed[] = { "", "0x", "-1", " 1", "1k", "18446744073709551616" };
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_false(text_to_u64(malformed[i], &value));
}

TEST(options_of_other_releases_meet_ours)
{
    struct {
        size_t size, known;
    } ours;
    size_t older[] = { sizeof(size_t), 7 };
    assert_ok(opts_import(&ours, sizeof ours, older, &why));
    assert_int_equal(ours.known, 0);

    size_t newer[] = { sizeof newer[0] * 3, 7, 0 };
    assert_ok(opts_import(&ours, sizeof ours, newer, &why));
    assert_int_equal(ours.known, 7);
    newer[2] = 1;
    assert_refused(opts_import(&ours, sizeof ours, newer, &why), TALLY_E_UNSUPPORTED, "newer");
    newer[0] = 0;
    assert_refused(opts_import(&ours, sizeof ours, newer, &why), TALLY_E_INVALID, ".size");
}

TEST(nearest_names_come_first)
{
    struct suggestions nearest = { .typed = "cylces" };
    suggest_offer(&nearest, "instructions");
    suggest_offer(&nearest, "cycle");
    suggest_offer(&nearest, "cycles");
    suggest_offer(&nearest, "CYCLES");
    error_set(&why, TALLY_E_NOT_FOUND, "unknown");
    assert_true(suggest_append(&nearest, &why));
    assert_string_equal(why.message, "unknown; did you mean cycles or cycle?");
}

TEST_MAIN(cmocka_unit_test(cpu_lists_parse_or_explain), cmocka_unit_test(numbers_are_whole_strings),
          cmocka_unit_test(options_of_other_releases_meet_ours),
          cmocka_unit_test(nearest_names_come_first))
