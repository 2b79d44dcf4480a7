/* From a formula's text to its tree. The first error ends the text, so no step checks for one. */
#include "catalog/formula.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/event_options.h"

#include <math.h>
#include <string.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    DEEPEST = 128
};

/* The levels are perf's. A sign comes before those that it starts with. */
const struct formula_sign formula_signs[] = {
    { "*", '*', 6 },
    { "/", '/', 6 },
    { "%", '%', 6 },
    { "+", '+', 5 },
    { "-", '-', 5 },
    { "<=", APPLY_AT_MOST, 4 },
    { ">=", APPLY_AT_LEAST, 4 },
    { "==", APPLY_EQUAL, 4 },
    { "!=", APPLY_UNEQUAL, 4 },
    { "<", APPLY_LESS, 4 },
    { ">", APPLY_GREATER, 4 },
    { "&", '&', 3 },
    { "^", '^', 2 },
    { "|", '|', 1 },
    { "min", APPLY_MIN, 0 },
    { "max", APPLY_MAX, 0 },
    { "d_ratio", APPLY_RATIO, 0 },
    { 0 },
};

static const struct formula_sign questions[] = {
    { "has_event", FACT_HAS_EVENT, 0 },
    { "source_count", FACT_SOURCE_COUNT, 0 },
    { "strcmp_cpuid_str", FACT_IS_PROCESSOR, 0 },
    { 0 },
};

struct formula_parser {
    const char *cursor;
    bool is_perf;
    bool has_facts;
    size_t depth;
    size_t part_count;
    const char *terms[FORMULA_MOST_TERMS];
    size_t term_count;
    struct arena *arena;
    int status;
    struct tally_error *why;
};

static const struct formula_part *parse_choice(struct formula_parser *parser);

/* Keeps the first error, and gives NULL for the part that could not be read. */
#define refuse(parser, code, ...)                                                                  \
    stop(parser, fail((parser)->status ? NULL : (parser)->why, code, __VA_ARGS__))

static const struct formula_part *stop(struct formula_parser *parser, int status)
{
    parser->status = parser->status ? parser->status : status;
    parser->cursor = "";
    return NULL;
}

static char peek(struct formula_parser *parser)
{
    while (*parser->cursor && (unsigned char)*parser->cursor <= ' ')
        parser->cursor++;
    return *parser->cursor;
}

static const struct formula_part *expected(struct formula_parser *parser, const char *what)
{
    if (!peek(parser))
        return refuse(parser, TALLY_E_INVALID, "the formula ends where %s should follow", what);
    return refuse(parser, TALLY_E_INVALID, "expected %s before '%.40s'", what, parser->cursor);
}

static void take(struct formula_parser *parser, const char *quoted_sign)
{
    if (peek(parser) == quoted_sign[1])
        parser->cursor++;
    else
        expected(parser, quoted_sign);
}

static bool take_word(struct formula_parser *parser, const char *word)
{
    if (!peek(parser) || !text_starts(parser->cursor, word) ||
        strspn(parser->cursor + strlen(word), WORD_CHARACTERS))
        return false;
    parser->cursor += strlen(word);
    return true;
}

static const struct formula_part *add(struct formula_parser *parser, struct formula_part part)
{
    if (parser->part_count++ >= FORMULA_MOST_PARTS)
        return refuse(parser, TALLY_E_LIMIT, "a formula takes at most %d values and operators",
                      FORMULA_MOST_PARTS);
    struct formula_part *copy = arena_alloc(parser->arena, 1, sizeof *copy);
    return copy ? memcpy(copy, &part, sizeof part)
                : refuse(parser, TALLY_E_NO_MEMORY, "out of memory");
}

static const struct formula_part *add_operation(struct formula_parser *parser, char operation,
                                                const struct formula_part *a,
                                                const struct formula_part *b)
{
    return add(parser, (struct formula_part){ operation, 2, .operands = { a, b } });
}

static const struct formula_part *add_number(struct formula_parser *parser, double number)
{
    return add(parser, (struct formula_part){ OPERAND_NUMBER, .number = number });
}

