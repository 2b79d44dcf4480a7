/* From the errno of perf_event_open to the real cause and the smallest fix. */
#ifndef TALLY_BACKEND_KERNEL_REFUSAL_H
#define TALLY_BACKEND_KERNEL_REFUSAL_H

#include "backend/kernel/naming/event.h"
#include "backend/kernel/scheduling/places.h"
#include "backend/kernel/system/machine.h"

/* Fills in `why` and returns its code. */
int explain_refusal(int errno_value, const struct variant *variant, struct place place,
                    struct tally_error *why);
/* These two return 0 if that is not in the way. `needed` is a PARANOID_ level. */
int explain_blockade(const struct machine_access *access, struct tally_error *why);
int explain_paranoid(const struct machine_access *access, int needed, struct tally_error *why);

#endif
