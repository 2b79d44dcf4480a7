/*
 * A session on a simulated processor. The soft PMU counts and samples as it always does, for the
 * events that the chips' registers select. Its counts are added to the chips at each read, and its
 * samples become their overflows. Events that conflict get a second simulator, which is fed the
 * same stream, so every pass sees the whole run.
 */
#ifndef TALLY_BACKEND_SIMULATED_SESSION_H
#define TALLY_BACKEND_SIMULATED_SESSION_H

#include "backend/sampling.h"
#include "backend/simulated/simulator.h"

/* A counter's encoding. */
struct simulated_event {
    uint32_t planned_rings;
    /* What its registers select if it has the chip to itself. */
    struct soft_event soft;
    bool is_marked;
    const char *caveat; /* the planner's, a constant; or NULL */
    char note[600];
};

/* Carries one counter's events from the soft PMU to a simulator. */
struct feed {
    struct counter *counter;
    struct counter driven; /* as the simulator's driver has it */
    struct counter soft;
    struct trigger trigger; /* the soft counter's */
    struct event_selection selection;
    struct simulator *simulator; /* NULL if it was refused */
    size_t position;             /* among that simulator's counters */
    uint64_t period;             /* that was asked for; 0 if it does not interrupt */
    bool shares;                 /* the planner gave it the hardware counter of an earlier feed */
    uint64_t fed;                /* the events that the chip has been given */
};

struct simulated_session {
    struct session base;
    struct overflow_sink sink; /* of the soft counters */
    const struct target *target;
    struct simulation simulation;
    struct feed *feeds;
    size_t feed_count;
    struct simulator *simulators;
    size_t simulator_count;
    bool are_simulators_on;
    struct count *driver_counts; /* room for a read of a simulator */
    struct count *soft_counts;

    struct target soft_target;
    struct tally_sampling_opts soft_sampling;
    struct session *soft;
};

/* open.c. Finds what a probed counter needs if it has this new simulator to itself. */
int simulated_try(struct simulator *simulator, struct counter *counter, struct tally_error *why);
int simulated_open(struct session **opened, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why);
void simulated_close(struct session *base, bool inherited);
/* The target on which the soft PMU supplies the stream. */
struct target simulated_soft_target(const struct simulation *simulation,
                                    const struct target *target);

/* session.c */
int simulated_start(struct session *base, void *return_slot, struct tally_error *why);
int simulated_stop(struct session *base, struct tally_error *why);
int simulated_read(struct session *base, struct count *counts, struct tally_error *why);
void simulated_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow);
extern const struct command_ops simulated_commands;
extern const struct thread_ops simulated_threads;
extern const struct sampling_ops simulated_sampling;

#endif
