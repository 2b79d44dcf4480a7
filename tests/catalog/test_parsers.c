/* Formulas, event lists and tables, on chosen and on random input. */
#include "support/test.h"

#include "catalog/event_list.h"
#include "catalog/tables.h"

#include <math.h>
#include <stdio.h>

/* The term "a" is 2, "b" is 3, and so on. */
static double evaluate(const char *text)
{
    struct tally_error why;
    struct arena arena = { 0 };
    struct formula formula;
    assert_ok(formula_parse(&formula, text, &arena, &why));
    double terms[FORMULA_MOST_TERMS];
    for (size_t i = 0; i < formula.term_count; i++)
        terms[i] = formula.terms[i][0] - 'a' + 2;
    double value = formula_evaluate(&formula, terms);
    arena_free(&arena);
    return value;
}

TEST(formulas_follow_arithmetic)
{
    assert_true(evaluate("a + b * c") == 14);
    assert_true(evaluate("(a + b) * c") == 20);
    assert_true(evaluate("c - b - a") == -1);
    assert_true(evaluate("c / a / a") == 1);
    assert_true(evaluate("1e3 * a-b") == 2000);
    assert_true(evaluate("max(a, min(c, b)) * 0.5") == 1.5);
    assert_true(evaluate("[b/event=1,umask=2/] + a:u=1") == 5);
    assert_true(isnan(evaluate("a / (b - b)")) != 0);
}

TEST(formulas_choose_and_compare)
{
    assert_true(evaluate("a if b < c else d") == 2);
    assert_true(evaluate("a / (b - b) if a >= b else c if a == b else d") == 5);
    assert_true(evaluate("a + 1 > b | a != 2 & b > 0") == 0);
    assert_true(evaluate("(a <= b) + (a ^ b) + d % b + d_ratio(a, b - b)") == 3);
    assert_true(evaluate("a > 1 | NaN") == 1 && isnan(evaluate("a > 1 & NaN")) != 0);
    assert_true(evaluate("b@event\\=1\\,edge@u * c\\-d") == 12);
}

static int everything_is_two(struct formula_facts *facts, char kind, const char *name,
                             double *value, struct tally_error *why)
{
    (void)facts, (void)kind;
    *value = 2;
    return strcmp(name, "never") == 0 ? (error_set(why, TALLY_E_STATE, "asked"), TALLY_E_STATE) : 0;
}

static void assert_bound(const char *text, const char *expected)
{
    struct tally_error why;
    struct arena arena = { 0 };
    struct formula formula, bound;
    assert_ok(formula_parse_perf(&formula, text, &arena, &why));
    assert_ok(formula_bind(&bound, &formula, 1, &(struct formula_facts){ everything_is_two },
                           &arena, &why));
    assert_string_equal(bound.text, expected);
    arena_free(&arena);
}

TEST(binding_leaves_what_depends_on_counts)
{
    assert_bound("a-(b-c)-#x*3", "a - (b - c) - 6");
    assert_bound("a if #x < 1 else p@e\\=1@ / -#x", "[p/e=1/] / -2");
    assert_bound("a / source_count(a) if has_event(a) else #never", "a / 2");
    assert_bound("(a if b else c) * min(a\\-b, #x) / duration_time",
                 "(a if b else c) * min(a-b, 2) / (duration_time / 1000000000)");
}

TEST(divisions_link_their_terms)
{
    struct tally_error why;
    struct arena arena = { 0 };
    struct formula formula;
    int links[FORMULA_MOST_TERMS];
    assert_ok(formula_parse(&formula, "a / b + c * d_ratio(d, e) - f / (b + g)", &arena, &why));
    formula_link_ratios(&formula, links);
    assert_memory_equal(links, ((int[]){ 0, 0, -1, 3, 3, 0, 0 }), 7 * sizeof *links);
    arena_free(&arena);
}

