#include "backend/soft/settings.h"

#include "backend/soft/machine.h"
#include "base/array.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_CODE_BYTES = 96 << 20,
    /* With fewer, the hot copies slow a large program such as a compiler. */
    DEFAULT_HOT_RUNS = 200000,
    LEAST_CODE_BYTES = 32 << 10,
    MOST_CODE_BYTES = 256 << 20,
    FASTEST_CLOCK = 1000,
    MOST_WAYS = 1024,
    MOST_LINES = 1 << 25,
};

static const char *const cache_names[CACHE_COUNT] = { "l1i", "l1d", "l2", "llc", "itlb", "dtlb" };

/* "48k" and "0x100" too. */
static bool parse_size(char *text, uint64_t *value)
{
    text = text_trim(text);
    char *last = text + strlen(text) - (*text != '\0');
    const char *unit = *last ? strchr("kmg", text_lower(*last)) : NULL;
    int shift = !unit ? 0 : *unit == 'k' ? 10 : *unit == 'm' ? 20 : 30;
    if (unit)
        *last = '\0';
    if (!text_to_u64(text, value) || *value >> 33)
        return false;
    *value <<= shift;
    return true;
}

static int parse_geometry(struct soft_geometry *geometry, enum soft_cache which, char *value,
                          struct tally_error *why)
{
    bool is_tlb = which >= CACHE_ITLB;
    uint64_t parts[3] = { 0, 0, is_tlb ? 4096 : 0 };
    size_t count = 0;
    bool valid = true;
    for (char *part; valid && (part = strsep(&value, ","));)
        valid = count < COUNT_OF(parts) && parse_size(part, &parts[count++]);
    uint64_t ways = parts[1];
    uint64_t line = parts[2];
    valid =
        valid && ways && ways <= MOST_WAYS && line >= 16 && line <= 1 << 30 && !(line & (line - 1));
    uint64_t lines = !valid ? 0 : is_tlb ? parts[0] : parts[0] % line ? 0 : parts[0] / line;
    unsigned most = which == CACHE_L2 || which == CACHE_LLC ? MOST_LINES : SOFT_MOST_FIRST_LINES;
    if (!lines || lines % ways || lines > most)
        return fail(why, TALLY_E_INVALID, "%s takes %s, with at most %d ways and %u lines",
                    cache_names[which],
                    is_tlb ? "ENTRIES,WAYS[,PAGE] as in 64,4: whole sets, and a page that is a "
                             "power of two"
                           : "BYTES,WAYS,LINE as in 32768,8,64: whole sets, and a line that is a "
                             "power of two from 16",
                    MOST_WAYS, most);
    *geometry = (struct soft_geometry){ (uint32_t)(lines / ways), (uint32_t)ways,
                                        (uint32_t)__builtin_ctzll(line) };
    return 0;
}

static int parse_range(struct soft_range_filter *filter, const char *key, char *value,
                       struct tally_error *why)
{
    if (filter->given)
        return fail(why, TALLY_E_INVALID, "%s is given twice, and the soft PMU takes one", key);
    filter->given = true;
    char *dash = strchr(value, '-');
    bool is_symbol = *value && *value != '-' && (*value < '0' || *value > '9');
    if (is_symbol)
        return text_copy(filter->symbol, sizeof filter->symbol, value)
                   ? 0
                   : fail(why, TALLY_E_LIMIT, "%s takes a symbol of at most %d characters", key,
                          SOFT_SYMBOL_SIZE - 1);
    if (dash)
        *dash = '\0';
    if (!dash || !text_to_word(text_trim(value), &filter->range.start) ||
        !text_to_word(text_trim(dash + 1), &filter->range.end) ||
        filter->range.start >= filter->range.end)
        return fail(why, TALLY_E_INVALID,
                    "%s takes a symbol, or START-END as in 0x1130-0x1180, where END is the first "
                    "address past the range",
                    key);
    return 0;
}

/* The decoder knows each condition by one name: je is its jz. */
static void respell(char *pattern, size_t size)
{
    static const char *const heads[] = { "j", "set", "cmov" };
    static const char *const conditions[][2] = {
        { "e", "z" },   { "ne", "nz" }, { "a", "nbe" }, { "ae", "nb" }, { "g", "nle" },
        { "ge", "nl" }, { "c", "b" },   { "nc", "nb" }, { "na", "be" }, { "nae", "b" },
        { "ng", "le" }, { "nge", "l" }, { "pe", "p" },  { "po", "np" },
    };
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        for (size_t k = 0; text_starts(pattern, heads[i]) && k < COUNT_OF(conditions); k++)
            if (text_equal(pattern + strlen(heads[i]), conditions[k][0]))
                snprintf(pattern, size, "%s%s", heads[i], conditions[k][1]);
}

