#include "demangle/demangle.h"

#include <libiberty/demangle.h>
#include <string.h>

enum {
    LONGEST_NAME = 4096
};

struct demangled_text {
    char *bytes;
    size_t size;
    size_t length; /* goes on growing when the bytes are full */
};

static void append(const char *part, size_t length, void *context)
{
    struct demangled_text *text = context;
    if (text->length + length < text->size) {
        memcpy(text->bytes + text->length, part, length);
        text->bytes[text->length + length] = '\0';
    }
    text->length += length;
}

static size_t length_before(const char *text, char end)
{
    size_t length = 0;
    while (text[length] && text[length] != end)
        length++;
    return length;
}

bool demangle(const char *mangled, enum spelling spelling, char *text, size_t size)
{
    static const int options[] = { 0, DMGL_PARAMS | DMGL_RET_DROP, DMGL_PARAMS };
    char bare[LONGEST_NAME];
    size_t length = length_before(mangled, '@');
    if (*mangled != '_' || length >= sizeof bare)
        return false;
    memcpy(bare, mangled, length);
    bare[length] = '\0';

    /* Rust's older names are valid C++ names too, so Rust goes first. */
    struct demangled_text result = { text, size, 0 };
    if (!rust_demangle_callback(bare, 0, append, &result)) {
        result.length = 0;
        bare[length_before(bare, '.')] = '\0';
        if (!cplus_demangle_v3_callback(bare, options[spelling], append, &result))
            return false;
    }
    append(mangled + length, strlen(mangled + length), &result);
    return result.length < size;
}

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Spares most symbols the demangling: the first word of a name is in its mangled form as it stands,
 * unless the mangling abbreviates it or it is a keyword. */
static bool lacks_first_word(const char *symbol, const char *typed)
{
    size_t length = 0;
    while (is_word_character(typed[length]))
        length++;
    char next = typed[length];
    if ((next && next != ':' && next != '(' && next != '<') || strncmp(typed, "std:", 4) == 0 ||
        strncmp(typed, "operator", 8) == 0 || strncmp(typed, "decltype", 8) == 0)
        return false;
    for (; *symbol; symbol++)
        if (!length || (*symbol == *typed && strncmp(symbol, typed, length) == 0))
            return false;
    return true;
}

static bool equal_but_for_spaces(const char *text, const char *typed)
{
    for (;; text++, typed++) {
        while (*text == ' ')
            text++;
        while (*typed == ' ')
            typed++;
        if (!*typed || *text != *typed)
            return !*typed && (!*text || *text == '@');
    }
}

bool symbol_has_name(const char *symbol, const char *typed)
{
    char text[LONGEST_NAME];
    size_t length = length_before(typed, '@');
    /* A report prints the version that a debug file has in the name. The dynamic table has none. */
    if (typed[length] && strcmp(typed + length, "@plt") != 0 && length < sizeof text &&
        !symbol[length_before(symbol, '@')]) {
        memcpy(text, typed, length);
        text[length] = '\0';
        return length && symbol_has_name(symbol, text);
    }
    length = strlen(typed);
    if (strncmp(symbol, typed, length) == 0)
        return !symbol[length] || symbol[length] == '.' || symbol[length] == '@';
    if (*symbol != '_' || lacks_first_word(symbol, typed))
        return false;
    int last = typed[length_before(typed, '(')] ? SPELLING_RETURN : SPELLING_SHORT;
    for (int spelling = SPELLING_SHORT; spelling <= last; spelling++)
        if (demangle(symbol, (enum spelling)spelling, text, sizeof text) &&
            equal_but_for_spaces(text, typed))
            return true;
    return false;
}
