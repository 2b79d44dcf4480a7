/* The regions of a program that stat runs. region/channel.h says how they arrive. */
#ifndef TALLY_CLI_STAT_COLLECTOR_H
#define TALLY_CLI_STAT_COLLECTOR_H

#include "results/result.h"

/* Adds up what a run's processes have sent, and closes the channel, if it is one. */
int regions_collect(struct result *run, int channel, struct tally_error *why);

#endif