static double write_random_formula(FILE *file, uint64_t *seed, int depth)
{
    uint64_t choice = test_random(seed) % (depth ? 4 : 1);
    if (choice == 0) {
        int term = (int)(test_random(seed) % 5);
        fputc('a' + term, file);
        return term + 2;
    }
    fputc('(', file);
    double left = write_random_formula(file, seed, depth - 1);
    fprintf(file, " %c ", "+-*"[choice - 1]);
    double right = write_random_formula(file, seed, depth - 1);
    fputc(')', file);
    return choice == 1 ? left + right : choice == 2 ? left - right : left * right;
}

TEST(random_formulas_give_what_c_gives)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char text[1024];
        FILE *file = fmemopen(text, sizeof text, "w");
        double expected = write_random_formula(file, &seed, 4);
        fclose(file);
        assert_true(evaluate(text) == expected);
    }
}

TEST(deep_or_long_formulas_are_refused)
{
    static char text[200000];
    struct arena arena = { 0 };
    struct formula formula;
    memset(text, '(', sizeof text - 1);
    assert_true(formula_parse(&formula, text, &arena, NULL) < 0);
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = i % 2 ? '+' : 'a';
    assert_int_equal(formula_parse(&formula, text, &arena, NULL), TALLY_E_LIMIT);
    arena_free(&arena);
}

TEST(lists_split_outside_slashes_and_keep_their_groups)
{
    struct tally_error why;
    struct event_list list;
    assert_ok(event_list_parse(&list, " a:u, cpu/x=1,y=2/k ,{b, mem:0x10/8:w}:u,c", &why));
    static const char *const names[] = { "a:u", "cpu/x=1,y=2/k", "b", "mem:0x10/8:w", "c" };
    assert_int_equal(list.events.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(list.events.items[i].name, names[i]);
        assert_int_equal(list.events.items[i].group != 0, i == 2 || i == 3);
        assert_string_equal(list.events.items[i].modifiers, i == 2 || i == 3 ? "u" : "");
    }
    event_list_free(&list);
}

/* The list's events, with a blank after each and its group's modifiers in braces. */
static const char *listed(const char *text)
{
    static char joined[256];
    struct tally_error why;
    struct event_list list;
    assert_ok(event_list_parse(&list, text, &why));
    FILE *file = fmemopen(joined, sizeof joined, "w");
    for (const struct listed_event *event = list.events.items;
         event < list.events.items + list.events.count; event++)
        fprintf(file, event->group ? "%s{%s} " : "%s%s ", event->label, event->modifiers);
    fclose(file);
    event_list_free(&list);
    return joined;
}

