/* Address ranges by the name of a symbol. */
#ifndef TALLY_CLI_RANGE_H
#define TALLY_CLI_RANGE_H

#include "base/words.h"

/* Gives START-END for a symbol of `program`, at the addresses that the linker gave it. A name that
 * is a range already is copied. `program` may be NULL. */
int range_resolve(struct words *range, const char *name, const char *program,
                  struct tally_error *why);

#endif
