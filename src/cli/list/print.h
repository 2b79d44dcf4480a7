#ifndef TALLY_CLI_LIST_PRINT_H
#define TALLY_CLI_LIST_PRINT_H

#include "output/output.h"

#include <tally/list.h>

struct list_view {
    const struct tally_list *list;
    struct output out;
    bool all;      /* also what cannot be counted */
    bool detailed; /* masks and formulas in the table */
};

int list_print(const struct list_view *view, enum format format, struct tally_error *why);

#endif
