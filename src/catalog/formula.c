#include "catalog/formula.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    DEEPEST = 32
};

struct formula_parser {
    const char *cursor;
    size_t depth;
    struct formula_step steps[FORMULA_MOST_STEPS];
    size_t step_count;
    const char *terms[FORMULA_MOST_TERMS];
    size_t term_count;
    struct arena *arena;
    struct tally_error *why;
};

static int parse_sum(struct formula_parser *parser);

static char peek(struct formula_parser *parser)
{
    parser->cursor += strspn(parser->cursor, " \t");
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

static int emit(struct formula_parser *parser, struct formula_step step)
{
    if (parser->step_count == FORMULA_MOST_STEPS)
        return fail(parser->why, TALLY_E_LIMIT, "a formula takes at most %d values and operators",
                    FORMULA_MOST_STEPS);
    parser->steps[parser->step_count++] = step;
    return 0;
}

static int emit_term(struct formula_parser *parser, const char *start, size_t length)
{
    const char *name = arena_strndup(parser->arena, start, length);
    if (!name)
        return fail_memory(parser->why);
    size_t term = 0;
    while (term < parser->term_count && strcmp(parser->terms[term], name) != 0)
        term++;
    if (term == FORMULA_MOST_TERMS)
        return fail(parser->why, TALLY_E_LIMIT, "a formula takes at most %d events",
                    FORMULA_MOST_TERMS);
    if (term == parser->term_count)
        parser->terms[parser->term_count++] = name;
    return emit(parser, (struct formula_step){ .operation = PUSH_TERM, .term = term });
}

/* The slashes of "pmu/terms/u" belong to the name, those of "a/b/c" divide. */
static size_t name_length(const char *name)
{
    size_t length = strspn(name, WORD_CHARACTERS "-.:=");
    if (name[length] != '/')
        return length;
    size_t closing = length + 1 + strspn(name + length + 1, WORD_CHARACTERS "-.=,");
    if (name[closing] != '/')
        return length;
    size_t end = closing + 1 + strspn(name + closing + 1, "uk");
    return !name[end] || strchr(" \t+*/),", name[end]) ? end : length;
}

static int parse_call(struct formula_parser *parser, char operation)
{
    parser->cursor += strlen("min");
    int status = take(parser, "'('");
    if (status == 0)
        status = parse_sum(parser);
    if (status == 0)
        status = take(parser, "','");
    if (status == 0)
        status = parse_sum(parser);
    if (status == 0)
        status = take(parser, "')'");
    return status < 0 ? status : emit(parser, (struct formula_step){ .operation = operation });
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
            return emit(parser,
                        (struct formula_step){ .operation = PUSH_NUMBER, .number = number });
        }
    }
    if (strspn(start, WORD_CHARACTERS) == 0)
        return expected(parser, "an event or a number");

    size_t length = name_length(start);
    if (length == 3 && (text_starts(start, "min") || text_starts(start, "max")))
        return parse_call(parser, text_starts(start, "min") ? '<' : '>');
    parser->cursor += length;
    return emit_term(parser, start, length);
}

static int parse_operand(struct formula_parser *parser)
{
    if (++parser->depth > DEEPEST)
        return fail(parser->why, TALLY_E_LIMIT, "a formula nests at most %d deep", DEEPEST);
    int status;
    switch (peek(parser)) {
    case '(':
        parser->cursor++;
        status = parse_sum(parser);
        if (status == 0)
            status = take(parser, "')'");
        break;
    case '[': {
        const char *name = parser->cursor + 1;
        size_t length = strcspn(name, "]");
        parser->cursor = name + length;
        status = length ? take(parser, "']'") : expected(parser, "an event");
        if (status == 0)
            status = emit_term(parser, name, length);
        break;
    }
    case '-':
        parser->cursor++;
        status = emit(parser, (struct formula_step){ .operation = PUSH_NUMBER });
        if (status == 0)
            status = parse_operand(parser);
        if (status == 0)
            status = emit(parser, (struct formula_step){ .operation = '-' });
        break;
    default:
        status = parse_word(parser);
    }
    parser->depth--;
    return status;
}

static int parse_chain(struct formula_parser *parser, const char *signs,
                       int (*parse)(struct formula_parser *))
{
    int status = parse(parser);
    while (status == 0 && peek(parser) && strchr(signs, *parser->cursor)) {
        struct formula_step step = { .operation = *parser->cursor++ };
        status = parse(parser);
        if (status == 0)
            status = emit(parser, step);
    }
    return status;
}

static int parse_product(struct formula_parser *parser)
{
    return parse_chain(parser, "*/", parse_operand);
}

static int parse_sum(struct formula_parser *parser)
{
    return parse_chain(parser, "+-", parse_product);
}

int formula_parse(struct formula *formula, const char *text, struct arena *arena,
                  struct tally_error *why)
{
    struct formula_parser parser = { .cursor = text, .arena = arena, .why = why };
    int status = parse_sum(&parser);
    if (status < 0)
        return status;
    if (peek(&parser))
        return expected(&parser, "+, -, * or /");
    if (!parser.term_count)
        return fail(why, TALLY_E_INVALID, "the formula names no event");

    struct formula_step *steps = arena_alloc(arena, parser.step_count, sizeof *steps);
    const char **terms = arena_alloc(arena, parser.term_count, sizeof *terms);
    *formula = (struct formula){ arena_strdup(arena, text), terms, parser.term_count, steps,
                                 parser.step_count };
    if (!steps || !terms || !formula->text)
        return fail_memory(why);
    memcpy(steps, parser.steps, parser.step_count * sizeof *steps);
    memcpy(terms, parser.terms, parser.term_count * sizeof *terms);
    return 0;
}

static double apply(char operation, double a, double b)
{
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return b == 0 ? NAN : a / b;
    default:
        if (isnan(a) || isnan(b))
            return NAN;
        return (a < b) == (operation == '<') ? a : b;
    }
}

double formula_evaluate(const struct formula *formula, const double *terms)
{
    double below[FORMULA_MOST_STEPS];
    size_t depth = 0;
    double top = NAN;
    for (size_t i = 0; i < formula->step_count; i++) {
        const struct formula_step *step = &formula->steps[i];
        if (step->operation == PUSH_NUMBER || step->operation == PUSH_TERM) {
            below[depth++] = top;
            top = step->operation == PUSH_TERM ? terms[step->term] : step->number;
        } else if (depth) {
            top = apply(step->operation, below[--depth], top);
        }
    }
    return top;
}
