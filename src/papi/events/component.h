/* The components. Their figures come from trial opens, so they are found on first demand. */
#ifndef TALLY_PAPI_EVENTS_COMPONENT_H
#define TALLY_PAPI_EVENTS_COMPONENT_H

void component_forget(void);

#endif
