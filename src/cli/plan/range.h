/* Address ranges by the name of a symbol. */
#ifndef TALLY_CLI_PLAN_RANGE_H
#define TALLY_CLI_PLAN_RANGE_H

#include <tally/common.h>

enum {
    RANGE_SIZE = 48
};

bool range_is_numeric(const char *range);
/* Writes START-END, at the addresses that the linker gave. `program` may be NULL, which fails. */
int range_of_symbol(char range[RANGE_SIZE], const char *name, const char *program,
                    struct tally_error *why);

#endif
