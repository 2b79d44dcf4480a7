#include "results/json_reader.h"

#include "base/text.h"
#include "output/safe_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int json_peek(struct json_reader *reader)
{
    int next;
    while ((next = getc_unlocked(reader->file)) > 0 && strchr(" \t\r\n", next))
        reader->line += next == '\n';
    return ungetc(next, reader->file);
}

struct value_feed {
    struct json_reader *reader;
    bool is_word; /* a number, true, false or null, which only the character behind it ends */
};

/* Stops wherever the value could end, so that Jansson takes nothing that follows it. */
static size_t feed_value(void *buffer, size_t size, void *context)
{
    struct value_feed *feed = context;
    FILE *file = feed->reader->file;
    size_t count = 0;
    for (int next; count < size && (next = getc_unlocked(file)) != EOF;) {
        if (feed->is_word && strchr(",]} \t\r\n", next)) {
            ungetc(next, file);
            break;
        }
        ((char *)buffer)[count++] = (char)next;
        feed->reader->line += next == '\n';
        if (next == '}' || next == ']' || next == '"')
            break;
    }
    return count;
}

static int syntax_error(const struct json_reader *reader, int line, const char *problem)
{
    if (ferror(reader->file))
        return fail_errno(reader->why, "cannot read it");
    if (feof(reader->file))
        return fail(reader->why, TALLY_E_DAMAGED, "it is cut short at line %d", line);
    return fail(reader->why, TALLY_E_DAMAGED, "line %d: %s", line, problem);
}

int json_read_value(struct json_reader *reader, json_t **value)
{
    int first = json_peek(reader);
    int first_line = reader->line;
    struct value_feed feed = { reader, first != '{' && first != '[' && first != '"' };
    json_error_t error;
    errno = 0;
    *value =
        json_load_callback(feed_value, &feed, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (*value)
        return 0;
    /* Jansson reports a lack of memory as a fault in the text. */
    if (errno == ENOMEM)
        return fail_memory(reader->why);
    return syntax_error(reader, first_line + error.line - 1, error.text);
}

static bool take(struct json_reader *reader, int wanted)
{
    return json_peek(reader) == wanted && getc_unlocked(reader->file) == wanted;
}

int json_read_members(struct json_reader *reader, int (*visit)(void *context, const char *key),
                      void *context)
{
    bool is_object = take(reader, '{');
    if (!is_object && !take(reader, '['))
        return syntax_error(reader, reader->line, "an object or a list is expected");
    int status = 0;
    for (bool is_first = true; status == 0 && !take(reader, is_object ? '}' : ']');
         is_first = false) {
        json_t *key = NULL;
        if (!is_first && !take(reader, ','))
            status = syntax_error(reader, reader->line, "a comma is expected");
        if (status == 0 && is_object)
            status = json_read_value(reader, &key);
        if (status == 0 && is_object && !(json_is_string(key) && take(reader, ':')))
            status = syntax_error(reader, reader->line, "a key and a colon are expected");
        if (status == 0)
            status = visit(context, json_string_value(key));
        json_decref(key);
    }
    return status;
}

const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *result_keep_unescaped(struct result *result, const char *text)
{
    char *bytes = text && strchr(text, '\\') ? strdup(text) : NULL;
    if (bytes)
        safe_unescape(bytes);
    const char *kept = result_keep(result, bytes ? bytes : text);
    free(bytes);
    return kept;
}

/* The number that `name_of` gives this word; 0 for no word, and -1 for an unknown one. */
#define FIND_WORD(number, word, name_of)                                                           \
    do {                                                                                           \
        (number) = (word) ? -1 : 0;                                                                \
        for (unsigned at = 0; (word) && at < MOST_WORDS; at++)                                     \
            if ((number) < 0 && name_of(at) && text_equal(word, name_of(at)))                      \
                (number) = (int)at;                                                                \
    } while (0)

int json_read_marks(const json_t *object, struct result *result, struct tally_reading *reading,
                    struct tally_error *why)
{
    enum {
        MOST_WORDS = 8
    };
    const char *words[] = { json_text(object, "source"), json_text(object, "quality"),
                            json_text(object, "rings") };
    int found[COUNT_OF(words)];
    FIND_WORD(found[0], words[0], tally_source_name);
    FIND_WORD(found[1], words[1], tally_quality_name);
    FIND_WORD(found[2], words[2], tally_rings_name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (found[i] < 0)
            return fail(why, TALLY_E_DAMAGED, "'%.100s' is no source, quality or ring", words[i]);
    reading->source = (enum tally_source)found[0];
    reading->quality = (enum tally_quality)found[1];
    reading->rings = (uint32_t)found[2];
    reading->unit = result_keep_unescaped(result, json_text(object, "unit"));
    reading->reason = result_keep_unescaped(result, json_text(object, "reason"));
    reading->translated = json_is_true(json_object_get(object, "translated"));
    return 0;
}
