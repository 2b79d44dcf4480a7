/* Which events a recording samples. */
#ifndef TALLY_CLI_RECORD_EVENTS_H
#define TALLY_CLI_RECORD_EVENTS_H

#include "base/words.h"
#include "cli/record/options.h"

/* Opens the events that were named, or else the best that this machine has, and says on standard
 * error where that differs from what was asked for. Adds the fields that events ask for in their
 * own terms to options->sampling. */
int record_open_events(struct tally_set **set, struct tally_samples **samples,
                       struct record_options *options, struct tally_error *why);

/* memory.c. Sets the events, and the backend if need be, that sample loads and stores here. The
 * list may lie in `events`. */
int memory_choose(struct tally_set_opts *opts, struct words *events, struct tally_error *why);

#endif
