#include "report/diff/names.h"

#include "base/array.h"

#include <string.h>

#define DIGITS "0123456789"

static void remove_text(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* Dots are also part of Go's and Java's names, so the whole rest must be made of these. */
static bool is_clone_suffix(const char *dot)
{
    static const char *const marks[] = {
        "cold", "part",        "isra",   "constprop", "lto_priv", "localalias", "clone",
        "llvm", "specialized", "__uniq", "__part",    "argprom",  "argelim",
    };
    while (*dot == '.') {
        size_t length = strcspn(++dot, ".");
        bool is_mark = length && strspn(dot, DIGITS) == length;
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            is_mark |= strncmp(dot, marks[i], length) == 0 && !marks[i][length];
        if (!is_mark)
            return false;
        dot += length;
    }
    return true;
}

/* V8 writes "JS:*name /path/app.js:12:3", where the star is the tier. */
static void settle_javascript(char *name)
{
    char *tier = name + strcspn(name, ":");
    if (!*tier || !tier[1] || !strchr("~^+*", tier[1]))
        return;
    remove_text(tier + 1, tier + 2);
    /* Only its position tells one anonymous function from another. */
    for (int numbers = 0; tier[1] != ' ' && numbers < 2; numbers++) {
        char *colon = strrchr(name, ':');
        if (colon > tier && !colon[1 + strspn(colon + 1, DIGITS)])
            *colon = '\0';
    }
}

void function_name_settle(char *name)
{
    char *version = strstr(name, "@@");
    if (version || (version = strstr(name, "@GLIBC")))
        *version = '\0';
    settle_javascript(name);
    char *path = strstr(name, ":/");
    if (path || (path = strstr(name, " /")))
        remove_text(path + 1, strrchr(path, '/') + 1);
    for (char *dot = *name ? strchr(name + 1, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        /* OpenMP's outlined bodies differ only in their number. */
        bool is_outlined = dot - name >= 7 && strncmp(dot - 7, "_omp_fn", 7) == 0;
        if (!is_outlined && is_clone_suffix(dot)) {
            *dot = '\0';
            return;
        }
    }
}
