/* The backend's side of the virtual machine of repeatable runs. */
#ifndef TALLY_BACKEND_SOFT_MACHINE_H
#define TALLY_BACKEND_SOFT_MACHINE_H

#include "base/error.h"
#include "translator/interface.h"
#include "translator/virtual_machine.h"

/* Checks the settings that concern the machine, and that this host can stand in for it. Gives the
 * model the machine's geometry, where the settings have none. */
int soft_machine_configure(struct soft_config *config, struct tally_error *why);
/* Whether the calling process runs on it. */
bool soft_machine_is_virtual(void);

#endif
