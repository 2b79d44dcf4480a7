#include "catalog/core_models.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/naming_tables.h"

#include <fnmatch.h>
#include <string.h>

int core_models_load(struct tsv *models, struct arena *arena, struct tally_error *why)
{
    return tsv_load(models, naming_tables, "core_models.tsv", arena, why);
}

/* One of the two is a list with commas. */
static bool any_matches(const char *patterns, const char *texts)
{
    char pattern[128], text[128];
    text_copy(pattern, sizeof pattern, patterns);
    text_copy(text, sizeof text, texts);
    *strchrnul(pattern, ',') = *strchrnul(text, ',') = '\0';
    return fnmatch(pattern, text, FNM_CASEFOLD) == 0 ||
           (strchr(patterns, ',') && any_matches(strchr(patterns, ',') + 1, texts)) ||
           (strchr(texts, ',') && any_matches(patterns, strchr(texts, ',') + 1));
}

static void take_row(struct core_type *core, const struct tsv *models, size_t row)
{
    core->model = tsv_text(models, row, "model");
    core->families = tsv_text(models, row, "is");
    core->lacks = tsv_text(models, row, "lacks");
    core->description = tsv_text(models, row, "description");
}

void core_identify(struct core_type *core, const struct tsv *models)
{
    core->families = "unknown";
    for (size_t row = 0; !core->model && row < models->row_count; row++) {
        const char *pmu = tsv_text(models, row, "pmu");
        if ((!*pmu || text_equal(core->pmu, pmu) || text_equal(core->pmu, "cpu")) &&
            any_matches(tsv_text(models, row, "ids"), core->id))
            take_row(core, models, row);
    }
}

bool core_named(struct core_type *core, const struct tsv *models, const char *name)
{
    for (size_t row = 0; row < models->row_count; row++) {
        if (!text_equal(tsv_text(models, row, "model"), name) &&
            list_find(tsv_text(models, row, "is"), name) < 0)
            continue;
        core->id = tsv_text(models, row, "example");
        core->pmu = *tsv_text(models, row, "pmu") ? tsv_text(models, row, "pmu")
                    : text_starts(core->id, "0x") ? "armv8_pmuv3"
                                                  : "cpu";
        take_row(core, models, row);
        return true;
    }
    return false;
}

enum core_match core_matches(const struct core_type *core, const char *pattern)
{
    if (any_matches(pattern, core->pmu) || any_matches(pattern, core->families) ||
        (core->model && any_matches(pattern, core->model)))
        return CORE_MATCHES_TYPE;
    return any_matches(pattern, core->id) ? CORE_MATCHES_ID : CORE_DIFFERS;
}

bool core_is_called(const struct core_type *core, const char *pmu)
{
    /* With its small cores switched off, a hybrid processor's one PMU is called cpu. */
    return text_equal(core->pmu, pmu) ||
           (text_equal(core->pmu, "cpu") && text_equal(pmu, "cpu_core"));
}

const char *core_table_for(const char *id)
{
    return text_starts(id, "GenuineIntel")   ? "intel"
           : text_starts(id, "AuthenticAMD") ? "amd"
           : text_starts(id, "0x")           ? "arm"
                                             : "*";
}
