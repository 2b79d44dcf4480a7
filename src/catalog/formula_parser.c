/* From a formula's text to its steps. */
#include "catalog/formula.h"

#include "base/text.h"
#include "catalog/event_options.h"

#include <math.h>
#include <string.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    DEEPEST = 128 /* a pair of parentheses takes two */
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
    { "has_event", PUSH_HAS_EVENT, 0 },
    { "source_count", PUSH_SOURCE_COUNT, 0 },
    { "strcmp_cpuid_str", PUSH_IS_PROCESSOR, 0 },
    { 0 },
};

struct formula_parser {
    const char *cursor;
    bool is_perf;
    bool has_facts;
    size_t depth;
    struct formula_step *steps;
    size_t step_count;
    const char **terms;
    size_t term_count;
    struct arena *arena;
    struct tally_error *why;
};

static int parse_choice(struct formula_parser *parser);

static char peek(struct formula_parser *parser)
{
    while (*parser->cursor && (unsigned char)*parser->cursor <= ' ')
        parser->cursor++;
    return *parser->cursor;
}

static int expected(struct formula_parser *parser, const char *what)
{
    if (!peek(parser))
        return fail(parser->why, TALLY_E_INVALID, "the formula ends where %s should follow", what);
    return fail(parser->why, TALLY_E_INVALID, "expected %s before '%.40s'", what, parser->cursor);
}

static int take(struct formula_parser *parser, const char *sign)
{
    if (peek(parser) != sign[1])
        return expected(parser, sign);
    parser->cursor++;
    return 0;
}

static bool take_word(struct formula_parser *parser, const char *word)
{
    if (!peek(parser) || !text_starts(parser->cursor, word) ||
        strspn(parser->cursor + strlen(word), WORD_CHARACTERS))
        return false;
    parser->cursor += strlen(word);
    return true;
}

static int emit(struct formula_parser *parser, size_t first, struct formula_step step)
{
    if (parser->step_count == FORMULA_MOST_STEPS)
        return fail(parser->why, TALLY_E_LIMIT, "a formula takes at most %d values and operators",
                    FORMULA_MOST_STEPS);
    step.first = (uint16_t)first;
    parser->steps[parser->step_count++] = step;
    return 0;
}

static int emit_operation(struct formula_parser *parser, size_t first, char operation)
{
    return emit(parser, first, (struct formula_step){ .operation = operation });
}

static int emit_number(struct formula_parser *parser, double number)
{
    return emit(parser, parser->step_count,
                (struct formula_step){ .operation = PUSH_NUMBER, .number = number });
}

static int emit_fact(struct formula_parser *parser, char kind, const char *name)
{
    parser->has_facts = true;
    return emit(parser, parser->step_count,
                (struct formula_step){ .operation = kind, .fact = name });
}

