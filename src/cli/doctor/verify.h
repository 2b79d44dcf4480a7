/* tally doctor --verify: whether the processor's events count what their names claim. */
#ifndef TALLY_CLI_DOCTOR_VERIFY_H
#define TALLY_CLI_DOCTOR_VERIFY_H

#include "cli/verb.h"
#include "output/output.h"

/* `events` is NULL for the usual ones. Returns how many count wrongly, or an error. */
int verify_and_print(const char *events, enum format format, const struct output *out,
                     struct tally_error *why);

#endif
