/* Finding and loading the translator, which happens once and only when it is used. */
#ifndef TALLY_BACKEND_SOFT_COMPONENT_H
#define TALLY_BACKEND_SOFT_COMPONENT_H

#include "translator/interface.h"

#include <tally/common.h>

struct soft_component {
    const struct soft_translator *translator;
    char path[SOFT_PATH_SIZE];
    bool is_on_virtual_machine; /* this process is; an uncounted function cannot see that */
};

int soft_component_load(const struct soft_component **component, struct tally_error *why);
/* A quick guess, for a hint. It loads nothing. */
bool soft_component_seems_usable(void);

#endif