static int emit_term(struct formula_parser *parser, char *name)
{
    size_t length = strlen(name);
    if (parser->is_perf && length > 2 && name[length - 1] == 'R' &&
        strchr(":/", name[length - 2])) {
        name[length - 1 - (name[length - 2] == ':')] = '\0';
        return emit_fact(parser, PUSH_LATENCY, name);
    }
    size_t term = 0;
    while (term < parser->term_count && strcmp(parser->terms[term], name) != 0)
        term++;
    if (term == FORMULA_MOST_TERMS)
        return fail(parser->why, TALLY_E_LIMIT, "a formula takes at most %d events",
                    FORMULA_MOST_TERMS);
    if (term == parser->term_count)
        parser->terms[parser->term_count++] = name;
    size_t first = parser->step_count;
    int status = emit(parser, first, (struct formula_step){ .operation = PUSH_TERM, .term = term });
    bool is_in_seconds =
        parser->is_perf && (text_equal(name, "duration_time") || text_equal(name, "user_time") ||
                            text_equal(name, "system_time"));
    if (status == 0 && is_in_seconds && (status = emit_number(parser, 1e9)) == 0)
        status = emit_operation(parser, first, '/');
    return status;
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

/* A name, as the rest of tally spells it: cpu@a\,b@ is cpu/a,b/. */
static int take_name(struct formula_parser *parser, char **name)
{
    bool in_brackets = peek(parser) == '[';
    parser->cursor += in_brackets;
    size_t length = in_brackets ? strcspn(parser->cursor, "]") : name_length(parser);
    if (!length || (!in_brackets && !strspn(parser->cursor, WORD_CHARACTERS)))
        return expected(parser, "an event or a number");
    if (length > EVENT_NAME_LONGEST)
        return fail(parser->why, TALLY_E_LIMIT, "a name takes at most %d characters",
                    EVENT_NAME_LONGEST);
    char *out = *name = arena_strndup(parser->arena, parser->cursor, length);
    if (!out)
        return fail_memory(parser->why);
    parser->cursor += length;
    if (in_brackets)
        return take(parser, "']'");
    for (const char *in = out; *in; in++)
        if (*in != '\\')
            *out++ = (char)(*in == '@' ? '/' : *in);
    *out = '\0';
    return 0;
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

static int parse_arguments(struct formula_parser *parser, char operation)
{
    size_t first = parser->step_count;
    int status = parse_choice(parser);
    if (status == 0)
        status = take(parser, "','");
    if (status == 0)
        status = parse_choice(parser);
    if (status == 0)
        status = take(parser, "')'");
    return status < 0 ? status : emit_operation(parser, first, operation);
}

static int parse_word(struct formula_parser *parser)
{
    const char *start = parser->cursor;
    if (*start && strchr("0123456789.", *start)) {
        char *end;
        double number = text_to_double(start, &end);
        /* Some events start with a digit. */
        if (end > start && strspn(end, WORD_CHARACTERS) == 0) {
            parser->cursor = end;
            return emit_number(parser, number);
        }
    }
    const struct formula_sign *function = take_call(parser, formula_signs);
    if (function)
        return parse_arguments(parser, function->operation);

    function = take_call(parser, questions);
    parser->cursor += !function && *start == '#';
    char *name = NULL;
    int status = take_name(parser, &name);
    if (status == 0 && function)
        status = take(parser, "')'");
    if (status < 0)
        return status;
    if (function || *start == '#')
        return emit_fact(parser, (char)(function ? function->operation : PUSH_CONSTANT), name);
    if (*start != '[' && peek(parser) == '(')
        return fail(parser->why, TALLY_E_INVALID,
                    "there is no function '%.40s'; there are min, max, d_ratio, has_event, "
                    "source_count and strcmp_cpuid_str",
                    name);
    return *start != '[' && strcmp(name, "NaN") == 0 ? emit_number(parser, NAN)
                                                     : emit_term(parser, name);
}

static int nested(struct formula_parser *parser, int (*parse)(struct formula_parser *))
{
    if (++parser->depth > DEEPEST)
        return fail(parser->why, TALLY_E_LIMIT, "a formula nests at most %d deep", DEEPEST / 2);
    int status = parse(parser);
    parser->depth--;
    return status;
}

static int parse_operand(struct formula_parser *parser)
{
    size_t first = parser->step_count;
    char next = peek(parser);
    if (next != '(' && next != '-')
        return parse_word(parser);
    parser->cursor++;
    int status = next == '-' ? emit_number(parser, 0) : 0;
    if (status == 0)
        status = nested(parser, next == '-' ? parse_operand : parse_choice);
    if (status < 0)
        return status;
    return next == '-' ? emit_operation(parser, first, '-') : take(parser, "')'");
}

/* Operands, and the signs of this level and above between them. */
static int parse_signs(struct formula_parser *parser, int level)
{
    size_t first = parser->step_count;
    int status = nested(parser, parse_operand);
    while (status == 0 && peek(parser)) {
        const struct formula_sign *sign = formula_signs;
        while (sign->level >= level &&
               (*sign->text != *parser->cursor || !text_starts(parser->cursor, sign->text)))
            sign++;
        if (sign->level < level)
            break;
        parser->cursor += strlen(sign->text);
        status = parse_signs(parser, sign->level + 1);
        if (status == 0)
            status = emit_operation(parser, first, sign->operation);
    }
    return status;
}

static int parse_choice(struct formula_parser *parser)
{
    size_t first = parser->step_count;
    int status = parse_signs(parser, 1);
    if (status < 0 || !take_word(parser, "if"))
        return status;
    status = parse_signs(parser, 1);
    if (status == 0)
        status =
            take_word(parser, "else") ? nested(parser, parse_choice) : expected(parser, "'else'");
    return status < 0 ? status : emit_operation(parser, first, APPLY_CHOICE);
}

static int parse(struct formula *formula, const char *text, bool is_perf, struct arena *arena,
                 struct tally_error *why)
{
    struct formula_step own_steps[FORMULA_MOST_STEPS];
    const char *own_terms[FORMULA_MOST_TERMS];
    struct formula_parser parser = { .cursor = text,
                                     .is_perf = is_perf,
                                     .steps = own_steps,
                                     .terms = own_terms,
                                     .arena = arena,
                                     .why = why };
    int status = parse_choice(&parser);
    if (status < 0)
        return status;
    if (peek(&parser))
        return expected(&parser, "an operator such as +, -, * or /");

    struct formula_step *steps = arena_alloc(arena, parser.step_count, sizeof *steps);
    const char **terms = arena_alloc(arena, parser.term_count, sizeof *terms);
    *formula =
        (struct formula){ arena_strdup(arena, text), terms,           parser.term_count, steps,
                          parser.step_count,         parser.has_facts };
    if (!steps || !terms || !formula->text)
        return fail_memory(why);
    memcpy(steps, own_steps, parser.step_count * sizeof *steps);
    memcpy(terms, own_terms, parser.term_count * sizeof *terms);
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
