#include "output/page.h"

#include "base/text.h"

#include <string.h>

/* The modules share one scope, so they need neither imports nor exports. */
static void print_module(FILE *file, const char *text)
{
    for (const char *end; *text; text = end) {
        bool is_import = text_starts(text, "import ");
        end = strchrnul(is_import ? strchrnul(text, ';') : text, '\n');
        end += *end == '\n';
        if (text_starts(text, "export "))
            text += strlen("export ");
        if (!is_import)
            fwrite(text, 1, (size_t)(end - text), file);
    }
}

static void print_files(FILE *file, const struct embedded_file *files, const char *ending)
{
    for (; files->name; files++) {
        const char *dot = strrchr(files->name, '.');
        if (!dot || strcmp(dot, ending) != 0)
            continue;
        if (strcmp(ending, ".js") == 0)
            print_module(file, files->text);
        else
            fputs(files->text, file);
    }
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
    fputs("</script>\n<script type=\"module\">\n", out->file);
    print_files(out->file, files, ".js");
    fputs("</script>\n</body>\n</html>\n", out->file);
}
