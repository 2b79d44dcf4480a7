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
    struct tally_error failure; /* why they are not, if its code is set */
    char paths[SIDES][32];
};

/* Whether the judged comparison has a difference that functions could explain. */
bool changed_functions_are_wanted(const struct compare_options *options,
                                  const struct comparison *comparison);
void changed_functions_find(struct changed_functions *functions, struct runner *runner,
                            const struct comparison *comparison);
/* The notes on them, as a reader of the results needs them; NULL past the last. */
const char *changed_functions_note(const struct changed_functions *functions, size_t index);

#endif
