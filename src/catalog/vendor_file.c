/* From the entries of a vendor's JSON file to definitions, as perf's jevents.py reads them. */
#include "catalog/vendor.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/flat_json.h"
#include "catalog/user_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the order of strcmp. Those with a second word become that term of the PMU's format. */
#define VENDOR_KEYS(X)                                                                             \
    X(AnyThread, "any")                                                                            \
    X(ArchStdEvent, NULL)                                                                          \
    X(BriefDescription, NULL)                                                                      \
    X(ConfigCode, NULL)                                                                            \
    X(CounterMask, "cmask")                                                                        \
    X(EdgeDetect, "edge")                                                                          \
    X(EnAllCores, "enallcores")                                                                    \
    X(EnAllSlices, "enallslices")                                                                  \
    X(Equal, "eq")                                                                                 \
    X(EventCode, NULL)                                                                             \
    X(EventName, NULL)                                                                             \
    X(EventidCode, NULL)                                                                           \
    X(ExtSel, NULL)                                                                                \
    X(FCMask, "fc_mask")                                                                           \
    X(Filter, NULL)                                                                                \
    X(Invert, "inv")                                                                               \
    X(MSRIndex, NULL)                                                                              \
    X(MSRValue, NULL)                                                                              \
    X(MetricExpr, NULL)                                                                            \
    X(MetricGroup, NULL)                                                                           \
    X(MetricName, NULL)                                                                            \
    X(MetricThreshold, NULL)                                                                       \
    X(NodeType, "type")                                                                            \
    X(PortMask, "ch_mask")                                                                         \
    X(PublicDescription, NULL)                                                                     \
    X(RdWrMask, "rdwrmask")                                                                        \
    X(RetirementLatencyMean, NULL)                                                                 \
    X(ScaleUnit, NULL)                                                                             \
    X(SliceId, "sliceid")                                                                          \
    X(ThreadMask, "threadmask")                                                                    \
    X(UMask, "umask")                                                                              \
    X(Unit, NULL)

#define KEY_NUMBER(key, term) KEY_##key,
#define KEY_WORDS(key, term) { #key, term },
enum vendor_key {
    VENDOR_KEYS(KEY_NUMBER) KEY_COUNT
};
static const struct vendor_key_words {
    char key[24];
    const char *term;
} keys[] = { VENDOR_KEYS(KEY_WORDS) };

struct vendor_entry {
    const char *values[KEY_COUNT]; /* NULL where it has none */
    unsigned lines[KEY_COUNT];
    const char *file;
    struct arena *arena;
    struct tally_error *why;
};

static int compare_key(const void *wanted, const void *words)
{
    return strcmp(wanted, ((const struct vendor_key_words *)words)->key);
}

/* Of a list such as "0x2A,0x2B", the first; the kernel finds the others. 0 if the key is absent. */
static int number_of(const struct vendor_entry *entry, enum vendor_key key, uint64_t *number)
{
    char first[32];
    *number = 0;
    if (!entry->values[key])
        return 0;
    text_copy(first, sizeof first, entry->values[key]);
    *strchrnul(first, ',') = '\0';
    if (text_to_u64(text_trim(first), number))
        return 0;
    return fail(entry->why, TALLY_E_INVALID, "%s:%u: %s takes a number, not '%.40s'", entry->file,
                entry->lines[key], keys[key].key, entry->values[key]);
}

/* printf would take a third of the time that a folder takes to load. */
static void add_term(struct words *terms, const char *term, uint64_t value)
{
    char digits[20] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = "0123456789abcdef"[value & 15];
    while (value >>= 4);
    words_add(terms, terms->length ? "," : "");
    words_add(terms, term);
    words_add(terms, "=0x");
    words_add(terms, first);
}

