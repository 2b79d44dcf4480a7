/* What regions and `tally compare` count when the user names nothing. */
#ifndef TALLY_REGION_DEFAULTS_H
#define TALLY_REGION_DEFAULTS_H

#include "base/words.h"

#include <tally/tally.h>

/* Sets opts->events to the times, the page faults and whichever of cycles and instructions open,
 * and keeps the list in `room`. The soft PMU stays out unless it was asked for. Returns whether
 * instructions are among them. */
bool use_default_events(struct tally_set_opts *opts, struct words *room);

#endif
