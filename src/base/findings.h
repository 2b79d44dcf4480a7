/* Collecting the doctor's findings. Running out of memory shows in arena.exhausted. */
#ifndef TALLY_BASE_FINDINGS_H
#define TALLY_BASE_FINDINGS_H

#include "base/arena.h"
#include "base/array.h"

#include <tally/doctor.h>

struct tally_diagnosis {
    ARRAY(struct tally_finding) findings;
    struct arena arena;
};

/* As in an error message, the text is the detail, then "; ", then the fix. */
void finding_add(struct tally_diagnosis *diagnosis, const char *topic, enum tally_health health,
                 const char *format, ...) PRINTF_LIKE(4);

#endif
