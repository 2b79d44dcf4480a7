/* What this process can count on this machine, and what stands in the way of the rest. */
#ifndef TALLY_DOCTOR_H
#define TALLY_DOCTOR_H

#include <tally/common.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_diagnosis;

enum tally_health {
    TALLY_HEALTH_OK,
    TALLY_HEALTH_LIMITED, /* it works, but less of it or more slowly */
    TALLY_HEALTH_MISSING,
};

/* Later releases may add topics, and fields at the end. */
struct tally_finding {
    const char *topic; /* such as "counters" or "privileges" */
    enum tally_health health;
    const char *detail;
    const char *fix; /* the smallest that is known, or NULL */
};

/* Finds out by trying. It changes no setting. */
int tally_diagnosis_open(struct tally_diagnosis **diagnosis, struct tally_error *why);
size_t tally_diagnosis_count(const struct tally_diagnosis *diagnosis);
/* NULL past the end. The finding lasts until the diagnosis is closed. */
const struct tally_finding *tally_diagnosis_get(const struct tally_diagnosis *diagnosis,
                                                size_t index);
/* Accepts NULL. */
void tally_diagnosis_close(struct tally_diagnosis *diagnosis);

const char *tally_health_name(enum tally_health health);

#ifdef __cplusplus
}
#endif

#endif
