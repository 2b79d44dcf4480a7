#ifndef TALLY_BACKEND_SOFT_FAILURES_H
#define TALLY_BACKEND_SOFT_FAILURES_H

#include "translator/interface.h"

#include <tally/common.h>

/* NULL for SOFT_OK. */
const char *soft_failure_text(enum soft_failure failure);
/* Returns the code, or 0 for SOFT_OK. */
int soft_failure_error(enum soft_failure failure, struct tally_error *why);

#endif
