#include "output/markdown.h"

#include "output/safe_text.h"

#include <ctype.h>
#include <string.h>

/* The fence is longer than any run of backticks inside. */
void markdown_code(FILE *file, const char *text, bool in_table)
{
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = strspn(at, "`") > longest ? strspn(at, "`") : longest;
    for (size_t i = 0; i <= longest; i++)
        fputc('`', file);
    fputs(longest ? " " : "", file);
    for (const char *bar; in_table && (bar = strchr(text, '|')); text = bar + 1) {
        safe_print_part(file, text, (size_t)(bar - text));
        /* Some parsers would take a backslash before ours as escaping it. */
        fputs(bar > text && bar[-1] == '\\' ? " \\|" : "\\|", file);
    }
    safe_print(file, text);
    fputs(longest ? " " : "", file);
    for (size_t i = 0; i <= longest; i++)
        fputc('`', file);
}

static bool is_plain(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789 .,;%+-'()[]/=±µ";
    const char *at = text + strspn(text, allowed);
    /* An underscore within a word is no emphasis. */
    while (*at == '_' && at > text && isalnum((unsigned char)at[-1]) &&
           isalnum((unsigned char)at[1]))
        at += 1 + strspn(at + 1, allowed);
    return !*at && !strstr(text, "](") && !strstr(text, "www.");
}

void markdown_prose(FILE *file, const char *text, bool in_table)
{
    if (is_plain(text))
        safe_print(file, text);
    else
        markdown_code(file, text, in_table);
}
