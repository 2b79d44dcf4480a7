#include "base/suggest.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

static bool alike(char a, char b)
{
    return text_lower(a) == text_lower(b) || (strchr("-_", a) && strchr("-_", b));
}

/* Edit distance in which swapping two neighbours is one edit. Stops once it is above `most`. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
                            size_t most)
{
    size_t rows[3][SUGGEST_LONGEST];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        size_t nearest = row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(MIN(row[j - 1], above[j]) + 1,
                         above[j - 1] + (alike(a[i - 1], b[j - 1]) ? 0 : 1));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            nearest = MIN(nearest, row[j]);
        }
        if (nearest > most)
            return nearest;
    }
    return rows[a_length % 3][b_length];
}

void suggest_offer(struct suggestions *suggestions, const char *name)
{
    size_t typed_length = strlen(suggestions->typed);
    size_t length = strlen(name);
    if (typed_length >= SUGGEST_LONGEST || length >= SUGGEST_LONGEST)
        return;

    size_t tolerated = 1 + typed_length / 4;
    /* A name that contains what was typed is suggested too, but after those with a typo. */
    if (typed_length >= 4 && strcasestr(name, suggestions->typed))
        tolerated = length;
    if (length > typed_length + tolerated || typed_length > length + tolerated)
        return;
    size_t distance = edit_distance(suggestions->typed, typed_length, name, length, tolerated);
    if (distance > tolerated)
        return;

    size_t place = 0;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (text_equal(suggestions->best[i].name, name))
            return;
        place += suggestions->best[i].distance <= distance;
    }
    if (place == SUGGEST_MOST)
        return;
    suggestions->count = MIN(suggestions->count + 1, SUGGEST_MOST);
    for (size_t i = suggestions->count - 1; i > place; i--)
        suggestions->best[i] = suggestions->best[i - 1];
    suggestions->best[place].distance = distance;
    text_copy(suggestions->best[place].name, SUGGEST_LONGEST, name);
}

bool suggest_append(const struct suggestions *suggestions, struct tally_error *why)
{
    for (size_t i = 0; i < suggestions->count; i++) {
        bool last = i + 1 == suggestions->count;
        const char *before = last ? " or " : ", ";
        error_append(why, "%s%s%s", i ? before : "; did you mean ", suggestions->best[i].name,
                     last ? "?" : "");
    }
    return suggestions->count > 0;
}
