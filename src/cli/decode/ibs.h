/* tally decode --pmu ibs: the registers of one IBS sample, as fields and derived events. */
#ifndef TALLY_CLI_DECODE_IBS_H
#define TALLY_CLI_DECODE_IBS_H

#include "output/output.h"

/* Both lists are KEY=VALUE with commas between, or NULL. */
int decode_ibs(const char *settings, const char *registers, enum format format,
               const struct output *out, struct tally_error *why);

#endif
