#include "base/words.h"

#include "base/bits.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct words words_of(const char *format, ...)
{
    struct words words;
    va_list args;
    va_start(args, format);
    vsnprintf(words.text, sizeof words.text, format, args);
    va_end(args);
    words.length = strlen(words.text);
    return words;
}

struct words words_cut(const char *text, size_t most)
{
    int length = (int)strnlen(text, most);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return words_of("%.*s%s", length, text, text[length] ? "…" : "");
}

void words_add(struct words *words, const char *text)
{
    size_t length = strnlen(text, sizeof words->text - 1 - words->length);
    memcpy(words->text + words->length, text, length);
    words->length += length;
    words->text[words->length] = '\0';
}

void words_format(struct words *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(words->text + words->length, sizeof words->text - words->length, format, args);
    va_end(args);
    words->length += strlen(words->text + words->length);
}

void words_item(struct words *words, const char *item, size_t index, size_t count,
                const char *conjunction)
{
    if (index && index + 1 == count)
        words_format(words, " %s ", conjunction);
    else if (index)
        words_add(words, ", ");
    words_add(words, item);
}

void words_numbers(struct words *words, uint64_t set)
{
    const char *comma = "";
    for (int first = bits_next(set, -1); first >= 0; comma = ", ") {
        int last = first;
        while (bits_next(set, last) == last + 1)
            last++;
        if (last - first < 2)
            last = first;
        words_format(words, last > first ? "%s%d-%d" : "%s%d", comma, first, last);
        first = bits_next(set, last);
    }
}

static int find_word(const char *list, const char *word, size_t length)
{
    for (int position = 0; *list; position++) {
        size_t here = strcspn(list, ",");
        size_t same = 0;
        while (here == length && same < length && text_lower(list[same]) == text_lower(word[same]))
            same++;
        if (here == length && same == length)
            return position;
        list += here + (list[here] == ',');
    }
    return -1;
}

int list_find(const char *list, const char *word)
{
    return find_word(list, word, strlen(word));
}

uint64_t list_bits(const char *list, const char *words)
{
    uint64_t bits = 0;
    while (*words) {
        size_t length = strcspn(words, ",");
        int position = find_word(list, words, length);
        bits |= position < 0 ? 0 : BIT(position);
        words += length + (words[length] == ',');
    }
    return bits;
}

void list_word(struct words *words, const char *list, uint64_t position)
{
    for (; position && strchr(list, ','); position--)
        list = strchr(list, ',') + 1;
    words_format(words, "%.*s", (int)strcspn(list, ","), list);
}

int value_parse(uint64_t *value, const char *what, const char *text, uint64_t least, uint64_t most,
                const char *choices, struct tally_error *why)
{
    if (choices) {
        int position = list_find(choices, text);
        if (position < 0)
            return fail(why, TALLY_E_INVALID, "%s takes one of %s, not '%.100s'", what, choices,
                        text);
        *value = (uint64_t)position;
    } else if (!text_to_u64(text, value) || *value < least || *value > most) {
        return fail(why, TALLY_E_INVALID,
                    most > 0xffff
                        ? "%s takes a number from %" PRIu64 " to %#" PRIx64 ", not '%.100s'"
                        : "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%.100s'",
                    what, least, most, text);
    }
    return 0;
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    char text[1000];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (size_t i = 0; i < warnings->list.count; i++)
        if (strcmp(warnings->list.items[i], text) == 0)
            return;
    const char *copy = arena_strdup(warnings->arena, text);
    if (copy && !array_push(&warnings->list, copy))
        warnings->arena->exhausted = true;
}