static const struct formula_part *add_fact(struct formula_parser *parser, char kind,
                                           const char *name)
{
    parser->has_facts = true;
    return add(parser, (struct formula_part){ kind, .fact = name });
}

static const struct formula_part *add_term(struct formula_parser *parser, char *name)
{
    size_t length = strlen(name);
    if (parser->is_perf && length > 2 && name[length - 1] == 'R' &&
        strchr(":/", name[length - 2])) {
        name[length - 1 - (name[length - 2] == ':')] = '\0';
        return add_fact(parser, FACT_LATENCY, name);
    }
    size_t term = 0;
    while (term < parser->term_count && strcmp(parser->terms[term], name) != 0)
        term++;
    if (term == FORMULA_MOST_TERMS)
        return refuse(parser, TALLY_E_LIMIT, "a formula takes at most %d events",
                      FORMULA_MOST_TERMS);
    if (term == parser->term_count)
        parser->terms[parser->term_count++] = name;
    const struct formula_part *part =
        add(parser, (struct formula_part){ OPERAND_TERM, .term = term });
    return parser->is_perf && list_find("duration_time,user_time,system_time", name) >= 0
               ? add_operation(parser, '/', part, add_number(parser, 1e9))
               : part;
}

/* The slashes of "pmu/terms/u" belong to the name, those of "a/b/c" divide. */
static size_t name_length(const struct formula_parser *parser)
{
    const char *name = parser->cursor;
    size_t length = 0;
    for (bool in_terms = false;; length++) {
        char c = name[length];
        in_terms ^= c == '@';
        if (c == '\\' && name[length + 1])
            length++;
        else if (c == '-' || c == '=' ? parser->is_perf && !in_terms
                 : c == ','           ? !in_terms
                                      : c != '@' && c != ':' && !text_is_name_character(c))
            break;
    }
    if (parser->is_perf || name[length] != '/')
        return length;
    size_t closing = length + 1 + strspn(name + length + 1, WORD_CHARACTERS "-.=,");
    if (name[closing] != '/')
        return length;
    size_t end = closing + 1 + strspn(name + closing + 1, "uk");
    return !name[end] || strchr(" \t+*/),", name[end]) ? end : length;
}

/* A name, as the rest of tally spells it: cpu@a\,b@ is cpu/a,b/. NULL after an error. */
static char *take_name(struct formula_parser *parser)
{
    bool in_brackets = peek(parser) == '[';
    parser->cursor += in_brackets;
    size_t length = in_brackets ? strcspn(parser->cursor, "]") : name_length(parser);
    char *name = NULL;
    if (!length || (!in_brackets && !strspn(parser->cursor, WORD_CHARACTERS)))
        expected(parser, "an event or a number");
    else if (length > EVENT_NAME_LONGEST)
        refuse(parser, TALLY_E_LIMIT, "a name takes at most %d characters", EVENT_NAME_LONGEST);
    else if (!(name = arena_strndup(parser->arena, parser->cursor, length)))
        refuse(parser, TALLY_E_NO_MEMORY, "out of memory");
    if (!name)
        return NULL;
    parser->cursor += length;
    if (in_brackets) {
        take(parser, "']'");
        return name;
    }
    char *out = name;
    for (const char *in = name; *in; in++)
        if (*in != '\\')
            *out++ = (char)(*in == '@' ? '/' : *in);
    *out = '\0';
    return name;
}

/* The one of `functions` whose name and opening parenthesis come next, or NULL. */
static const struct formula_sign *take_call(struct formula_parser *parser,
                                            const struct formula_sign *functions)
{
    const char *start = parser->cursor;
    for (; functions->text; functions++, parser->cursor = start) {
        if (!functions->level && *functions->text == text_lower(*start) &&
            take_word(parser, functions->text) && peek(parser) == '(') {
            parser->cursor++;
            return functions;
        }
    }
    return NULL;
}

