/* Whether an event can be counted, which is found out by opening it, and if not, why. */
#ifndef TALLY_BACKEND_KERNEL_DIAGNOSIS_H
#define TALLY_BACKEND_KERNEL_DIAGNOSIS_H

#include "backend/kernel/naming/event.h"
#include "backend/kernel/scheduling/places.h"
#include "base/findings.h"

/* probe.c. Leaves a struct kernel_event in counter->encoding, with rings and inheritance set. */
int kernel_probe(const struct target *target, struct counter *counter, struct tally_error *why);

/* refusal.c. From the errno of perf_event_open to the real cause and the smallest fix. Fills in
 * `why` and returns its code. */
int explain_refusal(int errno_value, const struct variant *variant, struct place place,
                    struct tally_error *why);

/* checkup.c. The doctor's findings about the kernel. */
void kernel_check_up(struct tally_diagnosis *diagnosis);

#endif
