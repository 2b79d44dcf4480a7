/* The functions that account for a difference in soft counts, from one exact profile of each
 * command. They only explain, so a failure to find them changes no verdict. */
#ifndef TALLY_CLI_COMPARE_FUNCTIONS_H
#define TALLY_CLI_COMPARE_FUNCTIONS_H

#include "cli/compare/runner.h"
#include "report/diff/print.h"

/* All zero has none. */
struct changed_functions {
    struct diff diff;
    bool are_known;
    struct warnings notes;
    char paths[SIDES][32];
    struct arena arena;
};

/* Whether the judged comparison has a difference that functions could explain. */
bool changed_functions_are_wanted(const struct compare_options *options,
                                  const struct comparison *comparison);
void changed_functions_find(struct changed_functions *functions, struct runner *runner,
                            const struct comparison *comparison);
void changed_functions_free(struct changed_functions *functions);

#endif
