/* A set's counters on a perfmon context. */
#ifndef TALLY_BACKEND_PERFMON_SESSION_H
#define TALLY_BACKEND_PERFMON_SESSION_H

#include "backend/perfmon/context.h"
#include "backend/sampling.h"
#include "backend/signals.h"
#include "plan/plan.h"

/* Where one of the set's counters runs. */
struct counter_place {
    int number;          /* of the hardware counter; 0 if it has none */
    const char *failure; /* why it has none, unless it was refused */
};

struct perfmon_session {
    struct session session;
    const struct target *target;
    struct tally_pmu *pmu;
    struct register_plan *plan;
    struct counter_place *places;
    size_t count;
    struct perfmon_context context;

    bool running;
    uint64_t started_ns;
    uint64_t elapsed_ns; /* before that start */
    const char *failure; /* why no count can be trusted any more */

    /* Counting is off while this is above zero, and the signal handler keeps out. */
    volatile sig_atomic_t pauses;
    volatile sig_atomic_t missed_signal;

    /* For counters with a trigger. */
    struct signal_listener listener;
    struct overflow_sink *sink;
    uint64_t trigger_bits[PERFMON_COUNTERS];
    uint32_t reported; /* the unrecorded overflows that have been passed on since the restart */
};

/* open.c */
int perfmon_open_pmu(struct tally_pmu **pmu, const struct target *target, struct tally_error *why);
int perfmon_open(struct session **session, const struct target *target,
                 struct counter *const *counters, size_t count, struct tally_error *why);
void perfmon_close(struct session *session, bool inherited);

/* session.c */
int perfmon_start(struct session *session, void *return_slot, struct tally_error *why);
int perfmon_stop(struct session *session, struct tally_error *why);
int perfmon_read(struct session *session, struct count *counts, struct tally_error *why);
void perfmon_rewind(struct session *session);
int perfmon_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why);
bool perfmon_hear(struct signal_listener *listener, const siginfo_t *info, void *machine_context);

#endif
