/* tally decode --pmu ibs: the registers of one IBS sample, as fields and derived events. */
#ifndef TALLY_CLI_DECODE_IBS_H
#define TALLY_CLI_DECODE_IBS_H

#include "cli/plan/shared.h"

/* `registers` is a list of NAME=VALUE, or NULL. */
int decode_ibs(const struct model_command *command, const char *registers, struct tally_error *why);

#endif
