#include "cli/report/options.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* These keys have an option of their own, in place of --where. */
static const char *const filter_keys[] = { "event", "comm", "pid", "tid", "cpu", "dso", "symbol" };

void report_add_filter(struct report_request *request, const char *key, const char *patterns)
{
    option_require(array_push(&request->filters, (struct report_filter){ key, patterns }),
                   "out of memory");
    request->opts.filters = request->filters.items;
    request->opts.filter_count = request->filters.count;
}

void report_take_path(void *request, const char *path)
{
    struct report_opts *opts = &((struct report_request *)request)->opts;
    if (opts->path)
        exit(complain("a report reads one recording, and was given %s and %s", opts->path, path));
    opts->path = path;
}

void report_take_source_folder(void *request, const char *path)
{
    struct stat folder;
    if (stat(path, &folder) < 0 || !S_ISDIR(folder.st_mode))
        exit(complain("--source-dir takes a folder, and %s is none", path));
    ((struct report_request *)request)->opts.source_folder = path;
}

static void take_where(void *request, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        exit(complain("--where takes KEY=VALUES, such as level=DRAM, not '%s'", text));
    report_add_filter(request, option_copy(text, (size_t)(equals - text)), equals + 1);
}

/* Steps over a number that is not negative, if there is one. */
static double take_number(const char **text, double otherwise)
{
    *text += strspn(*text, " ");
    if (!strspn(*text, "0123456789."))
        return otherwise;
    char *end;
    double number = text_to_double(*text, &end);
    *text = end + strspn(end, " ");
    return number;
}

static void take_time(void *context, const char *text)
{
    struct report_opts *opts = &((struct report_request *)context)->opts;
    const double latest = 1e9;
    const char *at = text;
    double from = take_number(&at, 0);
    bool has_dash = *at == '-';
    at += has_dash;
    double to = take_number(&at, latest);
    if (!has_dash || *at || !(from < to && to <= latest))
        exit(complain("--time takes seconds after the first sample as FROM-TO, FROM- or -TO, "
                      "not '%s'",
                      text));
    opts->from_ns = (uint64_t)(from * 1e9);
    opts->to_ns = (uint64_t)(to * 1e9) + ((uint64_t)(to * 1e9) == 0);
}

static void take_least_share(void *context, const char *text)
{
    struct report_opts *opts = &((struct report_request *)context)->opts;
    const char *at = text;
    opts->least_share = take_number(&at, -1);
    opts->has_least = true;
    if (at[*at == '%'] || opts->least_share < 0 || opts->least_share > 100)
        exit(complain("--min-percent takes a number from 0 to 100, not '%s'", text));
}

void report_request_parse(struct report_request *request, struct command_line *line,
                          const struct option_spec *own)
{
    struct report_opts *opts = &request->opts;
    const char *patterns[COUNT_OF(filter_keys)] = { NULL };
    uint64_t limit = 0;
    bool has_limit = false;
    const char *inlining = NULL;
    const struct option_spec specs[] = {
        { "event", 'e', .list = &patterns[0] },
        { "comm", .list = &patterns[1] },
        { "pid", .list = &patterns[2] },
        { "tid", .list = &patterns[3] },
        { "cpu", .list = &patterns[4] },
        { "dso", .list = &patterns[5] },
        { "symbol", .list = &patterns[6] },
        { "where", .take = take_where },
        { "frames", .list = &opts->frames },
        { "time", .take = take_time },
        { "limit", .number = &limit, 0, UINT32_MAX, .flag = &has_limit },
        { "min-percent", .take = take_least_share },
        { "inline", .given = &inlining },
        { "no-inline", .given = &inlining },
        { "symfs", .text = &opts->root },
        { "debug-dir", .text = &opts->debug_folder },
        { "kallsyms", .text = &opts->kallsyms },
        { .more = own },
    };
    options_parse(line, specs, request);
    opts->limit = has_limit && !limit ? SIZE_MAX : (size_t)limit;
    if (inlining)
        opts->inlining = strcmp(inlining, "inline") == 0 ? INLINING_ALWAYS : INLINING_NEVER;
    for (size_t i = 0; i < COUNT_OF(filter_keys); i++)
        if (patterns[i])
            report_add_filter(request, filter_keys[i], patterns[i]);
}
