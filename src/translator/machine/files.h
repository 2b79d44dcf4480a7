/*
 * Serves the files of description.h. An open one is a memfd that holds its text, or for a directory
 * its entries. The memfd's mode marks it, and its name says which it is.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_FILES_H
#define TALLY_TRANSLATOR_MACHINE_FILES_H

#include "translator/core/arch.h"

void files_start(void);
/* For the calls that take a path. */
syscall_handler *files_handler(const struct system_call *call);
/* Puts right the answer of a call of the stat family that has succeeded. */
void files_adjust_status(const struct system_call *call);

#endif
