/* What a command on the soft PMU has met. */
#ifndef TALLY_BACKEND_SOFT_CONDITIONS_H
#define TALLY_BACKEND_SOFT_CONDITIONS_H

#include "backend/backend.h"
#include "translator/virtual_machine.h"

/* Of the command that a soft session has launched; NULL in other scopes. */
const struct soft_conditions *soft_conditions_of(const struct session *base, bool *is_repeatable);

#endif
