#include "support/test.h"

#include "base/error.h"
#include "base/settings.h"

#include <stdio.h>
#include <string.h>

enum {
    SEEN_SIZE = 200
};

static struct tally_error why;

static int note(void *context, const char *key, const char *value, struct tally_error *error)
{
    char *seen = context;
    size_t length = strlen(seen);
    snprintf(seen + length, SEEN_SIZE - length, "[%s|%s]", key, value);
    return strcmp(key, "bad") == 0 ? fail(error, TALLY_E_NOT_FOUND, "no such key") : 0;
}

TEST(settings_are_read_as_users_write_them)
{
    static const char *const cases[][2] = {
        { NULL, "" },
        { " , ", "" },
        { "a=1,b=2", "[a|1][b|2]" },
        { "a=1 b=2\r\n", "[a|1][b|2]" },
        { ", a = 1 ,, b\t=\t2,", "[a|1][b|2]" },
        { "a=S<x, y>::operator=(S),b=T operator=", "[a|S<x, y>::operator=(S)][b|T operator=]" },
        { "a=,b=", "[a|][b|]" },
        { "l1d=32k,8,64,irange=f(int, int)", "[l1d|32k,8,64][irange|f(int, int)]" },
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char seen[SEEN_SIZE] = "";
        assert_ok(settings_parse(cases[i][0], note, seen, &why));
        assert_string_equal(seen, cases[i][1]);
    }
}

TEST(the_first_fault_ends_the_settings)
{
    char seen[SEEN_SIZE] = "";
    assert_refused(settings_parse("a,b=1", note, seen, &why), TALLY_E_INVALID, "NAME=VALUE");
    assert_refused(settings_parse("=1", note, seen, &why), TALLY_E_INVALID, "NAME=VALUE");
    assert_refused(settings_parse("bad=1,b=2", note, seen, &why), TALLY_E_NOT_FOUND, "no such");
    assert_string_equal(seen, "[bad|1]");
}

TEST(filters_are_found_by_their_whole_key)
{
    assert_null(settings_first_filter(NULL));
    assert_null(settings_first_filter("irange.invert=1,mode=opcode,"));
    assert_string_equal(settings_first_filter("l1d=32k,8,64, DRANGE = a,opcode=b"), "drange");
}

TEST_MAIN(cmocka_unit_test(settings_are_read_as_users_write_them),
          cmocka_unit_test(the_first_fault_ends_the_settings),
          cmocka_unit_test(filters_are_found_by_their_whole_key))
