/* Where to turn with the name of another processor's event. */
#ifndef TALLY_SET_ELSEWHERE_H
#define TALLY_SET_ELSEWHERE_H

#include "set/resolver.h"

/* Adds advice to the message about a name that is unknown or refused, if there is any. */
bool advise_elsewhere(struct resolver *resolver, const char *name, struct tally_error *why);

#endif
