/* The syntax of one table. */
#include "catalog/tables.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/user_files.h"

#include <string.h>

struct table_parser {
    struct tables *tables;
    struct definition context; /* what the lines so far say about the next definition */
    struct tally_error *why;
};

static int parse_pmus(struct table_parser *parser, char *rest)
{
    if (!*rest)
        return fail(parser->why, TALLY_E_INVALID, "name the PMUs, or write 'pmu any'");
    parser->context.pmus = NULL;
    if (text_equal(rest, "any"))
        return 0;
    const char **pmus = arena_alloc(&parser->tables->arena, strlen(rest) / 2 + 2, sizeof *pmus);
    if (!pmus)
        return fail_memory(parser->why);
    parser->context.pmus = pmus;
    for (char *c = rest; *c; c++)
        *c = text_lower(*c);
    for (char *name; (name = strtok_r(rest, " \t,", &rest));)
        *pmus++ = name;
    for (const char **pmu = parser->context.pmus; pmu < pmus; pmu++)
        if (strchr(*pmu, '+') && strcmp(strchr(*pmu, '+'), "+smt") != 0)
            return fail(parser->why, TALLY_E_INVALID, "'%.80s': only +smt can follow a PMU", *pmu);
    return 0;
}

static int check_name(const struct table_parser *parser, const char *name)
{
    const char *end = name;
    while (text_is_name_character(*end))
        end++;
    if (*name && !*end)
        return 0;
    return fail(parser->why, TALLY_E_INVALID,
                "'%.80s' is not a name; use letters, digits, '_', '-' and '.', as in "
                "'metric ipc = instructions / cycles'",
                name);
}

/* Cuts `open`...`close` off the end of `text`, and points *inside at what it enclosed. */
static int cut_enclosed(const struct table_parser *parser, char *text, char open, char close,
                        const char **inside)
{
    char *start = strchr(text, open);
    if (!start)
        return 0;
    *start++ = '\0';
    char *end = strrchr(start, close);
    if (!end || *text_trim(end + 1))
        return fail(parser->why, TALLY_E_INVALID, "expected %c at the end of %c%.40s", close, open,
                    start);
    *end = '\0';
    *inside = text_trim(start);
    return 0;
}

enum line_kind {
    LINE_EVENT,
    LINE_METRIC,
    LINE_NATIVE,
    LINE_THRESHOLD
};

static int parse_value(struct table_parser *parser, struct definition *definition,
                       enum line_kind kind, const char *text)
{
    struct arena *arena = &parser->tables->arena;
    if (kind == LINE_NATIVE) {
        definition->encoding = text;
        if (strchr(text, '=') && !strpbrk(text, "/ \t"))
            return 0;
        return fail(parser->why, TALLY_E_INVALID,
                    "a native event takes the PMU's terms, as in event=0x3c,umask=0x01");
    }
    struct formula *formula = &definition->formula;
    if (kind == LINE_THRESHOLD) {
        definition->meaning = definition->description;
        definition->description = NULL;
        if (!(definition->threshold = formula = arena_alloc(arena, 1, sizeof *formula)))
            return fail_memory(parser->why);
    }
    int status = formula_parse(formula, text, arena, parser->why);
    if (status == 0 && !formula->term_count && !formula->has_facts)
        return fail(parser->why, TALLY_E_INVALID, "the formula names no event");
    return status;
}

/* NAME [UNIT] = VALUE "DESCRIPTION" */
static int parse_definition(struct table_parser *parser, char *rest, enum line_kind kind)
{
    struct definition definition = parser->context;
    definition.is_metric = kind == LINE_METRIC || kind == LINE_THRESHOLD;
    if (kind != LINE_METRIC)
        definition.group = definition.parent = NULL;

    int status = cut_enclosed(parser, rest, '"', '"', &definition.description);
    char *head = strsep(&rest, "=");
    if (status == 0)
        status = cut_enclosed(parser, head, '[', ']', &definition.unit);
    definition.name = text_trim(head);
    if (status == 0)
        status = check_name(parser, definition.name);
    if (status == 0 && rest)
        status = parse_value(parser, &definition, kind, text_trim(rest));
    if (status == 0 && !rest && (!definition.description || kind >= LINE_NATIVE))
        status = fail(parser->why, TALLY_E_INVALID, "%s needs '= %s'", definition.name,
                      kind == LINE_NATIVE ? "TERMS" : "FORMULA");
    if (status == 0 && !array_push(&parser->tables->definitions, definition))
        status = fail_memory(parser->why);
    return status;
}

