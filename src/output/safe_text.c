#include "output/safe_text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* The bytes of the character at `text`, 0 if it is none, and its columns, -1 for a control. */
static size_t next_character(const char *text, int *columns)
{
    if ((unsigned char)*text < 0x80) {
        *columns = *text >= ' ' && *text != 0x7f ? 1 : -1;
        return 1;
    }
    /* tally's own signs are not worth the loading of a locale, which a small system also lacks. */
    static const char own[] = "µ±…─│┌└┬┴━┃┏┗┳┻";
    size_t size = (*text & 0xe0) == 0xc0 ? 2 : 3;
    if ((*text & 0xc0) == 0xc0 && strnlen(text, size) == size &&
        memmem(own, sizeof own, text, size)) {
        *columns = 1;
        return size;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t before = uselocale(utf8);
    wchar_t character = 0;
    mbstate_t state = { 0 };
    size_t length = mbrtowc(&character, text, strnlen(text, 4), &state);
    *columns = wcwidth(character);
    uselocale(before);
    return length <= 4 && character <= 0x10ffff ? length : 0;
}

/* The byte that a \xNN at `text` stands for; 0 if this file would never write that escape. */
static unsigned char escaped_byte(const char *text, bool keep_controls)
{
    static const char digits[] = "0123456789abcdef";
    if (text[0] != '\\' || text[1] != 'x' || strspn(text + 2, digits) < 2)
        return 0;
    unsigned long byte = strtoul((char[]){ text[2], text[3], 0 }, NULL, 16);
    bool is_control = byte < ' ' || byte == 0x7f;
    return byte >= 0x80 || byte == '\\' || (is_control && !keep_controls) ? (unsigned char)byte : 0;
}

static size_t print_span(FILE *file, const char *text, const char *end, bool keep_controls)
{
    size_t width = 0;
    while (text < end) {
        int columns;
        size_t length = next_character(text, &columns);
        if (length && (columns >= 0 || keep_controls) && !escaped_byte(text, keep_controls)) {
            if (file)
                fwrite_unlocked(text, 1, length, file);
            width += columns > 0 ? (size_t)columns : 0;
            text += length;
        } else {
            if (file)
                fprintf(file, "\\x%02x", (unsigned char)*text);
            width += 4;
            text++;
        }
    }
    return width;
}

size_t safe_print(FILE *file, const char *text)
{
    return print_span(file, text, text + strlen(text), false);
}

size_t safe_print_part(FILE *file, const char *text, size_t length)
{
    return print_span(file, text, text + length, false);
}

void safe_print_wrapped(FILE *file, const char *text, size_t indent, size_t width)
{
    size_t column = indent;
    while (*text) {
        const char *word = text + strspn(text, " ");
        const char *end = word + strcspn(word, " ");
        if (width && column > indent && column + print_span(NULL, text, end, false) > width) {
            fprintf(file, "\n%*s", (int)indent, "");
            column = indent;
            text = word;
        }
        column += print_span(file, text, end, false);
        text = end;
    }
}

void safe_print_json(FILE *file, const char *text)
{
    for (size_t length; *text; text += length) {
        int columns;
        length = next_character(text, &columns);
        if (!length || escaped_byte(text, true)) {
            fprintf(file, "\\\\x%02x", (unsigned char)*text);
            length = 1;
        } else if (*text == '"' || *text == '\\') {
            fprintf(file, "\\%c", *text);
        } else if ((unsigned char)*text < ' ' || *text == '<') {
            fprintf(file, "\\u%04x", (unsigned char)*text);
        } else {
            fwrite_unlocked(text, 1, length, file);
        }
    }
}

void safe_unescape(char *text)
{
    for (const char *from = text; *from; text++) {
        unsigned char byte = escaped_byte(from, true);
        *text = (char)(byte ? byte : *from);
        from += byte ? strlen("\\xNN") : 1;
    }
    *text = '\0';
}

char *safe_utf8(const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *file = open_memstream(&copy, &size);
    if (!file)
        return NULL;
    print_span(file, text, text + strlen(text), true);
    if (fclose(file) == 0)
        return copy;
    free(copy);
    return NULL;
}