static const struct formula_part *parse_word(struct formula_parser *parser)
{
    const char *start = parser->cursor;
    if (*start && strchr("0123456789.", *start)) {
        char *end;
        double number = text_to_double(start, &end);
        /* Some events start with a digit. */
        if (end > start && strspn(end, WORD_CHARACTERS) == 0) {
            parser->cursor = end;
            return add_number(parser, number);
        }
    }
    const struct formula_sign *function = take_call(parser, formula_signs);
    if (function) {
        const struct formula_part *first = parse_choice(parser);
        take(parser, "','");
        const struct formula_part *second = parse_choice(parser);
        take(parser, "')'");
        return add_operation(parser, function->operation, first, second);
    }
    function = take_call(parser, questions);
    parser->cursor += !function && *start == '#';
    char *name = take_name(parser);
    if (!name)
        return NULL;
    if (function)
        take(parser, "')'");
    if (function || *start == '#')
        return add_fact(parser, (char)(function ? function->operation : FACT_CONSTANT), name);
    if (*start != '[' && peek(parser) == '(')
        return refuse(parser, TALLY_E_INVALID,
                      "there is no function '%.40s'; there are min, max, d_ratio, has_event, "
                      "source_count and strcmp_cpuid_str",
                      name);
    return *start != '[' && strcmp(name, "NaN") == 0 ? add_number(parser, NAN)
                                                     : add_term(parser, name);
}

static const struct formula_part *parse_operand(struct formula_parser *parser)
{
    char next = peek(parser);
    if (++parser->depth > DEEPEST)
        return refuse(parser, TALLY_E_LIMIT, "a formula nests at most %d deep", DEEPEST);
    parser->cursor += next == '(' || next == '-';
    const struct formula_part *part = next == '('   ? parse_choice(parser)
                                      : next == '-' ? parse_operand(parser)
                                                    : parse_word(parser);
    parser->depth--;
    if (next == '(')
        take(parser, "')'");
    return next == '-' ? add_operation(parser, '-', add_number(parser, 0), part) : part;
}

/* Operands, and the signs of this level and above between them. */
static const struct formula_part *parse_signs(struct formula_parser *parser, int level)
{
    const struct formula_part *left = parse_operand(parser);
    while (peek(parser)) {
        const struct formula_sign *sign = formula_signs;
        while (sign->level >= level &&
               (*sign->text != *parser->cursor || !text_starts(parser->cursor, sign->text)))
            sign++;
        if (sign->level < level)
            break;
        parser->cursor += strlen(sign->text);
        left = add_operation(parser, sign->operation, left, parse_signs(parser, sign->level + 1));
    }
    return left;
}

static const struct formula_part *parse_choice(struct formula_parser *parser)
{
    const struct formula_part *chosen = parse_signs(parser, 1);
    if (!take_word(parser, "if"))
        return chosen;
    const struct formula_part *condition = parse_signs(parser, 1);
    const struct formula_part *other =
        take_word(parser, "else") ? parse_choice(parser) : expected(parser, "'else'");
    return add(parser,
               (struct formula_part){ APPLY_CHOICE, 3, .operands = { chosen, condition, other } });
}

static int parse(struct formula *formula, const char *text, bool is_perf, struct arena *arena,
                 struct tally_error *why)
{
    struct formula_parser parser = {
        .cursor = text, .is_perf = is_perf, .arena = arena, .why = why
    };
    const struct formula_part *root = parse_choice(&parser);
    if (peek(&parser))
        expected(&parser, "an operator such as +, -, * or /");
    if (parser.status < 0)
        return parser.status;
    *formula = (struct formula){ .text = arena_strdup(arena, text),
                                 .terms = arena_alloc(arena, parser.term_count, sizeof(char *)),
                                 .term_count = parser.term_count,
                                 .root = root,
                                 .has_facts = parser.has_facts };
    if (!formula->text || !formula->terms)
        return fail_memory(why);
    memcpy(formula->terms, parser.terms, parser.term_count * sizeof *formula->terms);
    return 0;
}

int formula_parse(struct formula *formula, const char *text, struct arena *arena,
                  struct tally_error *why)
{
    return parse(formula, text, false, arena, why);
}

int formula_parse_perf(struct formula *formula, const char *text, struct arena *arena,
                       struct tally_error *why)
{
    return parse(formula, text, true, arena, why);
}
