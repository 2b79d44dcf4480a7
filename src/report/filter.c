#include "report/filter.h"

#include "base/text.h"
#include "report/view.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum verdict {
    REFUSED = 1,
    PASSED
};

static bool takes_text(const struct key *key)
{
    return key->column.type == COLUMN_TEXT || key->column.roles & COLUMN_SECTION;
}

/* Commas inside C++ template arguments and between the slashes of an event belong to the name. */
static size_t item_length(const struct key *key, const char *text)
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

/* Only * and ? are special: brackets are common in names. */
static int add_pattern(struct filter *filter, struct arena *arena, const char *item,
                       struct tally_error *why)
{
    char *pattern = arena_alloc(arena, strlen(item) + 1, 2);
    if (!pattern || !array_push(&filter->patterns, pattern))
        return fail_memory(why);
    for (; *item; *pattern++ = *item++)
        if (*item == '[' || *item == '\\')
            *pattern++ = '\\';
    return 0;
}

static int add_range(struct filter *filter, char *item, struct tally_error *why)
{
    char *dash = strchr(item, '-');
    if (dash)
        *dash = '\0';
    struct number_range range;
    if (!text_to_u64(text_trim(item), &range.first) ||
        !text_to_u64(dash ? text_trim(dash + 1) : item, &range.last) || range.last < range.first)
        return fail(why, TALLY_E_INVALID, "%s takes numbers and ranges such as 1,4-7, not '%s'",
                    filter->key->column.name, filter->typed);
    return array_push(&filter->ranges, range) ? 0 : fail_memory(why);
}

int filter_parse(struct filter *filter, struct report *report, const char *key,
                 const char *patterns, struct tally_error *why)
{
    *filter = (struct filter){ .typed = patterns };
    int status = key_find(key, &filter->key, why);
    /* A file's name may hold a comma. */
    if (status == 0 && takes_text(filter->key) && strchr(patterns, ',') &&
        patterns[strspn(patterns, ", ")])
        status = add_pattern(filter, &report->arena, patterns, why);
    while (status == 0 && *patterns) {
        size_t length = item_length(filter->key, patterns);
        char *item = arena_strndup(&report->arena, patterns, length);
        if (!item)
            return fail_memory(why);
        patterns += length + (patterns[length] != '\0');
        item = text_trim(item);
        if (*item)
            status = takes_text(filter->key) ? add_pattern(filter, &report->arena, item, why)
                                             : add_range(filter, item, why);
    }
    if (status == 0 && !filter->patterns.count && !filter->ranges.count)
        return fail(why, TALLY_E_INVALID, "the filter on %s is empty", filter->key->column.name);
    return status;
}

static bool matches(const struct filter *filter, const char *text)
{
    bool is_event = filter->key->column.roles & COLUMN_SECTION;
    /* An event also goes by its name without modifiers, and a symbol without its version. */
    const char *extra = is_event ? strrchr(text, ':') : strstr(text, "@@");
    extra = extra || is_event ? extra : strstr(text, "@GLIBC");
    char bare[256];
    snprintf(bare, sizeof bare, "%.*s", extra ? (int)(extra - text) : 0, text);
    int flags = is_event ? FNM_CASEFOLD : 0;
    for (size_t i = 0; i < filter->patterns.count; i++) {
        const char *pattern = filter->patterns.items[i];
        if (fnmatch(pattern, text, flags) == 0 || (extra && fnmatch(pattern, bare, flags) == 0))
            return true;
    }
    return false;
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
        struct number room;
        const char *text = key_text(report, filter->key, value, &room);
        verdict = matches(filter, text ? text : UNKNOWN_NAME) ? PASSED : REFUSED;
        report->arena.exhausted |= !map_put(&filter->verdicts, value, verdict);
    }
    return verdict == PASSED;
}

bool filter_passes(struct filter *filter, struct report *report, const struct hit *hit)
{
    bool passed = passes(filter, report, filter->key->value(report, hit));
    filter->has_matched |= passed;
    return passed;
}

void filter_free(struct filter *filter)
{
    free(filter->patterns.items);
    free(filter->ranges.items);
    map_free(&filter->verdicts);
}
