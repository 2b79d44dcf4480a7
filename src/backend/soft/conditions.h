/* What a command on the soft PMU has met. */
#ifndef TALLY_BACKEND_SOFT_CONDITIONS_H
#define TALLY_BACKEND_SOFT_CONDITIONS_H

#include "backend/backend.h"
#include "translator/virtual_machine.h"

struct soft_run {
    const struct soft_conditions *met; /* NULL outside the command scope */
    bool is_virtual;
    bool was_untranslated; /* in part */
};

/* Of the command that a soft session has launched. */
struct soft_run soft_run_of(struct session *base);

#endif
