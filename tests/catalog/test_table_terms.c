/* Every term of our tables is known to someone. Debian's libpfm4 knows the models of its own
 * architecture, so this also runs on the emulated machine. */
#include "support/test.h"

#include "backend/kernel/naming/pfm.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/perf_names.h"
#include "catalog/tables.h"

#include <linux/perf_event.h>
#include <stdlib.h>

/* The one model of each architecture for which our tables name events that only libpfm4 has. */
#ifdef __aarch64__
#define MAKER "arm"
#define MODEL "arm_a64fx"
#else
#define MAKER "intel"
#define MODEL "skl"
#endif

static struct tables tables;

static bool needs_no_model(const char *term)
{
    uint32_t type;
    uint64_t config;
    return tables_find(&tables, term, NULL) || perf_name_lookup(term, &type, &config) ||
           strcmp(term, "duration_time") == 0 || strchr(term, '/');
}

/* EVENT.MASK or EVENT:MASK, perhaps with more behind. */
static bool is_own_native(const char *term)
{
    int event = (int)strcspn(term, ":");
    const char *mask = term + event + (term[event] != '\0');
    return tables_find(&tables, words_of("%.*s", event, term).text, NULL) ||
           tables_find(&tables,
                       words_of("%.*s.%.*s", event, term, (int)strcspn(mask, ":"), mask).text,
                       NULL);
}

TEST(terms_that_only_libpfm4_has_resolve_there)
{
    struct tally_error why;
    setenv("LIBPFM_FORCE_PMU", MODEL, 1);
    assert_ok(tables_load_with(&tables, MAKER, &why));
    size_t tested = 0;
    const struct definition *definition;
    for (size_t cursor = 0; (definition = tables_next_in_order(&tables, &cursor));) {
        for (size_t at = 0; strstr(definition->file, MAKER) && at < definition->formula.term_count;
             at++) {
            const char *term = definition->formula.terms[at];
            /* The kernel's names are in small letters. */
            if (needs_no_model(term) || is_own_native(term) || (*term >= 'a' && *term <= 'z'))
                continue;
            struct perf_event_attr attr;
            uint32_t rings;
            bool exists;
            if (native_encode(term, &attr, &rings, &exists, &why) < 0)
                fail_msg("%s:%u: %s: %s", definition->file, definition->line, term, why.message);
            tested++;
        }
    }
    assert_true(tested >= 4);
    tables_free(&tables);
}

TEST(terms_for_any_processor_need_no_model)
{
    struct tally_error why;
    assert_ok(tables_load_with(&tables, "*", &why));
    const struct definition *definition;
    for (size_t cursor = 0; (definition = tables_next_in_order(&tables, &cursor));) {
        for (size_t term = 0; !definition->pmus && term < definition->formula.term_count; term++)
            if (!needs_no_model(definition->formula.terms[term]))
                fail_msg("%s:%u: %s", definition->file, definition->line,
                         definition->formula.terms[term]);
        if (!tables_describe(&tables, definition).description)
            fail_msg("%s:%u: nothing describes it", definition->file, definition->line);
    }
    tables_free(&tables);
}

TEST(a_process_parses_our_tables_once)
{
    struct tally_error why;
    struct tables again;
    assert_ok(tables_load_with(&tables, MAKER, &why));
    const struct definition *first = tables_find(&tables, "loads", NULL);
    tables_free(&tables);
    assert_ok(tables_load_with(&again, MAKER, &why));
    assert_ptr_equal(tables_find(&again, "loads", NULL), first);
    assert_string_equal(first->name, "loads");
    tables_free(&again);
}

TEST_MAIN(cmocka_unit_test(a_process_parses_our_tables_once),
          cmocka_unit_test(terms_that_only_libpfm4_has_resolve_there),
          cmocka_unit_test(terms_for_any_processor_need_no_model))
