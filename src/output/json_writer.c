#include "output/json_writer.h"

#include "output/number.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>

static void write_string(FILE *file, const char *text)
{
    fputc('"', file);
    safe_print_json(file, text);
    fputc('"', file);
}

static void begin_value(struct json_writer *json, const char *key, bool is_object)
{
    if (json->needs_comma)
        fputc(',', json->file);
    if (json->dense && !(is_object && !key))
        fputs(json->needs_comma ? " " : "", json->file);
    else if (!json->one_line && json->depth)
        fprintf(json->file, "\n%*s", json->dense ? json->depth : 2 * json->depth, "");
    if (key) {
        write_string(json->file, key);
        fputs(json->one_line ? ":" : ": ", json->file);
    }
    json->needs_comma = true;
}

static void write_literal(struct json_writer *json, const char *key, const char *literal)
{
    begin_value(json, key, false);
    fputs(literal, json->file);
}

static void open_bracket(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key, bracket == '{');
    fputc(bracket, json->file);
    json->depth++;
    json->needs_comma = false;
}

static void close_bracket(struct json_writer *json, char bracket)
{
    bool is_last = --json->depth == 0;
    if (json->needs_comma && !json->one_line && !json->dense)
        fprintf(json->file, "\n%*s", 2 * json->depth, "");
    fputc(bracket, json->file);
    if (is_last)
        fputc('\n', json->file);
    json->needs_comma = !is_last;
}

void json_begin_document(struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_write_count(json, "version", JSON_FORMAT_VERSION);
}

void json_begin_object(struct json_writer *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    close_bracket(json, '}');
}

void json_begin_list(struct json_writer *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_list(struct json_writer *json)
{
    close_bracket(json, ']');
}

void json_write_text(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key, false);
    if (text)
        write_string(json->file, text);
    else
        fputs("null", json->file);
}

void json_write_count(struct json_writer *json, const char *key, uint64_t count)
{
    /* Jansson, like many readers, refuses an integer that does not fit 63 bits. */
    begin_value(json, key, false);
    fprintf(json->file, "%" PRIu64 "%s", count, count > INT64_MAX ? ".0" : "");
}

void json_write_count_if(struct json_writer *json, const char *key, bool present, uint64_t count)
{
    if (present)
        json_write_count(json, key, count);
    else
        json_write_text(json, key, NULL);
}

void json_write_real(struct json_writer *json, const char *key, double value)
{
    write_literal(json, key, isfinite(value) ? number_plain(value).text : "null");
}

void json_write_flag(struct json_writer *json, const char *key, bool flag)
{
    write_literal(json, key, flag ? "true" : "false");
}

void json_write_texts(struct json_writer *json, const char *key, const char *const *texts,
                      size_t count)
{
    json_begin_list(json, key);
    for (size_t i = 0; i < count; i++)
        json_write_text(json, NULL, texts[i]);
    json_end_list(json);
}
