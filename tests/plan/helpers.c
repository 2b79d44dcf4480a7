#include "plan/helpers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Kept reachable, so that tests need not free them. */
static struct arena arena;
static ARRAY(const void *) kept;

static void keep(const void *result)
{
    assert_true(array_push(&kept, result));
}

const struct tally_pmu *open_pmu(struct tally_pmu_opts opts)
{
    struct tally_error why;
    struct tally_pmu *pmu;
    opts.size = sizeof opts;
    assert_ok(tally_pmu_open(&pmu, &opts, &why));
    keep(pmu);
    return pmu;
}

const struct tally_plan *plan_of(const struct tally_pmu *pmu, const char *events)
{
    struct tally_error why;
    const struct tally_plan *plan;
    if (tally_plan_make(&plan, pmu, events, &why) < 0)
        fail_msg("%s: %s", events, why.message);
    keep(plan);
    return plan;
}

const struct tally_pass *pass_of(const struct tally_pmu *pmu, const char *events)
{
    const struct tally_plan *plan = plan_of(pmu, events);
    if (plan->conflict)
        fail_msg("%s: %s", events, plan->conflict->reason);
    assert_int_equal(plan->pass_count, 1);
    return plan->passes[0];
}

const struct tally_decoding *decoding_of(const struct tally_pmu *pmu, const char *registers)
{
    struct tally_error why;
    const struct tally_decoding *decoding;
    assert_ok(tally_decode(&decoding, pmu, registers, &why));
    keep(decoding);
    return decoding;
}

const struct tsv *reference(const char *name)
{
    FILE *file = fopen(text_of(TALLY_SOURCE_DIR "/tests/plan/reference/%s.tsv", name), "r");
    assert_non_null(file);
    char *text = NULL;
    size_t size = 0;
    assert_true(getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    struct tally_error why;
    struct tsv *table = arena_alloc(&arena, 1, sizeof *table);
    assert_ok(tsv_parse(table, name, text, &arena, &why));
    assert_true(table->row_count > 0);
    free(text);
    return table;
}

const char *text_of(const char *format, ...)
{
    char text[8192];
    va_list args;
    va_start(args, format);
    assert_true((size_t)vsnprintf(text, sizeof text, format, args) < sizeof text);
    va_end(args);
    return arena_strdup(&arena, text);
}

void assert_plan_refused(const struct tally_pmu *pmu, const char *events, int code,
                         const char *words)
{
    struct tally_error why;
    const struct tally_plan *plan;
    assert_refused(tally_plan_make(&plan, pmu, events, &why), code, words);
    assert_null(plan);
}

bool mentions(const char *const *sentences, size_t count, const char *words)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(sentences[i], words))
            return true;
    return false;
}

uint64_t register_of(const struct tally_pass *pass, const char *name)
{
    for (size_t i = 0; i < pass->register_count; i++)
        if (strcmp(pass->registers[i].name, name) == 0)
            return pass->registers[i].value;
    return 0;
}

uint64_t register_at(const struct tally_pass *pass, uint64_t address)
{
    for (size_t i = 0; i < pass->register_count; i++)
        if (pass->registers[i].address == address)
            return pass->registers[i].value;
    return 0;
}

const char *registers_text(const struct tally_pass *pass)
{
    char text[4096] = "";
    for (size_t i = 0, used = 0; i < pass->register_count; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s=0x%" PRIx64 " ",
                                 pass->registers[i].name, pass->registers[i].value);
    return text_of("%s", text);
}
