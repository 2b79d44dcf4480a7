/* Arithmetic over event names: "100 * branch-misses / branches". */
#ifndef TALLY_CATALOG_FORMULA_H
#define TALLY_CATALOG_FORMULA_H

#include "base/arena.h"

enum {
    FORMULA_MOST_TERMS = 32,
    FORMULA_MOST_STEPS = 256,
};

/* Postfix order. Other operations are named by their sign; min is '<' and max '>'. */
enum {
    PUSH_NUMBER = 'n',
    PUSH_TERM = 't'
};

struct formula_step {
    char operation;
    size_t term;
    double number;
};

struct formula {
    const char *text;
    const char **terms; /* each name once, in order of appearance */
    size_t term_count;
    const struct formula_step *steps;
    size_t step_count;
};

int formula_parse(struct formula *formula, const char *text, struct arena *arena,
                  struct tally_error *why);
/* Takes a value for each term. NaN after a division by zero. */
double formula_evaluate(const struct formula *formula, const double *terms);

/* Whether it only gives another name to its one term. */
static inline bool formula_is_alias(const struct formula *formula)
{
    return formula->step_count == 1 && formula->term_count == 1;
}

#endif
