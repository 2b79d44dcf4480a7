/* Puts an event's description together from its family's and from the rest of its name. */
#include "plan/itanium/itanium.h"

#include <string.h>

/* The length of the longest entry of a comma-separated list that is whole words at the start of
 * `name`, or 0. */
static size_t longest_start(const char *list, const char *name)
{
    size_t longest = 0;
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length > longest && strncmp(list, name, length) == 0 && strchr("_", name[length]))
            longest = length;
        list += length + (list[length] == ',');
    }
    return longest;
}

/* Finds the row that matches the longest start of *name, and advances *name past that. With
 * `lists`, only rows of those lists and of "any" are considered, and "any" loses a tie. */
static bool take_row(const struct tsv *table, const char *column, const char *lists,
                     const char **name, size_t *found)
{
    size_t longest = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        size_t length = longest_start(tsv_text(table, row, column), *name);
        if (!length || length < longest)
            continue;
        const char *list = tsv_text(table, row, "list");
        if (!lists || list_find(lists, list) >= 0 || (length > longest && !strcmp(list, "any"))) {
            longest = length;
            *found = row;
        }
    }
    *name += longest + ((*name)[longest] == '_');
    return longest > 0;
}

bool itanium_describe(const struct tally_pmu *pmu, const struct pmu_event *event,
                      struct words *words)
{
    const struct itanium *ia64 = pmu->family_data;
    const char *rest = event->name;
    size_t row = 0;
    if (!take_row(&ia64->families, "family", NULL, &rest, &row))
        return false;
    words_add(words, tsv_text(&ia64->families, row, "description"));
    const char *lists = tsv_text(&ia64->families, row, "variants");

    for (const char *joint = ": "; *rest;) {
        if (longest_start("OR", rest)) {
            rest += strlen("OR_");
            joint = " or ";
        }
        if (!take_row(&ia64->variants, "words", lists, &rest, &row))
            return false;
        const char *meaning = tsv_text(&ia64->variants, row, "meaning");
        if (*meaning) {
            words_format(words, "%s%s", joint, meaning);
            joint = ", ";
        }
    }
    return true;
}
