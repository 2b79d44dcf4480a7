/* Noting what a command's counts depend on, besides its arguments and its files. */
#ifndef TALLY_TRANSLATOR_TOOLS_CONDITIONS_H
#define TALLY_TRANSLATOR_TOOLS_CONDITIONS_H

#include "translator/virtual_machine.h"

#include <stdbool.h>

void conditions_disturb(enum soft_disturbance cause);
bool conditions_are_disturbed(void);
/* For a file whose code has been mapped. */
void conditions_note_object(long fd);
/* Only the first value is kept. */
void conditions_note(const char *circumstance, const char *value);
/* The id of the process that has started the command, or 0. */
int conditions_reader(void);

#endif
