/* cmocka, and what all C tests share. */
#ifndef TALLY_TESTS_SUPPORT_TEST_H
#define TALLY_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* The library's own headers have a fail() too. Tests use fail_msg. */
#undef fail
#undef fail_msg
#define fail_msg(...)                                                                              \
    do {                                                                                           \
        print_error(__VA_ARGS__);                                                                  \
        print_error("\n");                                                                         \
        _fail(__FILE__, __LINE__);                                                                 \
        __builtin_unreachable();                                                                   \
    } while (0)

#include "base/error.h"
#include "support/machine.h"

/* The only ways for a test to skip. machine.c lists the features. */
#define skip_unless(feature) SKIP_WHEN(!machine_has(feature), "no ", feature)
#define skip_if(feature)                                                                           \
    SKIP_WHEN(machine_has(feature), "this test is for a machine or build without ", feature)
#define SKIP_WHEN(condition, words, feature)                                                       \
    do {                                                                                           \
        if (condition) {                                                                           \
            print_message("expected skip: %s%s\n", words, feature);                                \
            _skip(__FILE__, __LINE__);                                                             \
            __builtin_unreachable();                                                               \
        }                                                                                          \
    } while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Takes cmocka_unit_test(...) entries. The program runs them all, or the one that is named. */
#define TEST_MAIN(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const struct CMUnitTest tests[] = { __VA_ARGS__ };                                         \
        if (argc > 1)                                                                              \
            cmocka_set_test_filter(argv[1]);                                                       \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

/* For calls that were given &why, a struct tally_error in scope. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            fail_msg("%s: %s", #call, why.message);                                                \
    } while (0)

#define assert_refused(call, expected_code, words)                                                 \
    do {                                                                                           \
        assert_int_equal(call, expected_code);                                                     \
        assert_contains(why.message, words);                                                       \
    } while (0)

#define assert_contains(text, words)                                                               \
    do {                                                                                           \
        const char *searched = (text);                                                             \
        if (!searched || !strstr(searched, words))                                                 \
            fail_msg("\"%s\" lacks \"%s\"", searched ? searched : "(null)", words);                \
    } while (0)

/* SplitMix64: seeded, and the same everywhere. */
static inline uint64_t test_random(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
