/* From "event=0x3c,umask=0" to the bits of perf_event_attr, by a PMU's format and event files. */
#include "backend/kernel/naming/pmu.h"

#include "backend/kernel/system/files.h"
#include "base/suggest.h"
#include "base/text.h"
#include "catalog/perf_names.h"

#include <inttypes.h>
#include <string.h>

struct encoder {
    const struct pmu *pmu;
    struct perf_event_attr *attr;
    struct pmu_measure *measure;
    const char *written; /* the user's own terms */
    struct tally_error *why;
};

static int apply_list(const struct encoder *encoder, const char *terms, bool from_kernel);

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (text_equal(name, "config"))
        return &attr->config;
    if (text_equal(name, "config1"))
        return &attr->config1;
    return text_equal(name, "config2") ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" spreads a value over those bits, low ones first. */
static int apply_format(const struct encoder *encoder, const char *term, uint64_t value)
{
    char format[128];
    file_text(format, sizeof format, PMU_FOLDER "/%s/format/%s", encoder->pmu->name, term);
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

static int apply_event(const struct encoder *encoder, const char *event)
{
    const char *pmu = encoder->pmu->name;
    char text[512];
    if (file_text(text, sizeof text, PMU_FOLDER "/%s/events/%s.scale", pmu, event) == 0)
        encoder->measure->scale = text_to_double(text, NULL);
    file_text(encoder->measure->unit, sizeof encoder->measure->unit,
              PMU_FOLDER "/%s/events/%s.unit", pmu, event);
    long long snapshot;
    if (file_number(&snapshot, PMU_FOLDER "/%s/events/%s.snapshot", pmu, event))
        encoder->measure->is_snapshot = snapshot != 0;
    file_text(text, sizeof text, PMU_FOLDER "/%s/events/%s", pmu, event);
    return apply_list(encoder, text, true);
}

static int explain_unknown(const struct encoder *encoder, const char *term)
{
    const char *pmu = encoder->pmu->name;
    error_set(encoder->why, TALLY_E_NOT_FOUND,
              "the PMU %s has no event or term '%s' (terms: config", pmu, term);
    struct suggestions nearest = { .typed = term };
    DIR *folder = folder_open(PMU_FOLDER "/%s/format", pmu);
    for (const char *name; (name = folder_next(folder));) {
        error_append(encoder->why, ", %s", name);
        suggest_offer(&nearest, name);
    }
    folder_close(folder);
    error_append(encoder->why, ")");
    folder = folder_open(PMU_FOLDER "/%s/events", pmu);
    for (const char *name; (name = folder_next(folder));)
        if (!strchr(name, '.'))
            suggest_offer(&nearest, name);
    folder_close(folder);
    suggest_append(&nearest, encoder->why);
    return TALLY_E_NOT_FOUND;
}

static int apply_term(const struct encoder *encoder, const char *name, const char *text,
                      bool from_kernel)
{
    const char *pmu = encoder->pmu->name;
    /* These are for sampling and for perf's own output. */
    if (text_equal(name, "period") || text_equal(name, "freq") || text_equal(name, "name"))
        return 0;
    if (from_kernel && text && strcmp(text, "?") == 0) {
        if (strcasestr(encoder->written, name))
            return 0;
        return fail(encoder->why, TALLY_E_INVALID, "it needs a term %s=NUMBER", name);
    }
    uint64_t value = 1;
    if (text && !text_to_u64(text, &value))
        return fail(encoder->why, TALLY_E_INVALID, "%s takes a number, not '%s'", name, text);

    char found[ENTRY_NAME_SIZE];
    bool is_raw = !text && perf_name_raw(name, &value);
    __u64 *word = config_word(encoder->attr, is_raw ? "config" : name);
    if (word)
        *word = value;
    else if (folder_find(found, name, PMU_FOLDER "/%s/format", pmu))
        return apply_format(encoder, found, value);
    else if (!text && !from_kernel && folder_find(found, name, PMU_FOLDER "/%s/events", pmu))
        return apply_event(encoder, found);
    else
        return explain_unknown(encoder, name);
    return 0;
}

static int apply_list(const struct encoder *encoder, const char *terms, bool from_kernel)
{
    char copy[512];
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
    struct encoder encoder = { pmu, attr, measure, terms, why };
    return apply_list(&encoder, terms, false);
}
