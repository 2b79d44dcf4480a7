/* Working a formula out: with counts, or ahead of them as far as the machine's facts allow. */
#include "catalog/formula.h"

#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LEVEL_OF_CHOICE = 0,
    LEVEL_OF_OPERAND = 9,
};

static bool is_true(double value)
{
    return value < 0 || value > 0;
}

double formula_apply(char operation, double a, double b)
{
    /* One side can decide these, even if the other has no value. */
    if (operation == '|' && (is_true(a) || is_true(b)))
        return 1;
    if ((operation == '&' && (a == 0 || b == 0)) || (operation == APPLY_RATIO && b == 0))
        return 0;
    if (isnan(a) || isnan(b))
        return NAN;
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
    case APPLY_RATIO:
        return b == 0 ? NAN : a / b;
    case '%':
        return fabs(a) < 0x1p63 && fabs(b) < 0x1p63 && fabs(b) >= 1
                   ? (double)((int64_t)a % (int64_t)b)
                   : NAN;
    case APPLY_MIN:
        return a < b ? a : b;
    case APPLY_MAX:
        return a > b ? a : b;
    case APPLY_LESS:
    case APPLY_AT_LEAST:
        return (a < b) == (operation == APPLY_LESS);
    case APPLY_GREATER:
    case APPLY_AT_MOST:
        return (a > b) == (operation == APPLY_GREATER);
    case APPLY_EQUAL:
    case APPLY_UNEQUAL:
        return (a == b) == (operation == APPLY_EQUAL);
    case '^':
        return is_true(a) != is_true(b);
    default:
        return operation == '&';
    }
}

static double evaluate(const struct formula_part *part, const double *terms)
{
    if (part->operation == OPERAND_TERM)
        return terms[part->term];
    if (!part->operand_count)
        return part->operation == OPERAND_NUMBER ? part->number : NAN;
    double second = evaluate(part->operands[1], terms);
    if (part->operation != APPLY_CHOICE)
        return formula_apply(part->operation, evaluate(part->operands[0], terms), second);
    return isnan(second) ? NAN : evaluate(part->operands[second == 0 ? 2 : 0], terms);
}

double formula_evaluate(const struct formula *formula, const double *terms)
{
    return evaluate(formula->root, terms);
}

/* `ratio` is NULL outside of divisions. Inside, it has the link of the terms so far, or -1. */
static void link_terms(const struct formula *formula, const struct formula_part *part, int *ratio,
                       int *links)
{
    int own = -1;
    if (!ratio && (part->operation == '/' || part->operation == APPLY_RATIO))
        ratio = &own;
    for (size_t i = 0; i < part->operand_count; i++)
        link_terms(formula, part->operands[i], ratio, links);
    if (!ratio || part->operation != OPERAND_TERM)
        return;
    int earlier = links[part->term] = links[part->term] < 0 ? (int)part->term : links[part->term];
    int lowest = *ratio >= 0 && *ratio < earlier ? *ratio : earlier;
    for (size_t term = 0; term < formula->term_count; term++)
        if (links[term] >= 0 && (links[term] == earlier || links[term] == *ratio))
            links[term] = lowest;
    *ratio = lowest;
}

void formula_link_ratios(const struct formula *formula, int links[FORMULA_MOST_TERMS])
{
    memset(links, -1, formula->term_count * sizeof *links);
    link_terms(formula, formula->root, NULL, links);
}

void formula_write_number(char text[32], double number)
{
    if (isfinite(number))
        snprintf(text, 32, "%.15g", number);
    else
        text_copy(text, 32, "NaN");
    char *point = strstr(text, localeconv()->decimal_point);
    if (point)
        *point = '.';
}

/* A part of a formula that is being bound: a number, or else its text. */
struct bound_part {
    const char *text;
    double number;
    int level;
    bool is_unknown; /* for lack of the latency of the event in `text` */
};

struct formula_binder {
    const struct formula *formula;
    struct formula_facts *facts;
    struct arena scratch;
    bool lacks_latency;
    int status;
    struct tally_error *why;
};

/* In parentheses if it binds less tightly than `level`. */
static const char *text_of(struct formula_binder *binder, struct bound_part part, int level)
{
    if (part.text && part.level >= level)
        return part.text;
    char digits[32];
    formula_write_number(digits, part.number);
    const char *text = part.text ? arena_printf(&binder->scratch, "(%s)", part.text)
                                 : arena_strdup(&binder->scratch, digits);
    return text ? text : "";
}

