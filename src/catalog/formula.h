/* The one language of tables and of vendors' metrics: "100 * branch-misses / branches". */
#ifndef TALLY_CATALOG_FORMULA_H
#define TALLY_CATALOG_FORMULA_H

#include "base/arena.h"

enum {
    FORMULA_MOST_TERMS = 128,
    FORMULA_MOST_PARTS = 1024,
};

/* The operations that are missing here are named by their sign: + - * / % & | ^ */
enum {
    OPERAND_NUMBER = 'n',
    OPERAND_TERM = 't',
    /* Facts about the machine. formula_bind replaces them by numbers. */
    FACT_CONSTANT = '#',
    FACT_HAS_EVENT = 'h',
    FACT_SOURCE_COUNT = 's',
    FACT_IS_PROCESSOR = 'p',
    FACT_LATENCY = 'r', /* of an event with the modifier R */

    APPLY_MIN = '<',
    APPLY_MAX = '>',
    APPLY_RATIO = 'd', /* a division that gives 0 for a divisor of 0 */
    APPLY_LESS = 'l',
    APPLY_GREATER = 'g',
    APPLY_AT_MOST = 'L',
    APPLY_AT_LEAST = 'G',
    APPLY_EQUAL = '=',
    APPLY_UNEQUAL = '!',
    APPLY_CHOICE = '?', /* its operands are A, B and C of "A if B else C" */
};

/* A node of a formula's syntax tree. */
struct formula_part {
    char operation;
    uint8_t operand_count;
    union {
        size_t term;
        double number;
        const char *fact;
        const struct formula_part *operands[3];
    };
};

struct formula {
    const char *text;
    const char **terms; /* each name once, in order of appearance */
    size_t term_count;
    const struct formula_part *root;
    bool has_facts;
    bool lacks_latency; /* formula_bind has done without one */
};

int formula_parse(struct formula *formula, const char *text, struct arena *arena,
                  struct tally_error *why);
/* As perf reads it: a hyphen is a minus unless it is escaped, a slash always divides, and times are
 * in seconds. */
int formula_parse_perf(struct formula *formula, const char *text, struct arena *arena,
                       struct tally_error *why);

/* Takes a value for each term. NaN after a division by zero, and for a fact that is not bound. */
double formula_evaluate(const struct formula *formula, const double *terms);
double formula_apply(char operation, double a, double b);

struct formula_facts {
    /* `kind` is one of the FACT_ operations. A latency of 0 is unknown. A formula can do without
     * one that it caps with min(), or tests with `if`: the cap or the `else` is then taken. */
    int (*ask)(struct formula_facts *facts, char kind, const char *name, double *value,
               struct tally_error *why);
};

/* The formula as it holds on one machine, times `scale`: without facts, and without the branches
 * and terms that they rule out. formula_parse reads its text. */
int formula_bind(struct formula *bound, const struct formula *formula, double scale,
                 struct formula_facts *facts, struct arena *arena, struct tally_error *why);

/* Gives each term the lowest index among the terms that divisions link it with, or -1 if it is in
 * no division. */
void formula_link_ratios(const struct formula *formula, int links[FORMULA_MOST_TERMS]);

/* Whether it only gives another name to its one term. */
static inline bool formula_is_alias(const struct formula *formula)
{
    return formula->root->operation == OPERAND_TERM;
}

/* A number as formulas write it, in any locale. */
void formula_write_number(char text[32], double number);

/* For the parser and for formula_bind. */
struct formula_sign {
    const char *text;
    char operation;
    int level; /* a higher one binds more tightly; 0 is a function of two values */
};

/* Up to one without a text. */
extern const struct formula_sign formula_signs[];

#endif
