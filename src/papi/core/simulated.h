/* The processor that TALLY_PMU names, which a program then sees in the place of this machine's. */
#ifndef TALLY_PAPI_CORE_SIMULATED_H
#define TALLY_PAPI_CORE_SIMULATED_H

/* All is "" or 0 if none is simulated. */
struct simulated_processor {
    char name[64];
    char vendor[16];
    char notice[192];
    int family, model, stepping;
    int counters;
};

const struct simulated_processor *simulated_processor(void);

#endif
