#include "itanium/support.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *const itanium_models[MODEL_COUNT] = { "merced", "itanium2", "montecito" };

struct tsv load_table(const char *format, ...)
{
    static struct arena arena;
    char name[200];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    const char *path = *name == '/' ? arena_strdup(&arena, name)
                                    : arena_printf(&arena, "%s/%s", TALLY_SOURCE_DIR, name);
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size = 0;
    if (!file || getdelim(&text, &size, '\0', file) < 0)
        fail_msg("cannot read %s", path);
    fclose(file);
    struct tsv table;
    struct tally_error why;
    assert_ok(tsv_parse(&table, path, text, &arena, &why));
    free(text);
    assert_true(table.row_count > 0);
    return table;
}

struct planned try_plan(const char *model, const char *events, const char *settings,
                        const char *domain)
{
    struct tally_pmu_opts opts = {
        .size = sizeof opts, .model = model, .settings = settings, .flags = TALLY_PMU_AS_GIVEN
    };
    if (!text_equal(domain, "both"))
        opts.rings = text_equal(domain, "user") ? TALLY_RING_USER : TALLY_RING_KERNEL;
    struct planned planned = { 0 };
    planned.status = tally_pmu_open(&planned.pmu, &opts, &planned.why);
    if (planned.status >= 0)
        planned.status = tally_plan_make(&planned.plan, planned.pmu, events, &planned.why);
    if (planned.status >= 0)
        planned.pass = planned.plan->passes[0];
    return planned;
}

struct planned must_plan(const char *model, const char *events, const char *settings)
{
    struct planned planned = try_plan(model, events, settings, "both");
    if (planned.status < 0)
        fail_msg("%s, %s: %s", model, events, planned.why.message);
    return planned;
}

void planned_free(struct planned *planned)
{
    tally_plan_free(planned->plan);
    tally_pmu_close(planned->pmu);
}

static const struct tally_register *find_register(const struct tally_pass *pass, const char *name)
{
    for (size_t i = 0; i < pass->register_count; i++)
        if (strcmp(pass->registers[i].name, name) == 0)
            return &pass->registers[i];
    return NULL;
}

uint64_t register_value(const struct tally_pass *pass, const char *format, ...)
{
    char name[16];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    const struct tally_register *found = find_register(pass, name);
    if (!found)
        fail_msg("no %s in %s", name, registers_text(pass));
    return found->value;
}

const char *registers_text(const struct tally_pass *pass)
{
    static char text[2000];
    size_t length = 0;
    *text = '\0';
    for (size_t i = 0; i < pass->register_count; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s=0x%" PRIx64,
                                   i ? " " : "", pass->registers[i].name, pass->registers[i].value);
    return text;
}

bool any_holds(const char *const *sentences, size_t count, const char *words)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(sentences[i], words))
            return true;
    return false;
}
