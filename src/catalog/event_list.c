#include "catalog/event_list.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct parser {
    struct event_list *list;
    const char *cursor;
    uint32_t groups;
    struct tally_error *why;
};

static void skip_space(struct parser *parser)
{
    parser->cursor += strspn(parser->cursor, " \t\r\n");
}

/* Commas between the slashes of pmu/terms/ belong to the name. The slash of mem:ADDRESS/LENGTH,
 * which comes after a colon, opens nothing. */
static int measure_name(const struct parser *parser, size_t *length)
{
    const char *name = parser->cursor;
    size_t end = strcspn(name, ",{}/:");
    if (name[end] == '/') {
        const char *closing = strchr(name + end + 1, '/');
        if (!closing)
            return fail(parser->why, TALLY_E_INVALID,
                        "'%.200s' lacks its closing slash, as in cpu/event=0x3c/", name);
        end = (size_t)(closing - name);
    }
    *length = end + strcspn(name + end, ",{}");
    return 0;
}

static int parse_event(struct parser *parser, uint32_t group)
{
    size_t length = 0;
    int status = measure_name(parser, &length);
    if (status < 0)
        return status;
    if (length > EVENT_NAME_LONGEST)
        return fail(parser->why, TALLY_E_LIMIT, "the name '%.40s...' is longer than %d characters",
                    parser->cursor, EVENT_NAME_LONGEST);
    if (length && parser->list->events.count == EVENT_LIST_MOST)
        return fail(parser->why, TALLY_E_LIMIT, "a list takes at most %d events", EVENT_LIST_MOST);

    char *copy = arena_strndup(&parser->list->arena, parser->cursor, length);
    if (!copy)
        return fail_memory(parser->why);
    parser->cursor += length;
    struct listed_event event = { .name = text_trim(copy), .modifiers = "", .group = group };
    if (*event.name && !array_push(&parser->list->events, event))
        return fail_memory(parser->why);
    return 0;
}

static int parse_group(struct parser *parser)
{
    const char *opening = parser->cursor;
    size_t first = parser->list->events.count;
    parser->groups++;
    do {
        parser->cursor++;
        skip_space(parser);
        int status = parse_event(parser, parser->groups);
        if (status < 0)
            return status;
    } while (*parser->cursor == ',');
    if (*parser->cursor != '}')
        return fail(parser->why, TALLY_E_INVALID, "the group '%.200s' %s", opening,
                    *parser->cursor ? "holds another group" : "lacks its closing brace");
    if (first == parser->list->events.count)
        return fail(parser->why, TALLY_E_INVALID, "the group {} names no event");

    parser->cursor++;
    if (*parser->cursor != ':')
        return 0;
    size_t length = strcspn(++parser->cursor, ", \t\r\n{}");
    const char *modifiers = arena_strndup(&parser->list->arena, parser->cursor, length);
    if (!modifiers)
        return fail_memory(parser->why);
    parser->cursor += length;
    for (size_t i = first; i < parser->list->events.count; i++)
        parser->list->events.items[i].modifiers = modifiers;
    return 0;
}

int event_list_parse(struct event_list *list, const char *text, struct tally_error *why)
{
    *list = (struct event_list){ 0 };
    struct parser parser = { .list = list, .cursor = text, .why = why };
    for (;; parser.cursor++) {
        skip_space(&parser);
        int status = *parser.cursor == '{' ? parse_group(&parser) : parse_event(&parser, 0);
        if (status < 0)
            return status;
        skip_space(&parser);
        if (!*parser.cursor)
            break;
        if (*parser.cursor != ',')
            return fail(why, TALLY_E_INVALID, "expected a comma before '%.200s'", parser.cursor);
    }
    if (!list->events.count)
        return fail(why, TALLY_E_INVALID, "the list '%.200s' names nothing", text);
    return 0;
}

void event_list_free(struct event_list *list)
{
    free(list->events.items);
    arena_free(&list->arena);
}

size_t event_strip_rings(const char *name, uint32_t *rings)
{
    const char *colon = strrchr(name, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "uk")])
        return strlen(name);
    *rings =
        (strchr(colon, 'u') ? TALLY_RING_USER : 0U) | (strchr(colon, 'k') ? TALLY_RING_KERNEL : 0U);
    return (size_t)(colon - name);
}
