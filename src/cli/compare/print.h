/* A comparison in its four formats. */
#ifndef TALLY_CLI_COMPARE_PRINT_H
#define TALLY_CLI_COMPARE_PRINT_H

#include "cli/compare/functions.h"

int compare_print_table(const struct compare_options *options, const struct comparison *comparison,
                        const struct changed_functions *functions, const struct output *out,
                        struct tally_error *why);
int compare_print_markdown(const struct compare_options *options,
                           const struct comparison *comparison,
                           const struct changed_functions *functions, const struct output *out,
                           struct tally_error *why);
void compare_print_json(const struct compare_options *options, const struct comparison *comparison,
                        const struct changed_functions *functions, FILE *file);
void compare_print_csv(const struct comparison *comparison,
                       const struct changed_functions *functions, FILE *file);

#endif
