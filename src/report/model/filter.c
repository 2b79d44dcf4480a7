#include "report/model/filter.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

enum verdict {
    REFUSED = 1,
    PASSED
};

enum {
    LONGEST_NAME = 32 << 10
};

static bool takes_text(const struct report_key *key)
{
    return key->column.type == COLUMN_TEXT || key->column.roles & COLUMN_SECTION;
}

/* Commas inside C++ template arguments and between the slashes of an event belong to the name. */
static size_t item_length(const struct report_key *key, const char *text)
{
    size_t length = 0, depth = 0;
    for (bool in_terms = false; text[length]; length++) {
        char c = text[length];
        if (c == ',' && !depth && !in_terms)
            break;
        if (c == '/' && key->column.roles & COLUMN_SECTION)
            in_terms = !in_terms;
        else if (c == '(' || (c == '<' && strchr(text + length, '>')))
            depth++;
        else if ((c == ')' || c == '>') && depth)
            depth--;
    }
    return length;
}

static void drop_spaces(char *text)
{
    for (const char *from = text; (*text = *from); from++)
        text += *from != ' ';
}

/* In "f(char*)", "list<int**>" and "operator*(int)", the star is part of the name. */
static bool is_literal_star(const char *name, const char *star)
{
    const char *after = star + strspn(star, "*");
    while (star > name && star[-1] == '*')
        star--;
    if (star - name >= 8 && text_starts(star - 8, "operator") && *after && strchr("(=", *after))
        return true;
    return star > name && !strchr("(<,:", star[-1]) && *after &&
           (strchr(",)>&", *after) || text_starts(after, "const"));
}

/* Other tools show a symbol with its version, as in write@@GLIBC_2.2.5. */
static void drop_version(char *name)
{
    char *version = strstr(name, "@@");
    if (version || (version = strstr(name, "@GLIBC")))
        *version = '\0';
}

/* Only * and ? are special: brackets are common in names. */
static void add_pattern(struct filter *filter, struct pool *pool, const char *typed)
{
    bool is_name = filter->key->traits & KEY_IS_NAME;
    char *item = pool_strdup(pool, typed), *pattern = pool_alloc(pool, strlen(typed) + 1, 2);
    pool_push(pool, &filter->patterns, pattern);
    if (is_name) {
        drop_spaces(item);
        drop_version(item);
    }
    for (const char *at = item; *at; *pattern++ = *at++)
        if (*at == '[' || *at == '\\' || (is_name && *at == '*' && is_literal_star(item, at)))
            *pattern++ = '\\';
}

static int add_range(struct filter *filter, struct pool *pool, char *item, struct tally_error *why)
{
    char *dash = strchr(item, '-');
    if (dash)
        *dash = '\0';
    struct number_range range;
    if (!text_to_u64(text_trim(item), &range.first) ||
        !text_to_u64(dash ? text_trim(dash + 1) : item, &range.last) || range.last < range.first)
        return fail(why, TALLY_E_INVALID, "%s takes numbers and ranges such as 1,4-7, not '%s'",
                    filter->key->column.name, filter->typed);
    pool_push(pool, &filter->ranges, range);
    return 0;
}

int filter_parse(struct filter *filter, struct report *report, const char *key,
                 const char *patterns, struct tally_error *why)
{
    *filter = (struct filter){ .typed = patterns };
    int status = key_find(key, &filter->key, why);
    /* A file's name may hold a comma. */
    if (status == 0 && takes_text(filter->key) && strchr(patterns, ',') &&
        patterns[strspn(patterns, ", ")])
        add_pattern(filter, report->pool, patterns);
    while (status == 0 && *patterns) {
        size_t length = item_length(filter->key, patterns);
        char *item = text_trim(pool_printf(report->pool, "%.*s", (int)length, patterns));
        patterns += length + (patterns[length] != '\0');
        if (*item && takes_text(filter->key))
            add_pattern(filter, report->pool, item);
        else if (*item)
            status = add_range(filter, report->pool, item, why);
        /* Several mangled names can stand for one function, such as those of a constructor. */
        char full[LONGEST_NAME];
        if (filter->key->traits & KEY_IS_NAME && !report->opts->mangled &&
            demangle(item, SPELLING_PARAMETERS, full, sizeof full))
            add_pattern(filter, report->pool, full);
    }
    if (status == 0 && !filter->patterns.count && !filter->ranges.count)
        return fail(why, TALLY_E_INVALID, "the filter on %s is empty", filter->key->column.name);
    return status;
}

static bool matches_spelling(const char *pattern, char *text)
{
    drop_spaces(text);
    drop_version(text);
    return fnmatch(pattern, text, 0) == 0;
}

/* Only a pattern that looks mangled is tried on a mangled name, and only one with a parenthesis on
 * parameters. Otherwise "*int*" would match functions for reasons that the report does not show. */
static bool matches_name(const char *pattern, const struct symbol_name *name)
{
    char text[LONGEST_NAME];
    text_copy(text, sizeof text, *pattern == '_' ? name->linker : name->brief);
    bool matched = matches_spelling(pattern, text);
    int last = strchr(pattern, '(') ? SPELLING_RETURN : SPELLING_SHORT;
    for (int spelling = SPELLING_SHORT; !matched && spelling <= last; spelling++)
        matched = demangle(name->linker, (enum spelling)spelling, text, sizeof text) &&
                  matches_spelling(pattern, text);
    return matched;
}

static bool matches_value(const struct report *report, const struct report_key *key,
                          const char *pattern, uint64_t value)
{
    if (value != ABSENT && key->traits & KEY_IS_NAME)
        return matches_name(pattern, (const struct symbol_name *)(uintptr_t)value);
    struct number room;
    const char *known = key_text(report, key, value, &room);
    char text[LONGEST_NAME];
    text_copy(text, sizeof text, known ? known : UNKNOWN_NAME);
    /* An event's modifiers may be left out. */
    int flags = key->column.roles & COLUMN_SECTION ? FNM_CASEFOLD : 0;
    char *colon = flags ? strrchr(text, ':') : NULL;
    if (colon && fnmatch(pattern, text, flags) != 0)
        *colon = '\0';
    return fnmatch(pattern, text, flags) == 0;
}

static bool passes(struct filter *filter, struct report *report, uint64_t value)
{
    if (!filter->patterns.count) {
        for (size_t i = 0; i < filter->ranges.count && value != ABSENT; i++)
            if (value >= filter->ranges.items[i].first && value <= filter->ranges.items[i].last)
                return true;
        return false;
    }
    uint64_t verdict = map_get(&filter->verdicts, value);
    if (!verdict) {
        verdict = REFUSED;
        for (size_t i = 0; i < filter->patterns.count; i++)
            if (matches_value(report, filter->key, filter->patterns.items[i], value))
                verdict = PASSED;
        pool_put(report->pool, &filter->verdicts, value, verdict);
    }
    return verdict == PASSED;
}

bool filter_passes(struct filter *filter, struct report *report, const struct sample_point *point)
{
    bool passed = passes(filter, report, key_value(report, filter->key, point));
    filter->has_matched |= passed;
    return passed;
}
