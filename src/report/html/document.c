#include "report/html/document.h"

#include "output/page.h"

#include <stdlib.h>
#include <zlib.h>

extern const struct embedded_file report_page_files[];

enum {
    LARGEST_PLAIN = 4000000, /* a small page can be searched and read as text */
    DEFLATE_LEVEL = 4,       /* higher ones take several times as long over lists of numbers */
};

bool document_begin(struct document *document)
{
    document_free(document);
    document->json = (struct data_writer){ .file = open_memstream(&document->text, &document->size),
                                           .one_line = true };
    if (document->json.file)
        data_begin_document(&document->json);
    return document->json.file;
}

/* Replaces the text with a JSON string that holds the bytes in base64, without padding. */
static bool keep_as_base64(struct document *document, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = (size * 8 + 5) / 6;
    char *text = malloc(length + 2);
    if (!text)
        return false;
    text[0] = text[length + 1] = '"';
    for (size_t i = 0; i < length; i++) {
        size_t at = i * 6 / 8;
        unsigned pair = (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0U);
        text[i + 1] = digits[pair >> (10 - i * 6 % 8) & 63];
    }
    document_free(document);
    *document = (struct document){ .text = text, .size = length + 2 };
    return true;
}

/* Most of the text is numbers, in which short matches cost more than they save. */
static bool deflate_text(struct document *document)
{
    z_stream stream = { .next_in = (Bytef *)document->text, .avail_in = (uInt)document->size };
    if (document->size > INT32_MAX || deflateInit2(&stream, DEFLATE_LEVEL, Z_DEFLATED, MAX_WBITS,
                                                   MAX_MEM_LEVEL, Z_FILTERED) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, document->size);
    unsigned char *bytes = stream.next_out = malloc(stream.avail_out);
    bool whole = bytes && deflate(&stream, Z_FINISH) == Z_STREAM_END &&
                 keep_as_base64(document, bytes, stream.total_out);
    deflateEnd(&stream);
    free(bytes);
    return whole;
}

bool document_end(struct document *document)
{
    data_end_object(&document->json);
    bool whole = !ferror(document->json.file);
    whole &= fclose(document->json.file) == 0 && document->text;
    document->json.file = NULL;
    return whole && (document->size <= LARGEST_PLAIN || deflate_text(document));
}

void document_print(const struct document *document, const struct output *out)
{
    page_begin(out, report_page_files);
    fwrite(document->text, 1, document->size, out->file);
    page_end(out, report_page_files);
}

void document_free(struct document *document)
{
    if (document->json.file)
        fclose(document->json.file);
    free(document->text);
    *document = (struct document){ 0 };
}

void document_number(struct data_writer *json, int64_t number)
{
    char digits[20];
    size_t count = 0;
    if (json->needs_comma)
        putc_unlocked(',', json->file);
    json->needs_comma = true;
    if (number < 0)
        putc_unlocked('-', json->file);
    for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest || !count;
         rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (count)
        putc_unlocked(digits[--count], json->file);
}
