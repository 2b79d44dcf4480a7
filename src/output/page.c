#include "output/page.h"

#include "base/error.h"

#include <string.h>

static void print_files(FILE *file, const struct embedded_file *files, const char *ending)
{
    for (; files->name; files++) {
        const char *dot = strrchr(files->name, '.');
        if (dot && strcmp(dot, ending) == 0)
            fputs(files->text, file);
    }
}

/* Only a "<" can end a script element, and in JSON it occurs only inside strings. */
static int print_escaped(const char *bytes, size_t size, void *file)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs_unlocked("\\u003c", file);
        else
            fputc_unlocked(bytes[i], file);
    }
    return 0;
}

void page_begin(const struct output *out, const struct embedded_file *files)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n<title>tally</title>\n<style>\n",
          out->file);
    print_files(out->file, files, ".css");
    fputs("</style>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n",
          out->file);
    print_files(out->file, files, ".html");
    fputs("<script type=\"application/json\" id=\"data\">", out->file);
}

void page_end(const struct output *out, const struct embedded_file *files)
{
    fputs("</script>\n<script>\n\"use strict\";\n", out->file);
    print_files(out->file, files, ".js");
    fputs("</script>\n</body>\n</html>\n", out->file);
}

int page_print(const struct output *out, const struct embedded_file *files, json_t *data,
               struct tally_error *why)
{
    if (!data)
        return fail_memory(why);
    page_begin(out, files);
    int dumped =
        json_dump_callback(data, print_escaped, out->file, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(data);
    page_end(out, files);
    return dumped < 0 ? fail_memory(why) : 0;
}
