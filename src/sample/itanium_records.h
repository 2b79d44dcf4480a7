/* The records of Itanium's event address registers and branch trace, as parts of a sample. */
#ifndef TALLY_SAMPLE_ITANIUM_RECORDS_H
#define TALLY_SAMPLE_ITANIUM_RECORDS_H

#include <tally/itanium.h>

enum {
    ITANIUM_TRACE_MOST = 16,
    ITANIUM_PMD_COUNT = 64
};

struct itanium_records {
    const char *name;
    uint32_t counters;
    uint64_t flags;    /* the enum tally_perfmon_flags that it can have */
    bool first_format; /* Merced's: valid bits, where later models have status fields */
    const struct itanium_places *at;
};

struct itanium_pmds {
    uint64_t present; /* bit n is set if values[n] was recorded */
    uint64_t values[ITANIUM_PMD_COUNT];
};

/* NULL if there is no such model. */
const struct itanium_records *itanium_records_of(const char *model);

/* Adds each record that is wholly present to the sample. `branches` has room for a full trace. */
void itanium_records_read(const struct itanium_records *model, uint64_t flags,
                          const struct itanium_pmds *pmds, struct tally_sample *sample,
                          struct tally_branch *branches);

#endif