static int parse_line(struct table_parser *parser, char *line)
{
    const char *keyword = line;
    char *rest = line + strcspn(line, " \t");
    if (*rest)
        *rest++ = '\0';
    rest = text_trim(rest);
    if (!*keyword)
        return 0;
    int kind = list_find("event,metric,native,threshold", keyword);
    if (kind >= 0)
        return parse_definition(parser, rest, (enum line_kind)kind);
    if (text_equal(keyword, "pmu"))
        return parse_pmus(parser, rest);
    if (text_equal(keyword, "under")) {
        parser->context.parent = rest;
    } else if (text_equal(keyword, "group")) {
        parser->context.group = rest;
        parser->context.parent = NULL;
    } else {
        return fail(parser->why, TALLY_E_INVALID,
                    "a line starts with pmu, event, native, group, under, metric or threshold, not "
                    "'%.40s'",
                    keyword);
    }
    return check_name(parser, rest);
}

/* Whether the # at `sign` starts a constant and not a comment: it stands where a formula needs a
 * value. The line so far lies from `start` to `end`. */
static bool starts_constant(const char *start, const char *end, const char *sign)
{
    const char *last = end;
    while (last > start && (last[-1] == ' ' || last[-1] == '\t'))
        last--;
    if (!text_is_name_character(sign[1]) || !memchr(start, '=', (size_t)(last - start)))
        return false;
    const char *word = last;
    while (word > start && text_is_name_character(word[-1]))
        word--;
    if ((last - word == 2 && text_starts(word, "if")) ||
        (last - word == 4 && text_starts(word, "else")))
        return true;
    /* The slash of "cpu/event=1/ #comment" closes a name. */
    if (last[-1] == '/')
        return last == end || last[-2] == ' ' || last[-2] == ')';
    return strchr("=(,+-*%<>&|^", last[-1]) != NULL;
}

/* Cuts the next line out of the text, without its comment and joined with those that a backslash
 * continues. */
static char *take_line(char **cursor, unsigned *lines)
{
    char *start = *cursor;
    char *in = start;
    char *out = start;
    bool quoted = false;
    for (bool continued = true; continued;) {
        for (; *in && *in != '\n'; *out++ = *in++) {
            if (*in == '#' && !quoted && !starts_constant(start, out, in))
                break;
            quoted ^= *in == '"';
        }
        char *next = strchrnul(in, '\n');
        next += *next == '\n';
        while (out > start && strchr(" \t", out[-1]))
            out--;
        continued = out > start && out[-1] == '\\';
        if (continued)
            out[-1] = ' ';
        continued &= *next != '\0';
        in = next;
        ++*lines;
    }
    *out = '\0';
    *cursor = in;
    return text_trim(start);
}

int tables_parse(struct tables *tables, const char *file, const char *text, size_t size,
                 bool from_user, struct tally_error *why)
{
    struct table_parser parser = {
        .tables = tables,
        .context = { .file = arena_strdup(&tables->arena, file), .from_user = from_user },
        .why = why,
    };
    char *cursor = arena_strndup(&tables->arena, text, size);
    if (!cursor || !parser.context.file)
        return fail_memory(why);
    int status = file_text_clean(cursor, size, file, why);
    for (unsigned lines = 0; status == 0 && *cursor;) {
        parser.context.line = lines + 1;
        if ((status = parse_line(&parser, take_line(&cursor, &lines))) < 0)
            error_prefix(why, "%s:%u: ", file, parser.context.line);
    }
    return status;
}
