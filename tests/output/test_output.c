#include "support/test.h"

#include "output/data_writer.h"
#include "output/marks.h"
#include "output/safe_text.h"

#include <jansson.h>
#include <math.h>

static char printed[512];

static FILE *capture(void)
{
    return fmemopen(printed, sizeof printed, "w");
}

static void assert_printed(FILE *file, const char *expected)
{
    fclose(file);
    assert_string_equal(printed, expected);
}

TEST(numbers_read_well)
{
    assert_string_equal(number_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(number_real(3.14159).text, "3.14");
    assert_string_equal(number_real(-0.012345).text, "-0.0123");
    assert_string_equal(number_real(99.96).text, "100");
    assert_string_equal(number_si(999999).text, "1.00 M");
    const char *unit = "ns";
    assert_string_equal(number_in_unit(12500000, &unit).text, "12.5");
    assert_string_equal(unit, "ms");
}

TEST(text_cannot_steer_a_terminal_or_a_spreadsheet)
{
    FILE *file = capture();
    safe_print(file, "é\033[2J\xff");
    assert_printed(file, "é\\x1b[2J\\xff");

    struct data_writer csv = { .file = capture(), .csv = true };
    data_text(&csv, NULL, "=1+1");
    data_text(&csv, NULL, "a,\"b\"");
    data_real(&csv, NULL, NAN);
    data_real(&csv, NULL, -0.5);
    assert_printed(csv.file, "'=1+1,\"a,\"\"b\"\"\",,-0.5");
}

TEST(marks_say_what_a_number_is_and_reasons_stand_once)
{
    static const struct grid_column columns[2] = { { .right = true } };
    const struct tally_reading readings[] = {
        { .name = "a", .quality = TALLY_QUALITY_SCALED, .enabled_ns = 4, .running_ns = 1 },
        { .name = "bb", .quality = TALLY_QUALITY_NONE, .reason = "why" },
        { .name = "語", .source = TALLY_SOURCE_SOFT, .rings = TALLY_RING_USER, .reason = "why" },
    };
    struct output out = { .file = capture() };
    struct grid grid = { .columns = columns, .column_count = 2 };
    struct interner notes = { 0 };
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        grid_text(&grid, STYLE_BOLD, readings[i].name);
        grid_marks(&grid, &readings[i], &notes);
    }
    assert_int_equal(grid_print(&grid, &out, NULL), 0);
    assert_int_equal(footnotes_print(&notes, 0, &out, NULL), 0);
    assert_printed(out.file,
                   " a  scaled from 25.0%\nbb  [1]\n語  soft user-only [1]\n\n  [1]  why\n");
    interner_free(&notes);
}

TEST(any_name_comes_back_from_json_as_it_was)
{
    static const char *const pieces[] = { "\\", "x",    "ff", "5c", "\xff",
                                          "é",  "\xc3", "\"", "<",  "\n" };
    uint64_t seed = 3;
    for (int trial = 0; trial < 5000; trial++) {
        char name[32];
        size_t used = 0;
        for (int i = 0; i < 8; i++)
            used += (size_t)snprintf(name + used, sizeof name - used, "%s",
                                     pieces[test_random(&seed) % COUNT_OF(pieces)]);
        struct data_writer json = { .file = capture() };
        data_text(&json, NULL, name);
        fclose(json.file);
        assert_null(strchr(printed, '<'));
        json_t *parsed = json_loads(printed, JSON_DECODE_ANY, NULL);
        assert_non_null(parsed);
        snprintf(printed, sizeof printed, "%s", json_string_value(parsed));
        json_decref(parsed);
        safe_unescape(printed);
        assert_string_equal(printed, name);
    }
}

TEST_MAIN(cmocka_unit_test(any_name_comes_back_from_json_as_it_was),
          cmocka_unit_test(numbers_read_well),
          cmocka_unit_test(text_cannot_steer_a_terminal_or_a_spreadsheet),
          cmocka_unit_test(marks_say_what_a_number_is_and_reasons_stand_once))
