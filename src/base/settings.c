#include "base/settings.h"

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

/* The length of the key that `text` starts with; 0 unless '=' follows it. A C++ name in a value,
 * such as "Set<int, long>::operator=", holds no key. */
static size_t key_length(const char *text)
{
    size_t length = 0;
    while (text_is_name_character(text[length]))
        length++;
    if (length == strlen("operator") && text_starts(text, "operator"))
        return 0;
    return text[length + strspn(text + length, " \t")] == '=' ? length : 0;
}

/* The length of the value that `text` starts with, without the separators that follow it. */
static size_t value_length(const char *text)
{
    for (size_t length = 0;;) {
        length += strcspn(text + length, separators);
        size_t next = length + strspn(text + length, separators);
        if (!text[next] || key_length(text + next))
            return length;
        length = next;
    }
}

int settings_parse(const char *settings, setting_taker *take, void *context,
                   struct tally_error *why)
{
    char *copy = strdup(settings ? settings : "");
    if (!copy)
        return fail_memory(why);
    int status = 0;
    for (char *key = copy; status >= 0 && *(key += strspn(key, separators));) {
        size_t length = key_length(key);
        if (!length) {
            status = fail(why, TALLY_E_INVALID, "expected NAME=VALUE, not '%.100s'", key);
            break;
        }
        char *value = strchr(key, '=') + 1;
        char *end = value + value_length(value);
        char *rest = *end ? end + 1 : end;
        key[length] = *end = '\0';
        status = take(context, key, text_trim(value), why);
        key = rest;
    }
    free(copy);
    return status;
}

const char *settings_first_filter(const char *settings)
{
    static const char *const filters[] = { "irange", "drange", "opcode" };
    for (const char *key = settings; key && *key; key += value_length(key)) {
        key += strspn(key, separators);
        for (size_t i = 0; i < COUNT_OF(filters); i++)
            if (key_length(key) == strlen(filters[i]) && text_starts(key, filters[i]))
                return filters[i];
    }
    return NULL;
}
