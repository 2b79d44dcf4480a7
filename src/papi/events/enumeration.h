/* Walking through the events, and describing one. */
#ifndef TALLY_PAPI_EVENTS_ENUMERATION_H
#define TALLY_PAPI_EVENTS_ENUMERATION_H

#include <tally/list.h>

/* As code_name, but for a code that the program gave: it returns as PAPI does, and first gives all
 * listed events their codes if this one has none. */
int event_name(int code, const char **name);
/* What tally's list says of an event, or NULL. *mask is the one that the code adds to it. */
const struct tally_event_info *event_listing(int code, const struct tally_mask_info **mask);
void enumeration_forget(void);

#endif
