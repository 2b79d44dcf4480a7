#include "base/text.h"

#include "base/map.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char white_space[] = " \t\r\n\f\v";

bool text_starts(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (text_lower(*text) != text_lower(*prefix))
            return false;
    return true;
}

bool text_equal(const char *a, const char *b)
{
    return text_starts(a, b) && a[strlen(b)] == '\0';
}

const char *text_skip_bom(const char *text)
{
    static const char utf8[] = "\xef\xbb\xbf";
    if (text_starts(text, "\xff\xfe") || text_starts(text, "\xfe\xff"))
        return NULL;
    return text_starts(text, utf8) ? text + strlen(utf8) : text;
}

char *text_trim(char *text)
{
    text += strspn(text, white_space);
    size_t length = strlen(text);
    while (length && strchr(white_space, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

bool text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
    return from[length] == '\0';
}

bool text_to_u64(const char *text, uint64_t *value)
{
    bool hex = text_starts(text, "0x");
    const char *digits = hex ? text + 2 : text;
    if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0;
}

bool text_to_word(const char *text, uint64_t *value)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (*text != '0' || text[digits] || (digits != 8 && digits != 16))
        return text_to_u64(text, value);
    *value = strtoull(text, NULL, 16);
    return true;
}

double text_to_double(const char *text, char **end)
{
    /* For "C", newlocale returns a constant and cannot fail. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash_word(hash ^ (unsigned char)text_lower(*text));
    return hash;
}