/* Intel gives these the numbers of their fixed counters, and the kernel wants their events. */
static const char *fixed_encoding(const char *name)
{
    static const char *const fixed[][2] = {
        { "INST_RETIRED.ANY", "event=0xc0" },
        { "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
        { "CPU_CLK_UNHALTED.CORE", "event=0x3c" },
        { "CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=0x1" },
        { "CPU_CLK_UNHALTED.REF", "event=0x0,umask=0x3" },
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (text_equal(name, fixed[i][0]))
            return fixed[i][1];
    return NULL;
}

static int encode(const struct vendor_entry *entry, struct definition *event)
{
    static const enum vendor_key others[] = { KEY_ConfigCode, KEY_EventidCode, KEY_EventCode,
                                              KEY_ExtSel,     KEY_MSRIndex,    KEY_MSRValue };
    uint64_t numbers[KEY_COUNT];
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(others); i++)
        status = number_of(entry, others[i], &numbers[others[i]]);
    if (status < 0 || (event->encoding = fixed_encoding(event->name)))
        return status;
    struct words terms;
    terms.length = 0;
    if (entry->values[KEY_ConfigCode])
        add_term(&terms, "config", numbers[KEY_ConfigCode]);
    else if (entry->values[KEY_EventidCode])
        add_term(&terms, "eventid", numbers[KEY_EventidCode]);
    else /* The software PMU has no formats. */
        add_term(&terms, event->pmu && text_equal(event->pmu, "software") ? "config" : "event",
                 numbers[KEY_EventCode] | numbers[KEY_ExtSel] << 8);
    for (enum vendor_key key = 0; status == 0 && key < KEY_COUNT; key++)
        if (keys[key].term && (status = number_of(entry, key, &numbers[key])) == 0 && numbers[key])
            add_term(&terms, keys[key].term, numbers[key]);
    if (entry->values[KEY_Filter]) {
        words_add(&terms, ",");
        words_add(&terms, entry->values[KEY_Filter]);
    }
    uint64_t msr = numbers[KEY_MSRIndex];
    if (msr)
        add_term(&terms,
                 msr == 0x3f6   ? "ldlat"
                 : msr == 0x3f7 ? "frontend"
                                : "offcore_rsp",
                 numbers[KEY_MSRValue]);
    event->encoding = arena_strdup(entry->arena, terms.text);
    return status;
}

/* As pmu_list_named takes it: without "uncore_", and without the number of a box. */
static const char *pmu_of(const struct vendor_entry *entry)
{
    static const char *const renamed[][2] = {
        { "CBO", "cbox" },
        { "SBO", "sbox" },
        { "QPI LL", "qpi" },
        { "UPI LL", "upi" },
        { "iMPH-U", "arb" },
        { "L3PMC", "amd_l3" },
        { "DFPMC", "amd_df" },
        { "UMCPMC", "amd_umc" },
        { "hisi_sccl,ddrc", "hisi_sccl*_ddrc*" },
        { "hisi_sccl,hha", "hisi_sccl*_hha*" },
        { "hisi_sccl,l3c", "hisi_sccl*_l3c*" },
        { "hisi_sicl,cpa", "hisi_sicl*_cpa*" },
    };
    const char *unit = entry->values[KEY_Unit];
    if (!unit || text_equal(unit, "cpu") || text_equal(unit, "core") ||
        text_equal(unit, "default_core"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (text_equal(unit, renamed[i][0]))
            return renamed[i][1];
    char *pmu = arena_strdup(entry->arena, unit);
    for (char *c = pmu; c && *c; c++)
        *c = text_lower(*c);
    return pmu;
}

/* "64Bytes", or "100%". Arm writes "1percent of cycles". */
static int read_scale(const struct vendor_entry *entry, struct definition *definition)
{
    const char *text = entry->values[KEY_ScaleUnit];
    char *unit;
    definition->scale = text_to_double(text, &unit);
    if (unit == text || !isfinite(definition->scale) || definition->scale == 0)
        return fail(entry->why, TALLY_E_INVALID,
                    "%s:%u: ScaleUnit takes a factor and a unit, as in 100%%, not '%.40s'",
                    entry->file, entry->lines[KEY_ScaleUnit], text);
    unit += strspn(unit, " ");
    definition->unit =
        *unit == '%' || text_starts(unit, "percent") ? "%" : arena_strdup(entry->arena, unit);
    return 0;
}

/* One formula that tally cannot read should not cost the user all the others. */
static void read_formula(const struct vendor_entry *entry, enum vendor_key key, const char *text,
                         struct formula *formula, struct definition *metric)
{
    struct tally_error cause;
    if (!formula || formula_parse_perf(formula, text, entry->arena, &cause) == 0)
        return;
    *formula = (struct formula){ 0 };
    metric->fault = arena_printf(entry->arena, "%s:%u: the %s of %s: %s", entry->file,
                                 entry->lines[key] ? entry->lines[key] : metric->line,
                                 keys[key].key, metric->name, cause.message);
}

static const char *either(const struct vendor_entry *entry, enum vendor_key key, const char *other)
{
    return arena_strdup(entry->arena, entry->values[key] ? entry->values[key] : other);
}

/* `base` is the standard entry that this one refines, or all zero. */
static int read_entry(const struct vendor_entry *entry, const struct definition *base,
                      struct definition *definition)
{
    const char *const *values = entry->values;
    definition->is_metric = values[KEY_MetricName] || (!values[KEY_EventName] && base->is_metric);
    definition->name =
        either(entry, definition->is_metric ? KEY_MetricName : KEY_EventName, base->name);
    definition->description =
        either(entry, KEY_BriefDescription,
               base->description ? base->description : values[KEY_PublicDescription]);
    definition->unit = arena_strdup(entry->arena, base->unit);
    definition->scale = base->scale;
    int status = values[KEY_ScaleUnit] ? read_scale(entry, definition) : 0;
    if (status < 0 || !definition->name)
        return status;

    const char *pmu = pmu_of(entry);
    if (pmu && (!definition->is_metric || text_starts(pmu, "cpu_")))
        definition->pmu = pmu;
    if (!definition->is_metric) {
        if (values[KEY_RetirementLatencyMean])
            definition->latency = text_to_double(values[KEY_RetirementLatencyMean], NULL);
        definition->encoding = arena_strdup(entry->arena, base->encoding);
        return base->encoding ? 0 : encode(entry, definition);
    }
    definition->group = either(entry, KEY_MetricGroup, base->group);
    const char *formula = values[KEY_MetricExpr] ? values[KEY_MetricExpr] : base->formula.text;
    read_formula(entry, KEY_MetricExpr, formula ? formula : "", &definition->formula, definition);
    if (entry->lines[KEY_MetricExpr])
        definition->line = entry->lines[KEY_MetricExpr];
    if (values[KEY_MetricThreshold]) {
        struct formula *threshold = arena_alloc(entry->arena, 1, sizeof *threshold);
        read_formula(entry, KEY_MetricThreshold, values[KEY_MetricThreshold], threshold,
                     definition);
        definition->threshold = threshold;
    }
    return 0;
}

static int add_entry(struct tables *tables, const struct tables *standard,
                     struct vendor_entry *entry, const struct definition *start)
{
    static const struct definition none;
    const char *refined = entry->values[KEY_ArchStdEvent];
    const struct definition *base = refined ? tables_find(standard, refined, NULL) : &none;
    if (!base)
        return fail(entry->why, TALLY_E_INVALID,
                    "%s:%u: no file beside mapfile.csv has the ArchStdEvent '%.80s'", entry->file,
                    entry->lines[KEY_ArchStdEvent], refined);
    if (entry->values[KEY_MetricExpr] && !entry->values[KEY_MetricName] && !base->is_metric)
        return fail(entry->why, TALLY_E_INVALID, "%s:%u: this MetricExpr lacks a MetricName",
                    entry->file, entry->lines[KEY_MetricExpr]);
    /* One entry can be an event and a metric over it. */
    for (bool again = true; again; entry->values[KEY_MetricName] = NULL) {
        again = entry->values[KEY_MetricName] && entry->values[KEY_EventName];
        struct definition definition = *start;
        int status = read_entry(entry, base, &definition);
        if (status < 0)
            return status;
        if (tables->arena.exhausted ||
            (definition.name && !array_push(&tables->definitions, definition)))
            return fail_memory(entry->why);
    }
    return 0;
}

int vendor_parse(struct tables *tables, const struct tables *standard, const char *file, char *text,
                 size_t size, const char *core, struct tally_error *why)
{
    struct definition start = { .file = arena_strdup(&tables->arena, file),
                                .pmu = arena_strdup(&tables->arena, core),
                                .from_user = true,
                                .from_vendor = true };
    struct flat_json json;
    int status = file_text_clean(text, size, file, why);
    if (status == 0)
        status = flat_json_open(&json, file, text, why);
    while (status == 0 && (status = flat_json_next_object(&json)) > 0) {
        struct vendor_entry entry = { .file = file, .arena = &tables->arena, .why = why };
        start.line = json.line;
        char *key, *value;
        while ((status = flat_json_next_member(&json, &key, &value)) > 0) {
            const struct vendor_key_words *known =
                value ? bsearch(key, keys, KEY_COUNT, sizeof *keys, compare_key) : NULL;
            if (known && value == json.scalar)
                value = arena_strdup(entry.arena, value);
            if (!known || !value || !*(value = text_trim(value)))
                continue;
            entry.values[known - keys] = value;
            entry.lines[known - keys] = json.line;
        }
        if (status == 0)
            status = add_entry(tables, standard, &entry, &start);
    }
    return status;
}
