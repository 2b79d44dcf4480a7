/* The string functions that the compiler, the decoder and the translator call. */
#include "translator/support/sys.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

int memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *a = left;
    const uint8_t *b = right;
    for (uint64_t x, y; size >= 8; size -= 8, a += 8, b += 8) {
        __builtin_memcpy(&x, a, 8);
        __builtin_memcpy(&y, b, 8);
        if (x != y)
            break;
    }
    for (; size; size--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strcmp(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (uint8_t)*a - (uint8_t)*b;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

bool text_has_prefix(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return !*prefix;
}

char *text_put_number(char *to, uint64_t number)
{
    char *end = to + 1;
    for (uint64_t rest = number / 10; rest; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > to; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

uint64_t text_take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    return number;
}

uint64_t text_take_hex(const char **text)
{
    uint64_t number = 0;
    for (char c; (c = **text);) {
        ++*text;
        if (c >= '0' && c <= '9')
            number = number << 4 | (uint64_t)(c - '0');
        else if (c >= 'a' && c <= 'f')
            number = number << 4 | (uint64_t)(c - 'a' + 10);
        else
            break;
    }
    return number;
}

char *text_put(char *to, size_t size, const char *from)
{
    while (--size && *from)
        *to++ = *from++;
    *to = '\0';
    return to;
}
