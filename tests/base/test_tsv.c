#include "support/test.h"

#include "base/tsv.h"

TEST(cells_are_found_by_title)
{
    static const struct embedded_file files[] = {
        { "data/a.tsv", "# credit\nname\tcode\ton\r\nx\t0x10\t4,5\n\ny\t010\t-", 0 }, { 0 }
    };
    struct arena arena = { 0 };
    struct tally_error why;
    struct tsv table;
    assert_ok(tsv_load(&table, files, "/a.tsv", &arena, &why));
    assert_int_equal(table.row_count, 2);
    assert_string_equal(tsv_text(&table, 1, "name"), "y");
    assert_string_equal(tsv_text(&table, 1, "on"), "");
    assert_string_equal(tsv_text(&table, 1, "absent"), "");
    assert_int_equal(tsv_number(&table, 0, "code"), 16);
    assert_int_equal(tsv_number(&table, 1, "code"), 10);
    assert_int_equal(tsv_bits(&table, 0, "on"), 0x30);
    assert_refused(tsv_load(&table, files, "b.tsv", &arena, &why), TALLY_E_NOT_FOUND, "b.tsv");
    arena_free(&arena);
}

TEST(a_short_row_names_its_line)
{
    struct arena arena = { 0 };
    struct tally_error why;
    struct tsv table;
    assert_refused(tsv_parse(&table, "t", "a\tb\n1\t2\n3\n", &arena, &why), TALLY_E_INVALID,
                   "t:3: 1 cells");
    arena_free(&arena);
}

TEST_MAIN(cmocka_unit_test(cells_are_found_by_title), cmocka_unit_test(a_short_row_names_its_line))
