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

static bool is_push(const struct formula *formula, size_t step)
{
    return formula->steps[step].first == step;
}

/* The last step of the operand that lies before the one that ends at `step`. */
static size_t operand_before(const struct formula *formula, size_t step)
{
    return formula->steps[step].first - 1U;
}

static double evaluate(const struct formula *formula, size_t at, const double *terms)
{
    const struct formula_step *step = &formula->steps[at];
    if (step->operation == PUSH_TERM)
        return terms[step->term];
    if (is_push(formula, at))
        return step->operation == PUSH_NUMBER ? step->number : NAN;
    size_t left = operand_before(formula, at - 1);
    double value = evaluate(formula, left, terms);
    if (step->operation != APPLY_CHOICE)
        return formula_apply(step->operation, value, evaluate(formula, at - 1, terms));
    return isnan(value)
               ? NAN
               : evaluate(formula, value == 0 ? at - 1 : operand_before(formula, left), terms);
}

double formula_evaluate(const struct formula *formula, const double *terms)
{
    return evaluate(formula, formula->step_count - 1, terms);
}

void formula_link_ratios(const struct formula *formula, int links[FORMULA_MOST_TERMS])
{
    for (size_t term = 0; term < formula->term_count; term++)
        links[term] = -1;
    for (size_t at = formula->step_count; at--;) {
        const struct formula_step *division = &formula->steps[at];
        if (division->operation != '/' && division->operation != APPLY_RATIO)
            continue;
        int lowest = FORMULA_MOST_TERMS;
        bool joins[FORMULA_MOST_TERMS] = { 0 };
        for (at = division->first; &formula->steps[at] < division; at++) {
            if (formula->steps[at].operation != PUSH_TERM)
                continue;
            size_t term = formula->steps[at].term;
            links[term] = links[term] < 0 ? (int)term : links[term];
            joins[links[term]] = true;
            lowest = links[term] < lowest ? links[term] : lowest;
        }
        for (size_t term = 0; term < formula->term_count; term++)
            if (links[term] >= 0 && joins[links[term]])
                links[term] = lowest;
        at = division->first;
    }
}

/* A part of a formula that is being bound: a number, or else its text. */
struct bound_part {
    const char *text;
    double number;
    int level;
};

struct formula_binder {
    const struct formula *formula;
    struct formula_facts *facts;
    struct arena scratch;
    int status;
    struct tally_error *why;
};

/* In parentheses if it binds less tightly than `level`. */
static const char *text_of(struct formula_binder *binder, struct bound_part part, int level)
{
    char digits[32] = "NaN";
    if (!part.text && isfinite(part.number)) {
        snprintf(digits, sizeof digits, "%.15g", part.number);
        char *point = strstr(digits, localeconv()->decimal_point);
        if (point)
            *point = '.';
    }
    if (part.text && part.level >= level)
        return part.text;
    const char *text = part.text ? arena_printf(&binder->scratch, "(%s)", part.text)
                                 : arena_strdup(&binder->scratch, digits);
    return text ? text : "";
}

static struct bound_part part_of(const char *text, int level)
{
    return (struct bound_part){ text ? text : "", 0, level };
}

static struct bound_part combine(struct formula_binder *binder, char operation, struct bound_part a,
                                 struct bound_part b)
{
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

static struct bound_part bind_step(struct formula_binder *binder, size_t at)
{
    const struct formula *formula = binder->formula;
    const struct formula_step *step = &formula->steps[at];
    if (step->operation == PUSH_TERM)
        return bind_term(binder, formula->terms[step->term]);
    if (is_push(formula, at)) {
        struct bound_part part = { .number = step->operation == PUSH_NUMBER ? step->number : NAN };
        if (step->operation != PUSH_NUMBER && binder->status == 0)
            binder->status = binder->facts->ask(binder->facts, step->operation, step->fact,
                                                &part.number, binder->why);
        return part;
    }
    size_t middle = operand_before(formula, at - 1);
    struct bound_part left = bind_step(binder, middle);
    if (step->operation != APPLY_CHOICE)
        return combine(binder, step->operation, left, bind_step(binder, at - 1));
    size_t first = operand_before(formula, middle);
    if (!left.text)
        return isnan(left.number) ? left : bind_step(binder, left.number == 0 ? at - 1 : first);
    const char *chosen = text_of(binder, bind_step(binder, first), 1);
    const char *other = text_of(binder, bind_step(binder, at - 1), LEVEL_OF_CHOICE);
    return part_of(
        arena_printf(&binder->scratch, "%s if %s else %s", chosen, text_of(binder, left, 1), other),
        LEVEL_OF_CHOICE);
}

int formula_bind(struct formula *bound, const struct formula *formula, double scale,
                 struct formula_facts *facts, struct arena *arena, struct tally_error *why)
{
    struct formula_binder binder = { .formula = formula, .facts = facts, .why = why };
    struct bound_part whole = bind_step(&binder, formula->step_count - 1);
    if (scale != 1)
        whole = combine(&binder, '*', (struct bound_part){ .number = scale }, whole);
    const char *text = text_of(&binder, whole, LEVEL_OF_CHOICE);
    if (binder.status == 0)
        binder.status =
            binder.scratch.exhausted ? fail_memory(why) : formula_parse(bound, text, arena, why);
    arena_free(&binder.scratch);
    return binder.status;
}
