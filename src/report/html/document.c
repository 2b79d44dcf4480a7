#include "report/html/document.h"

#include "output/page.h"

#include <zlib.h>

extern const struct embedded_file report_page_files[];

enum {
    LARGEST_PLAIN = 4000000, /* a small page can be searched and read as text */
    DEFLATE_LEVEL = 4,       /* higher ones take several times as long over lists of numbers */
};

struct data_writer *document_begin(struct document *document)
{
    pool_free(&document->pool);
    document->json =
        (struct data_writer){ .file = pool_text_begin(&document->data), .one_line = true };
    data_begin_document(&document->json);
    return &document->json;
}

/* Replaces the data with a JSON string that holds the bytes in base64, without padding. */
static void keep_as_base64(struct document *document, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = (size * 8 + 5) / 6;
    char *text = pool_alloc(&document->pool, length + 2, 1);
    text[0] = text[length + 1] = '"';
    for (size_t i = 0; i < length; i++) {
        size_t at = i * 6 / 8;
        unsigned pair = (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0U);
        text[i + 1] = digits[pair >> (10 - i * 6 % 8) & 63];
    }
    document->data = (struct pool_text){ .text = text, .size = length + 2 };
}

size_t document_end(struct document *document)
{
    data_end_object(&document->json);
    char *text = pool_text_end(&document->pool, &document->data);
    size_t size = document->data.size;
    if (size <= LARGEST_PLAIN)
        return size;
    /* Most of the text is numbers, in which short matches cost more than they save. */
    z_stream stream = { .next_in = (Bytef *)text, .avail_in = (uInt)size };
    require_memory(size <= INT32_MAX && deflateInit2(&stream, DEFLATE_LEVEL, Z_DEFLATED, MAX_WBITS,
                                                     MAX_MEM_LEVEL, Z_FILTERED) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    const unsigned char *bytes = stream.next_out = pool_alloc(&document->pool, stream.avail_out, 1);
    require_memory(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    keep_as_base64(document, bytes, stream.total_out);
    deflateEnd(&stream);
    return document->data.size;
}

void document_print(struct document *document, const struct output *out)
{
    page_begin(out, report_page_files);
    fwrite(document->data.text, 1, document->data.size, out->file);
    page_end(out, report_page_files);
    pool_free(&document->pool);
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
