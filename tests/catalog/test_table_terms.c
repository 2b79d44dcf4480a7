/* Every term of the tables for current processors, through libpfm4 with that model forced. Debian's
 * libpfm4 knows the models of its own architecture, so this also runs on the emulated machine. */
#include "support/test.h"

#include "backend/kernel/naming/pfm.h"
#include "base/text.h"
#include "catalog/perf_names.h"
#include "catalog/tables.h"

#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_MODELS = 1024,
    MOST_DEFINITIONS = 4096
};

/* libpfm4 chooses its model once, so children do the asking, and answer here. */
static struct {
    char models[MOST_MODELS][64];
    size_t resolved_on[MOST_DEFINITIONS];
} * shared;

static struct tables tables;

static bool is_tested_here(const struct definition *definition)
{
#ifdef __aarch64__
    return strstr(definition->file, "/arm.tbl");
#else
    return strstr(definition->file, "/intel.tbl") || strstr(definition->file, "/amd.tbl");
#endif
}

/* These are tested on the scripted kernel, as are the definitions for processor ids. */
static bool is_kernel_s_name(const char *term)
{
    return strchr(term, '/') || text_starts(term, "topdown-") || text_equal(term, "slots");
}

static bool is_for_ids_alone(const struct definition *definition)
{
    const char *first = definition->pmus ? *definition->pmus : NULL;
    return first && (strchr(first, '-') || text_starts(first, "0x"));
}

static bool needs_no_model(const char *term)
{
    uint32_t type;
    uint64_t config;
    return tables_find(&tables, term, NULL) || perf_name_lookup(term, &type, &config) ||
           perf_name_raw(term, &config) || strcmp(term, "duration_time") == 0 ||
           is_kernel_s_name(term);
}

static bool names_model(const struct definition *definition, const char *model)
{
    char with_smt[80];
    snprintf(with_smt, sizeof with_smt, "%s+smt", model);
    for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
        if (fnmatch(*pmu, model, 0) == 0 || fnmatch(*pmu, with_smt, 0) == 0)
            return true;
    return false;
}

static bool resolves(const struct definition *definition, const char *model, bool must)
{
    for (size_t i = 0; i < definition->formula.term_count; i++) {
        const char *term = definition->formula.terms[i];
        struct perf_event_attr attr;
        struct tally_error why;
        uint32_t rings;
        bool exists;
        if (needs_no_model(term) || native_encode(term, &attr, &rings, &exists, &why) == 0)
            continue;
        if (must)
            fprintf(stderr, "%s:%u: %s on %s: %s\n", definition->file, definition->line, term,
                    model, why.message);
        return false;
    }
    return true;
}

static bool check_model(const char *model)
{
    setenv("LIBPFM_FORCE_PMU", model, 1);
    bool all = true;
    for (size_t i = 0; i < tables.definitions.count; i++) {
        const struct definition *definition = &tables.definitions.items[i];
        bool must = names_model(definition, model);
        /* The kernel gives each core those of Arm's common events that it has. */
        if (!is_tested_here(definition) || !(must || names_model(definition, "armv8_pmuv3")))
            continue;
        bool resolved = resolves(definition, model, must);
        shared->resolved_on[i] += resolved;
        all = all && (resolved || !must);
    }
    return all;
}

static bool list_models(const char *unused)
{
    (void)unused;
    for (size_t i = 0; i + 1 < MOST_MODELS && native_catalog.model(i); i++)
        snprintf(shared->models[i], sizeof shared->models[i], "%s", native_catalog.model(i));
    return true;
}

static bool in_child(bool (*work)(const char *), const char *argument)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!work(argument));
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool some_table_names(const char *model)
{
    for (size_t i = 0; i < tables.definitions.count; i++)
        if (names_model(&tables.definitions.items[i], model))
            return true;
    return strcmp(model, "arm_ac53") == 0;
}

TEST(native_terms_resolve_on_each_of_their_models)
{
    struct tally_error why;
    assert_ok(tables_load(&tables, &why));
    assert_true(tables.definitions.count < MOST_DEFINITIONS);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED && in_child(list_models, NULL));
    size_t failures = 0;
    for (size_t i = 0; *shared->models[i]; i++)
        failures +=
            some_table_names(shared->models[i]) && !in_child(check_model, shared->models[i]);
    assert_int_equal(failures, 0);

    size_t tested = 0;
    for (size_t i = 0; i < tables.definitions.count; i++) {
        const struct definition *definition = &tables.definitions.items[i];
        if (!is_tested_here(definition) || names_model(definition, "cpu") ||
            is_for_ids_alone(definition))
            continue;
        if (!shared->resolved_on[i])
            fail_msg("%s:%u: libpfm4 has no model for it", definition->file, definition->line);
        tested++;
    }
    assert_true(tested > 50);
    tables_free(&tables);
}

TEST(terms_for_any_processor_need_no_model)
{
    struct tally_error why;
    assert_ok(tables_load(&tables, &why));
    for (size_t i = 0; i < tables.definitions.count; i++) {
        const struct definition *definition = &tables.definitions.items[i];
        for (size_t term = 0; !definition->pmus && term < definition->formula.term_count; term++)
            if (!needs_no_model(definition->formula.terms[term]))
                fail_msg("%s:%u: %s", definition->file, definition->line,
                         definition->formula.terms[term]);
        if (!tables_describe(&tables, definition).description)
            fail_msg("%s:%u: nothing describes it", definition->file, definition->line);
    }
    tables_free(&tables);
}

TEST_MAIN(cmocka_unit_test(native_terms_resolve_on_each_of_their_models),
          cmocka_unit_test(terms_for_any_processor_need_no_model))
