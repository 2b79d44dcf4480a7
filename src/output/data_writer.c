#include "output/data_writer.h"

#include "output/number.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_string(FILE *file, const char *text)
{
    fputc('"', file);
    safe_print_json(file, text);
    fputc('"', file);
}

static void write_field(FILE *file, const char *text)
{
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fputs(quote, file);
    if (*text && strchr("=+-@", text[strspn(text, " ")]))
        fputc('\'', file);
    for (const char *inner; (inner = strchr(text, '"')); text = inner + 1) {
        safe_print_part(file, text, (size_t)(inner - text));
        fputs("\"\"", file);
    }
    safe_print(file, text);
    fputs(quote, file);
}

static void begin_value(struct data_writer *data, const char *key, bool is_object)
{
    bool follows = data->needs_comma;
    data->needs_comma = true;
    if (follows)
        fputc(',', data->file);
    if (data->csv)
        return;
    if (data->dense && !(is_object && !key))
        fputs(follows ? " " : "", data->file);
    else if (!data->one_line && data->depth)
        fprintf(data->file, "\n%*s", data->dense ? data->depth : 2 * data->depth, "");
    if (key) {
        write_string(data->file, key);
        fputs(data->one_line ? ":" : ": ", data->file);
    }
}

static void write_literal(struct data_writer *data, const char *key, const char *literal)
{
    begin_value(data, key, false);
    if (literal || !data->csv)
        fputs(literal ? literal : "null", data->file);
}

static void open_bracket(struct data_writer *data, const char *key, char bracket)
{
    begin_value(data, key, bracket == '{');
    fputc(bracket, data->file);
    data->depth++;
    data->needs_comma = false;
}

static void close_bracket(struct data_writer *data, char bracket)
{
    bool is_last = --data->depth == 0;
    if (data->needs_comma && !data->one_line && !data->dense)
        fprintf(data->file, "\n%*s", 2 * data->depth, "");
    fputc(bracket, data->file);
    if (is_last)
        fputc('\n', data->file);
    data->needs_comma = !is_last;
}

void data_begin_document(struct data_writer *data)
{
    data_begin_object(data, NULL);
    data_count(data, "version", JSON_FORMAT_VERSION);
}

void data_begin_rows(struct data_writer *data, const char *header)
{
    if (data->csv)
        fprintf(data->file, "%s\n", header);
    else
        data_begin_document(data);
}

void data_begin_object(struct data_writer *data, const char *key)
{
    if (data->csv)
        data->depth++;
    else
        open_bracket(data, key, '{');
}

void data_end_object(struct data_writer *data)
{
    if (!data->csv) {
        close_bracket(data, '}');
    } else if (data->depth && --data->depth == 0) {
        fputc('\n', data->file);
        data->needs_comma = false;
    }
}

void data_begin_list(struct data_writer *data, const char *key)
{
    if (!data->csv)
        open_bracket(data, key, '[');
}

void data_end_list(struct data_writer *data)
{
    if (!data->csv)
        close_bracket(data, ']');
}

void data_text(struct data_writer *data, const char *key, const char *text)
{
    write_literal(data, key, text ? "" : NULL);
    if (text)
        (data->csv ? write_field : write_string)(data->file, text);
}

void data_count(struct data_writer *data, const char *key, uint64_t count)
{
    /* Jansson, like many readers, refuses an integer that does not fit 63 bits. */
    begin_value(data, key, false);
    fprintf(data->file, "%" PRIu64 "%s", count, count > INT64_MAX && !data->csv ? ".0" : "");
}

void data_count_if(struct data_writer *data, const char *key, bool present, uint64_t count)
{
    if (present)
        data_count(data, key, count);
    else
        data_text(data, key, NULL);
}

void data_real(struct data_writer *data, const char *key, double value)
{
    write_literal(data, key, isfinite(value) ? number_plain(value).text : NULL);
}

void data_flag(struct data_writer *data, const char *key, bool flag)
{
    write_literal(data, key, flag ? "true" : "false");
}

void data_texts(struct data_writer *data, const char *key, const char *const *texts, size_t count)
{
    data_begin_list(data, key);
    for (size_t i = 0; i < count; i++)
        data_text(data, NULL, texts[i]);
    data_end_list(data);
}

void csv_write_row(FILE *file, const char *const *cells, size_t count)
{
    data_texts(&(struct data_writer){ .file = file, .csv = true }, NULL, cells, count);
    fputc('\n', file);
}
