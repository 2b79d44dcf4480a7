/* Collecting the doctor's findings. Running out of memory shows in arena.exhausted. */
#ifndef TALLY_BASE_FINDINGS_H
#define TALLY_BASE_FINDINGS_H

#include "base/arena.h"
#include "base/array.h"

#include <tally/doctor.h>

struct tally_diagnosis {
    ARRAY(struct tally_finding) findings;
    struct arena arena;
    struct tally_error failure; /* if its code is set, the findings cannot be trusted */
};

/* As in an error message, the text is the detail, then "; ", then the fix. */
void finding_add(struct tally_diagnosis *diagnosis, const char *topic, enum tally_health health,
                 const char *format, ...) PRINTF_LIKE(4);

/* Takes the error of a check. A lack of descriptors or memory is no finding about the machine, so
 * it fails the whole diagnosis. */
void finding_check_error(struct tally_diagnosis *diagnosis, const struct tally_error *why);

#endif
