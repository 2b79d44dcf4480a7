#include "catalog/flat_json.h"

#include "base/text.h"

#include <string.h>

static char peek(struct flat_json *json)
{
    for (;; json->cursor++) {
        char c = *json->cursor;
        if (c == '\n') {
            json->line++;
            json->line_start = json->cursor + 1;
        } else if (c != ' ' && c != '\t') {
            return c;
        }
    }
}

static int expected(const struct flat_json *json, const char *what)
{
    return fail(json->why, TALLY_E_INVALID, "%s:%u:%td: %sexpected %s", json->file, json->line,
                json->cursor - json->line_start + 1, *json->cursor ? "" : "the file ends early; ",
                what);
}

static bool take(struct flat_json *json, char sign)
{
    bool found = peek(json) == sign;
    json->cursor += found;
    return found;
}

static bool take_code_unit(struct flat_json *json, uint64_t *unit)
{
    char digits[7] = "0x";
    if (strncmp(json->cursor, "\\u", 2) != 0 || strnlen(json->cursor, 6) < 6)
        return false;
    memcpy(digits + 2, json->cursor + 2, 4);
    if (!text_to_u64(digits, unit))
        return false;
    json->cursor += 6;
    return true;
}

/* Writes one escaped character as UTF-8, which is never longer than its escape. */
static bool take_escape(struct flat_json *json, char **out)
{
    uint64_t code, low;
    if (json->cursor[1] && strchr("\"\\/bfnrt", json->cursor[1])) {
        /* Descriptions are shown on one line. */
        code = json->cursor[1] >= 'a' ? ' ' : (uint64_t)json->cursor[1];
        json->cursor += 2;
    } else if (!take_code_unit(json, &code)) {
        return false;
    }
    if (code >> 10 == 0xd800 >> 10 && take_code_unit(json, &low))
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    else if (!code || code >> 11 == 0xd800 >> 11)
        code = 0xfffd;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *(*out)++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more--)
        *(*out)++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return true;
}

static int take_string(struct flat_json *json, char **string, const char *what)
{
    if (!take(json, '"'))
        return expected(json, what);
    char *out = json->cursor;
    *string = out;
    for (;;) {
        size_t length = strcspn(json->cursor, "\"\\\n");
        if (out != json->cursor)
            memmove(out, json->cursor, length);
        out += length;
        json->cursor += length;
        if (*json->cursor == '"')
            break;
        if (*json->cursor != '\\')
            return expected(json, "a closing quote");
        if (!take_escape(json, &out))
            return expected(json, "an escape such as \\\\ or \\n");
    }
    *out = '\0';
    json->cursor++;
    return 0;
}

/* Passes over an array or object. No member that tally uses has one. */
static int skip_nested(struct flat_json *json)
{
    size_t depth = 0;
    do {
        char *unused;
        char c = peek(json);
        if (!c)
            return expected(json, "a closing bracket");
        if (c == '"' && take_string(json, &unused, "") < 0)
            return TALLY_E_INVALID;
        json->cursor += c != '"';
        depth += c == '[' || c == '{';
        depth -= c == ']' || c == '}';
    } while (depth);
    return 0;
}

static int take_value(struct flat_json *json, char **value)
{
    *value = NULL;
    char c = peek(json);
    if (c == '"')
        return take_string(json, value, "");
    if (c == '[' || c == '{')
        return skip_nested(json);
    size_t length = strcspn(json->cursor, ",}] \t\n");
    if (length >= sizeof json->scalar)
        return expected(json, "a value");
    text_copy(json->scalar, length + 1, json->cursor);
    char *end;
    text_to_double(json->scalar, &end);
    bool is_null = strcmp(json->scalar, "null") == 0;
    if (!is_null && (!length || *end) && strcmp(json->scalar, "true") != 0 &&
        strcmp(json->scalar, "false") != 0)
        return expected(json, "a value, such as a text in double quotes");
    json->cursor += length;
    *value = is_null ? NULL : json->scalar;
    return 0;
}

/* Steps over the comma before the next element, or over the sign that closes them. */
static int next_element(struct flat_json *json, char closing, const char *what)
{
    bool is_first = json->is_first;
    json->is_first = false;
    if (take(json, closing))
        return 0;
    return is_first || take(json, ',') ? 1 : expected(json, what);
}

int flat_json_open(struct flat_json *json, const char *file, char *text, struct tally_error *why)
{
    *json = (struct flat_json){
        .file = file, .cursor = text, .line_start = text, .line = 1, .is_first = true, .why = why
    };
    return take(json, '[') ? 0 : expected(json, "'[', which opens a list of events or metrics");
}

int flat_json_next_object(struct flat_json *json)
{
    int found = next_element(json, ']', "',' or ']'");
    if (found <= 0)
        return found == 0 && peek(json) ? expected(json, "the end of the file") : found;
    json->is_first = true;
    return take(json, '{') ? 1 : expected(json, "'{'");
}

int flat_json_next_member(struct flat_json *json, char **key, char **value)
{
    int status = next_element(json, '}', "',' or '}'");
    if (status <= 0)
        return status;
    if ((status = take_string(json, key, "a key in double quotes")) == 0)
        status = take(json, ':') ? take_value(json, value) : expected(json, "':'");
    return status < 0 ? status : 1;
}