static struct bound_part part_of(const char *text, int level)
{
    return (struct bound_part){ .text = text ? text : "", .level = level };
}

static struct bound_part combine(struct formula_binder *binder, char operation, struct bound_part a,
                                 struct bound_part b)
{
    /* min() keeps the side that is known. Anything else is as unknown as either of its sides. */
    if (a.is_unknown || b.is_unknown)
        return a.is_unknown == (operation == APPLY_MIN) ? b : a;
    if (!a.text && !b.text)
        return (struct bound_part){ .number = formula_apply(operation, a.number, b.number) };
    const struct formula_sign *sign = formula_signs;
    while (sign->operation != operation)
        sign++;
    const char *left = text_of(binder, a, sign->level);
    const char *right = text_of(binder, b, sign->level + 1);
    if (sign->level)
        return part_of(arena_printf(&binder->scratch, "%s %s %s", left, sign->text, right),
                       sign->level);
    return part_of(arena_printf(&binder->scratch, "%s(%s, %s)", sign->text, left, right),
                   LEVEL_OF_OPERAND);
}

static struct bound_part bind_term(struct formula_binder *binder, const char *name)
{
    bool is_plain =
        text_lower(*name) >= 'a' && text_lower(*name) <= 'z' && strcmp(name, "NaN") != 0;
    for (const char *c = name; *c; c++)
        is_plain &= text_is_name_character(*c) || *c == ':';
    return part_of(is_plain ? name : arena_printf(&binder->scratch, "[%s]", name),
                   LEVEL_OF_OPERAND);
}

static struct bound_part bind_fact(struct formula_binder *binder, const struct formula_part *part)
{
    struct bound_part fact = { .number = NAN };
    if (binder->status == 0)
        binder->status = binder->facts->ask(binder->facts, part->operation, part->fact,
                                            &fact.number, binder->why);
    if (part->operation != FACT_LATENCY || fact.number > 0)
        return fact;
    binder->lacks_latency = true;
    return (struct bound_part){ .text = part->fact, .is_unknown = true };
}

static struct bound_part bind(struct formula_binder *binder, const struct formula_part *part)
{
    if (part->operation == OPERAND_TERM)
        return bind_term(binder, binder->formula->terms[part->term]);
    if (part->operation == OPERAND_NUMBER)
        return (struct bound_part){ .number = part->number };
    if (!part->operand_count)
        return bind_fact(binder, part);
    if (part->operation != APPLY_CHOICE) {
        struct bound_part left = bind(binder, part->operands[0]);
        return combine(binder, part->operation, left, bind(binder, part->operands[1]));
    }
    struct bound_part condition = bind(binder, part->operands[1]);
    if (condition.is_unknown || (!condition.text && condition.number == 0))
        return bind(binder, part->operands[2]);
    if (!condition.text)
        return isnan(condition.number) ? condition : bind(binder, part->operands[0]);
    struct bound_part chosen = bind(binder, part->operands[0]);
    struct bound_part other = bind(binder, part->operands[2]);
    if (chosen.is_unknown || other.is_unknown)
        return chosen.is_unknown ? chosen : other;
    return part_of(arena_printf(&binder->scratch, "%s if %s else %s", text_of(binder, chosen, 1),
                                text_of(binder, condition, 1),
                                text_of(binder, other, LEVEL_OF_CHOICE)),
                   LEVEL_OF_CHOICE);
}

int formula_bind(struct formula *bound, const struct formula *formula, double scale,
                 struct formula_facts *facts, struct arena *arena, struct tally_error *why)
{
    struct formula_binder binder = { .formula = formula, .facts = facts, .why = why };
    struct bound_part whole = bind(&binder, formula->root);
    if (scale != 1)
        whole = combine(&binder, '*', (struct bound_part){ .number = scale }, whole);
    const char *text = text_of(&binder, whole, LEVEL_OF_CHOICE);
    int status = binder.status < 0 ? binder.status
                 : whole.is_unknown
                     ? fail(why, TALLY_E_UNSUPPORTED,
                            "it needs the retirement latency of %s, which tally does not sample, "
                            "and the vendor's files give no RetirementLatencyMean for it",
                            whole.text)
                 : binder.scratch.exhausted ? fail_memory(why)
                                            : formula_parse(bound, text, arena, why);
    bound->lacks_latency = binder.lacks_latency;
    arena_free(&binder.scratch);
    return status;
}
