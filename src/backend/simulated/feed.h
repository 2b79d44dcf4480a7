/* From what a counter listens to, to the soft event that supplies it. The tables in data/simulated
 * decide; docs/manual/simulated.md explains their columns. */
#ifndef TALLY_BACKEND_SIMULATED_FEED_H
#define TALLY_BACKEND_SIMULATED_FEED_H

#include "backend/simulated/chips/chip.h"
#include "backend/simulated/simulation.h"
#include "backend/soft/events.h"

/* TALLY_E_UNSUPPORTED says why nothing can feed it. If the soft event only comes close to the
 * hardware's, `caveat` is set to the difference. */
int feed_find(struct soft_event *event, const char **caveat, const struct simulation *simulation,
              const struct chip_input *input, struct tally_error *why);
/* The part of an event that is about accesses to data. */
struct soft_event feed_of_accesses(const struct soft_event *event);

#endif