static int parse_opcodes(struct soft_filter *filter, char *value,
                         const struct soft_translator *translator, struct tally_error *why)
{
    filter->has_opcodes = true;
    for (char *given; translator && (given = strsep(&value, ",|"));) {
        char pattern[64];
        text_copy(pattern, sizeof pattern, text_trim(given));
        respell(pattern, sizeof pattern);
        bool matched = false;
        const char *name;
        for (uint32_t i = 1; (name = translator->mnemonic(i)); i++) {
            if (fnmatch(pattern, name, FNM_CASEFOLD) == 0) {
                filter->opcodes[i / 64] |= (uint64_t)1 << i % 64;
                matched = true;
            }
        }
        if (!matched)
            return fail(why, TALLY_E_INVALID,
                        "no instruction matches the opcode '%s'; give Intel's mnemonics without a "
                        "size suffix, or patterns, as in 'div,vfmadd*'",
                        pattern);
    }
    return 0;
}

static int parse_switch(bool *flag, const char *key, const char *value, struct tally_error *why)
{
    *flag = strcmp(value, "1") == 0;
    return *flag || strcmp(value, "0") == 0 ? 0
                                            : fail(why, TALLY_E_INVALID, "%s takes 0 or 1", key);
}

static int parse_negated_switch(bool *is_off, const char *key, const char *value,
                                struct tally_error *why)
{
    int status = parse_switch(is_off, key, value, why);
    *is_off = !*is_off;
    return status;
}

static int take_setting(struct soft_config *config, const char *key, char *value,
                        const struct soft_translator *translator, struct tally_error *why)
{
    struct soft_filter *filter = &config->filter;
    if (text_equal(key, "irange"))
        return parse_range(&filter->code, key, value, why);
    if (text_equal(key, "drange"))
        return parse_range(&filter->data, key, value, why);
    if (text_equal(key, "irange.invert"))
        return parse_switch(&filter->code.inverted, key, value, why);
    if (text_equal(key, "drange.invert"))
        return parse_switch(&filter->data.inverted, key, value, why);
    if (text_equal(key, "irange.nofine")) /* ranges are always exact here */
        return parse_switch(&(bool){ false }, key, value, why);
    if (text_equal(key, "collect-at-start"))
        return parse_negated_switch(&config->starts_toggled_off, key, value, why);
    if (text_equal(key, "client-requests"))
        return parse_negated_switch(&config->ignores_requests, key, value, why);
    if (text_equal(key, "repeatable"))
        return parse_switch(&config->repeatable, key, value, why);
    if (text_equal(key, "aslr"))
        return parse_switch(&config->has_random_layout, key, value, why);
    if (text_equal(key, "opcode"))
        return parse_opcodes(filter, value, translator, why);
    for (enum soft_cache which = 0; which < CACHE_COUNT; which++)
        if (text_equal(key, cache_names[which]) || (which == CACHE_LLC && text_equal(key, "l3")))
            return parse_geometry(&config->geometry[which], which, value, why);
    uint64_t size;
    if (text_equal(key, "hot-runs")) {
        if (!parse_size(value, &size) || !size || size > INT32_MAX)
            return fail(why, TALLY_E_INVALID, "hot-runs takes a number from 1 to %d", INT32_MAX);
        config->hot_runs = (uint32_t)size;
        return 0;
    }
    if (text_equal(key, "clock-rate")) {
        if (!parse_size(value, &size) || !size || size > FASTEST_CLOCK)
            return fail(why, TALLY_E_INVALID, "clock-rate takes a number from 1 to %d",
                        FASTEST_CLOCK);
        config->clock_rate = (uint32_t)size;
        return 0;
    }
    if (!text_equal(key, "code-cache"))
        return fail(why, TALLY_E_INVALID,
                    "the soft PMU has no setting '%.40s'; it has irange, drange, irange.invert, "
                    "drange.invert, opcode, l1i, l1d, l2, llc, itlb, dtlb, collect-at-start, "
                    "client-requests, repeatable, clock-rate, aslr, code-cache and hot-runs",
                    key);
    if (!parse_size(value, &size) || size < LEAST_CODE_BYTES || size > MOST_CODE_BYTES)
        return fail(why, TALLY_E_INVALID, "code-cache takes a size from 32k to 256m");
    config->code_bytes = (uint32_t)size;
    return 0;
}

struct settings_target {
    struct soft_config *config;
    const struct soft_translator *translator;
};

static int take_copy(void *context, const char *key, const char *value, struct tally_error *why)
{
    const struct settings_target *target = context;
    char *copy = strdup(value);
    int status =
        copy ? take_setting(target->config, key, copy, target->translator, why) : fail_memory(why);
    free(copy);
    return status;
}

int soft_settings_parse(struct soft_config *config, const char *settings,
                        const struct soft_translator *translator, struct tally_error *why)
{
    memset(config, 0, sizeof *config);
    config->code_bytes = DEFAULT_CODE_BYTES;
    config->hot_runs = DEFAULT_HOT_RUNS;
    int status =
        settings_parse(settings, take_copy, &(struct settings_target){ config, translator }, why);
    const struct soft_filter *filter = &config->filter;
    if (status == 0 &&
        (filter->code.inverted > filter->code.given || filter->data.inverted > filter->data.given))
        return fail(why, TALLY_E_INVALID, "there is no range to invert");
    return status < 0 ? status : soft_machine_configure(config, why);
}
