#include "catalog/event_list.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define LINE_ENDS "\r\n"

struct list_parser {
    struct event_list *list;
    const char *cursor;
    uint32_t groups;
    struct tally_error *why;
};

/* A backslash at the end of a line is left over from a shell's command. */
static bool ends_name(const char *at)
{
    return strchr(",{}#" LINE_ENDS, *at) || (*at == '\\' && at[1] && strchr(LINE_ENDS, at[1]));
}

static size_t length_to_separator(const char *text)
{
    for (size_t length = 0;; length++) {
        length += strcspn(text + length, "\\,{}#" LINE_ENDS);
        if (ends_name(text + length))
            return length;
    }
}

static int skip_separators(struct list_parser *parser)
{
    for (;;) {
        const char *at = parser->cursor += strspn(parser->cursor, "," BLANKS LINE_ENDS);
        if (*at != '#' && !(*at == '\\' && ends_name(at)))
            return 0;
        parser->cursor += strcspn(at, LINE_ENDS);
        /* Lists are joined with commas, so this comment may have swallowed the next list. */
        if (!*parser->cursor && strchr(at, ','))
            return fail(parser->why, TALLY_E_INVALID,
                        "the comment '%.100s' could hide events; end it with a new line", at);
    }
}

/* Separators between the slashes of NAME/TERMS/ belong to the name. */
static int measure_name(const struct list_parser *parser, size_t *length)
{
    const char *name = parser->cursor;
    const char *opening = event_terms_start(name, length_to_separator(name));
    const char *rest = opening ? event_terms_end(opening) : name;
    if (!rest)
        return fail(parser->why, TALLY_E_INVALID,
                    "'%.200s' lacks its closing slash or quote, as in cpu/event=0x3c/", name);
    *length = (size_t)(rest - name) + length_to_separator(rest);
    if (*length > EVENT_NAME_LONGEST)
        return fail(parser->why, TALLY_E_LIMIT, "the name '%.40s...' is longer than %d characters",
                    name, EVENT_NAME_LONGEST);
    return 0;
}

/* Whoever resolves the event reports a fault in its terms. */
static const char *find_label(const char *spelling, struct arena *arena)
{
    struct event_name name;
    event_take_terms(NULL, spelling, &name, NULL);
    return *name.label ? arena_strdup(arena, name.label) : spelling;
}

static int parse_event(struct list_parser *parser, uint32_t group)
{
    struct event_list *list = parser->list;
    size_t length = 0;
    int status = measure_name(parser, &length);
    if (status < 0)
        return status;
    if (list->events.count == EVENT_LIST_MOST)
        return fail(parser->why, TALLY_E_LIMIT, "a list takes at most %d events", EVENT_LIST_MOST);

    char *copy = arena_strndup(&list->arena, parser->cursor, length);
    if (!copy)
        return fail_memory(parser->why);
    parser->cursor += length;
    const char *name = text_trim(copy);
    struct listed_event event = { name, find_label(name, &list->arena), "", group };
    return event.label && array_push(&list->events, event) ? 0 : fail_memory(parser->why);
}

static int parse_group(struct list_parser *parser)
{
    struct event_list *list = parser->list;
    const char *opening = parser->cursor++;
    size_t first = list->events.count;
    parser->groups++;
    int status = 0;
    while (status == 0 && (status = skip_separators(parser)) == 0 && !ends_name(parser->cursor))
        status = parse_event(parser, parser->groups);
    if (status < 0)
        return status;
    if (*parser->cursor != '}')
        return fail(parser->why, TALLY_E_INVALID, "the group '%.200s' %s", opening,
                    *parser->cursor ? "holds another group" : "lacks its closing brace");
    if (first == list->events.count)
        return fail(parser->why, TALLY_E_INVALID, "the group {} names no event");

    if (*++parser->cursor != ':')
        return 0;
    size_t length = length_to_separator(++parser->cursor);
    char *copy = arena_strndup(&list->arena, parser->cursor, length);
    if (!copy)
        return fail_memory(parser->why);
    parser->cursor += length;
    const char *modifiers = text_trim(copy);
    for (size_t i = first; i < list->events.count; i++)
        list->events.items[i].modifiers = modifiers;
    return 0;
}

int event_list_parse(struct event_list *list, const char *text, struct tally_error *why)
{
    *list = (struct event_list){ 0 };
    struct list_parser parser = { .list = list, .cursor = text_skip_bom(text), .why = why };
    if (!parser.cursor)
        return fail(why, TALLY_E_INVALID, "the list of events is in UTF-16; save it as UTF-8");
    int status;
    while ((status = skip_separators(&parser)) == 0 && *parser.cursor) {
        status = *parser.cursor == '{' ? parse_group(&parser) : parse_event(&parser, 0);
        if (status < 0)
            return status;
        const char *next = parser.cursor + strspn(parser.cursor, BLANKS);
        if (!ends_name(next) || *next == '{' || *next == '}')
            return fail(why, TALLY_E_INVALID, "expected a comma before '%.200s'", next);
    }
    if (status == 0 && !list->events.count)
        return fail(why, TALLY_E_INVALID, "the list '%.200s' names nothing", text);
    return status;
}

void event_list_free(struct event_list *list)
{
    free(list->events.items);
    arena_free(&list->arena);
}
