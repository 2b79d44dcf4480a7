/* From the errno of perf_event_open to the real cause and the smallest fix. */
#ifndef TALLY_BACKEND_KERNEL_REFUSAL_H
#define TALLY_BACKEND_KERNEL_REFUSAL_H

#include "backend/kernel/naming/event.h"
#include "backend/kernel/scheduling/places.h"

/* Fills in `why` and returns its code. */
int explain_refusal(int errno_value, const struct variant *variant, struct place place,
                    struct tally_error *why);

#endif
