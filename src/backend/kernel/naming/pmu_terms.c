/* From "event=0x3c,umask=0" to the bits of perf_event_attr, by a PMU's format and event files. */
#include "backend/kernel/naming/pmu.h"

#include "base/suggest.h"
#include "base/system_files.h"
#include "base/text.h"
#include "catalog/event_options.h"
#include "catalog/naming_tables.h"
#include "catalog/perf_names.h"

#include <inttypes.h>
#include <string.h>

struct term_encoder {
    const struct pmu *pmu;
    struct perf_event_attr *attr;
    struct pmu_measure *measure;
    const char *written; /* the user's own terms */
    struct tally_error *why;
};

static int apply_list(const struct term_encoder *encoder, const char *terms, bool from_kernel);

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (text_equal(name, "config"))
        return &attr->config;
    if (text_equal(name, "config1"))
        return &attr->config1;
    return text_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" spreads a value over those bits, low ones first. */
static int apply_format(const struct term_encoder *encoder, const char *term, uint64_t value)
{
    char format[128];
    int status = sysfile_text(encoder->why, format, sizeof format, PMU_FOLDER "/%s/format/%s",
                              encoder->pmu->name, term);
    if (status < 0)
        return status;
    char *ranges = format;
    __u64 *word = config_word(encoder->attr, strsep(&ranges, ":"));
    struct cpus bits;
    if (!word || !ranges || cpus_parse(&bits, ranges, NULL) < 0 || cpus_next(&bits, 63) >= 0)
        return fail(encoder->why, TALLY_E_UNSUPPORTED,
                    "the term %s lies outside config, config1 and config2", term);

    size_t width = cpus_count(&bits);
    if (width < 64 && value >> width)
        return fail(encoder->why, TALLY_E_INVALID, "%s takes 0 to 0x%" PRIx64 ", not 0x%" PRIx64,
                    term, (UINT64_C(1) << width) - 1, value);
    for (int bit = -1; (bit = cpus_next(&bits, bit)) >= 0; value >>= 1)
        *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
    return 0;
}

static int apply_event(const struct term_encoder *encoder, const char *event)
{
    struct pmu_measure *measure = encoder->measure;
    char scale[64];
    char snapshot[8];
    char terms[EVENT_NAME_LONGEST + 1];
    const struct {
        const char *suffix;
        char *text;
        size_t size;
    } files[] = { { "", terms, sizeof terms },
                  { ".scale", scale, sizeof scale },
                  { ".unit", measure->unit, sizeof measure->unit },
                  { ".snapshot", snapshot, sizeof snapshot } };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        int status =
            sysfile_text(encoder->why, files[i].text, files[i].size, PMU_FOLDER "/%s/events/%s%s",
                         encoder->pmu->name, event, files[i].suffix);
        if (status < 0)
            return status;
    }
    if (*scale)
        measure->scale = text_to_double(scale, NULL);
    measure->is_snapshot = *snapshot == '1';
    return apply_list(encoder, terms, true);
}

static int explain_unknown(const struct term_encoder *encoder, const char *term)
{
    const char *pmu = encoder->pmu->name;
    struct tally_error *why = encoder->why;
    error_set(why, TALLY_E_NOT_FOUND, "the PMU %s has no event or term '%s' (terms: config", pmu,
              term);
    struct suggestions nearest = { .typed = term };
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER "/%s/format", pmu);
    for (const char *name; (name = sysdir_next(folder));) {
        error_append(why, ", %s", name);
        suggest_offer(&nearest, name);
    }
    sysdir_close(folder);
    if (status < 0 || (status = sysdir_open(why, &folder, PMU_FOLDER "/%s/events", pmu)) < 0)
        return status;
    for (const char *name; (name = sysdir_next(folder));)
        if (!strchr(name, '.'))
            suggest_offer(&nearest, name);
    sysdir_close(folder);
    error_append(why, ")");
    suggest_append(&nearest, why);
    return TALLY_E_NOT_FOUND;
}

static int apply_term(const struct term_encoder *encoder, const char *name, const char *text,
                      bool from_kernel)
{
    const char *pmu = encoder->pmu->name;
    /* An event's file may suggest a period, which is no part of its encoding. */
    if (from_kernel && text_equal(name, "period"))
        return 0;
    if (from_kernel && text && strcmp(text, "?") == 0) {
        if (strcasestr(encoder->written, name))
            return 0;
        return fail(encoder->why, TALLY_E_INVALID, "it needs a term %s=NUMBER", name);
    }
    uint64_t value = 1;
    if (text && !text_to_u64(text, &value))
        return fail(encoder->why, TALLY_E_INVALID, "%s takes a number, not '%s'", name, text);

    bool is_raw = !text && perf_name_raw(name, &value);
    __u64 *word = config_word(encoder->attr, is_raw ? "config" : name);
    if (word) {
        *word = value;
        return 0;
    }
    char entry[SYSFILE_NAME_SIZE];
    int found = sysdir_find(encoder->why, entry, name, PMU_FOLDER "/%s/format", pmu);
    if (found > 0)
        return apply_format(encoder, entry, value);
    if (found == 0 && !text && !from_kernel)
        found = sysdir_find(encoder->why, entry, name, PMU_FOLDER "/%s/events", pmu);
    if (found > 0)
        return apply_event(encoder, entry);
    return found < 0 ? found : explain_unknown(encoder, name);
}

static int apply_list(const struct term_encoder *encoder, const char *terms, bool from_kernel)
{
    char copy[EVENT_NAME_LONGEST + 1];
    text_copy(copy, sizeof copy, terms);
    char *rest = copy;
    int status = 0;
    for (char *term; status == 0 && (term = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&term, "="));
        if (*name || term)
            status = apply_term(encoder, name, term ? text_trim(term) : NULL, from_kernel);
    }
    return status;
}

int pmu_apply_terms(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr,
                    struct pmu_measure *measure, struct tally_error *why)
{
    struct term_encoder encoder = { pmu, attr, measure, terms, why };
    return apply_list(&encoder, terms, false);
}

int pmu_replace_generic(const struct pmu *pmu, struct perf_event_attr *attr,
                        struct tally_error *why)
{
    char generic[48];
    if (pmu->class != PMU_CORE || pmu->is_unlisted ||
        !perf_name_of(attr->type, attr->config, generic, sizeof generic))
        return 0;
    struct arena arena = { 0 };
    struct tsv table;
    const char *own = NULL;
    int found = tsv_load(&table, naming_tables, "sysfs_equivalents.tsv", &arena, why);
    for (size_t row = 0; found == 0 && row < table.row_count; row++) {
        own = tsv_text(&table, row, "sysfs");
        if (text_equal(tsv_text(&table, row, "generic"), generic))
            found = pmu_has_event(pmu->name, own, why);
    }
    if (found > 0) {
        attr->type = pmu->type;
        attr->config = 0;
        int status = pmu_apply_terms(pmu, own, attr, &(struct pmu_measure){ 0 }, why);
        found = status < 0 ? status : 1;
    }
    arena_free(&arena);
    return found;
}