TEST(a_list_may_have_one_event_a_line)
{
    static const char *const forms[] = {
        "a\nb:u\nc",
        "a\r\nb:u\r\nc\r\n",
        "a\rb:u\rc",
        "a,\n  b:u,\n\n\tc,\n",
        "\xef\xbb\xbf"
        "a\nb:u\nc",
        "a,\\\n b:u \\\n c",
        "# one, two\na # x/y\nb:u\nc\n# end",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_string_equal(listed(forms[i]), "a b:u c ");
    assert_string_equal(listed("{\r\n a\r\n b,\r\n}:W\r\n{c}\r\nd"), "a{W} b{W} c{} d ");

    struct tally_error why;
    struct event_list list;
    assert_refused(event_list_parse(&list, "a # comment,b", &why), TALLY_E_INVALID, "could hide");
    event_list_free(&list);
    assert_refused(event_list_parse(&list, "a}", &why), TALLY_E_INVALID, "expected a comma");
    event_list_free(&list);
}

TEST(a_name_term_labels_any_event)
{
    assert_string_equal(listed("a/name=x/,s:t/period=1,name=y/u,mem:0x10/8:w/name=z/,"
                               "cpu/event=1,name='p,q/r:s=1'/"),
                        "x y z p,q/r:s=1 ");
}

static struct event_options options_of(const char *spelled, const char *rest)
{
    struct tally_error why;
    struct event_options options = { 0 };
    struct event_name name;
    assert_ok(event_take_terms(&options, spelled, &name, &why));
    assert_string_equal(name.text, rest);
    return options;
}

TEST(terms_and_qualifiers_come_off_the_name)
{
    assert_int_equal(options_of("instructions/period=9/u", "instructions:u").period, 9);
    assert_int_equal(
        options_of("cpu/freq=5,event=1, time=0,umask=2/k", "cpu/event=1,umask=2/k").frequency, 5);
    assert_int_equal(options_of("s:t/call-graph=dwarf,stack-size=1024/", "s:t").stack_size, 1024);
    assert_int_equal(options_of("a/inherit=0/", "a").inheritance, INHERITANCE_OFF);
    assert_true(options_of("msr//", "msr").may_be_pmu);
    assert_false(options_of("mem:0x10/8:w", "mem:0x10/8:w").may_be_pmu);

    assert_int_equal(options_of("perf::FAULTS:period=1000", "FAULTS").period, 1000);
    assert_int_equal(
        options_of("perf::PERF_COUNT_SW_PAGE_FAULTS_MIN:u=1:k=0", "minor-faults").rings,
        TALLY_RING_USER);
    assert_int_equal(options_of("PERF_COUNT_HW_CPU_CYCLES:u=0", "CPU-CYCLES").rings,
                     TALLY_RING_KERNEL);
    assert_true(options_of("skl::A:B:excl:c=1:pinned=0:S", "skl::A:B:c=1:S").exclusive);
    assert_int_equal(options_of("unc::A:cpu=3", "unc::A").cpu, 3);
    assert_true(options_of("perf::cycles:mg=0:mh=1", "cycles").host);
    options_of("perf::PERF_COUNT_HW_CACHE_L1D:READ:h=0", "perf::PERF_COUNT_HW_CACHE_L1D:READ");
}

TEST(random_text_parses_or_gets_a_message)
{
    static const char *const pieces[] = {
        "event ", "metric ", "pmu ", "group ", "a", "b-c",   " = ", "\n",     "\r",  "\\", "#",
        "\"",     "[",       "]",    "(",      ")", "{",     "}",   ",",      "/",   ":",  " ",
        "1e",     "min",     "\xff", "*",      "'", "name=", "u=0", "perf::", "mem:"
    };
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        char text[256] = "";
        for (uint64_t count = test_random(&seed) % 16; count; count--)
            snprintf(text + strlen(text), 8, "%s", pieces[test_random(&seed) % COUNT_OF(pieces)]);
        struct tally_error why = { 0 };
        struct tables tables = { 0 };
        if (tables_parse(&tables, "file", text, strlen(text), true, &why) < 0)
            assert_contains(why.message, "file:");
        tables_free(&tables);

        struct event_list list;
        why.message[0] = '\0';
        int status = event_list_parse(&list, text, &why);
        assert_true(status < 0 ? why.message[0] != '\0' : list.events.count > 0);
        event_list_free(&list);
    }
}

TEST_MAIN(cmocka_unit_test(formulas_follow_arithmetic),
          cmocka_unit_test(formulas_choose_and_compare),
          cmocka_unit_test(binding_leaves_what_depends_on_counts),
          cmocka_unit_test(divisions_link_their_terms),
          cmocka_unit_test(random_formulas_give_what_c_gives),
          cmocka_unit_test(deep_or_long_formulas_are_refused),
          cmocka_unit_test(lists_split_outside_slashes_and_keep_their_groups),
          cmocka_unit_test(a_list_may_have_one_event_a_line),
          cmocka_unit_test(a_name_term_labels_any_event),
          cmocka_unit_test(terms_and_qualifiers_come_off_the_name),
          cmocka_unit_test(random_text_parses_or_gets_a_message))
