/* Which events a recording samples. */
#ifndef TALLY_CLI_RECORD_EVENTS_H
#define TALLY_CLI_RECORD_EVENTS_H

#include "cli/record/options.h"

/* Opens the events that were named, or else the best that this machine has, and says on standard
 * error where that differs from what was asked for. */
int record_open_events(struct tally_set **set, struct tally_samples **samples,
                       const struct record_options *options, struct tally_error *why);

/* memory.c. Sets the events, and the backend if need be, that sample loads and stores here. The
 * list may lie in `text`. */
void memory_choose(struct tally_set_opts *opts, char *text, size_t size);

#endif
