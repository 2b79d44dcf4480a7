/* A session on the soft PMU: on one thread, on a scope, or on a command. */
#ifndef TALLY_BACKEND_SOFT_SESSION_H
#define TALLY_BACKEND_SOFT_SESSION_H

#include "backend/sampling.h"
#include "backend/soft/component.h"
#include "backend/soft/events.h"
#include "backend/soft/scope.h"
#include "backend/soft/thinning.h"
#include "sample/data_note.h"

struct soft_session {
    struct session base;
    const struct soft_translator *translator;
    const struct target *target;
    struct counter *const *counters;
    size_t counter_count;
    uint64_t *highest; /* each counter's value, which must never go back */
    uint64_t earlier_ns;
    uint64_t started_ns; /* 0 while it is stopped */

    struct soft_thread_session thread_session; /* a command uses its config, sampling and results */
    struct soft_objects objects;
    struct soft_command *command;
    char saved_code_folder[SOFT_FOLDER_SIZE];
    struct soft_service *service; /* see service.h */
    struct soft_scope scope;      /* in use if it has a target */
    ARRAY(struct tally_thread) threads;
    ARRAY(struct count) thread_counts;

    size_t triggered[SOFT_MOST_TRIGGERS]; /* each trigger's counter */
    struct soft_ring *ring;
    struct soft_record record;
    struct soft_history history;
    struct data_note data_note;
    bool has_record;   /* it waits behind a report of lost ones */
    bool lacks_counts; /* of an exact profile, which is yet to be reported as a loss */
    uint32_t naps;     /* while waiting for those counts */
    uint32_t periods;  /* that the record stands for */
    struct thinning thinning;
    uint64_t latest_time;
    struct tally_branch branches[SOFT_MOST_BRANCHES];
};

static inline const struct soft_event *soft_event_of(const struct soft_session *session, size_t i)
{
    return session->counters[i]->encoding;
}

int soft_open(struct session **result, const struct target *target, struct counter *const *counters,
              size_t count, struct tally_error *why);
int soft_start(struct session *base, void *return_slot, struct tally_error *why);
int soft_stop(struct session *base, struct tally_error *why);
int soft_read(struct session *base, struct count *counts, struct tally_error *why);
void soft_close(struct session *base, bool inherited);
int soft_attach(struct session *base, pid_t child, struct tally_error *why);
int soft_exec(struct session *base, const char *path, char *const *argv, char *const *envp);
int soft_read_threads(struct session *base, struct thread_counts *result, struct tally_error *why);

/* From sampling.c. The first gives the counters that overflow or are sampled their triggers. */
void soft_arm(struct soft_session *session);
/* The period that the options come to. */
uint64_t soft_sampling_period(const struct tally_sampling_opts *opts,
                              const struct soft_event *event);
void soft_rewind(struct session *base);
int soft_next_record(struct session *base, struct tally_record *record, struct tally_error *why);

#endif
