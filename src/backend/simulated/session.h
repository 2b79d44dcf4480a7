/*
 * A session on a simulated processor. The soft PMU counts and samples as it always does, for the
 * events that the chips' registers select. Its counts are added to the chips at each read, and its
 * samples become their overflows. Events that conflict get a second board, which is fed the same
 * stream, so every pass sees the whole run.
 */
#ifndef TALLY_BACKEND_SIMULATED_SESSION_H
#define TALLY_BACKEND_SIMULATED_SESSION_H

#include "backend/sampling.h"
#include "backend/simulated/board.h"

/* A counter's encoding. */
struct simulated_event {
    uint32_t planned_rings;
    struct wiring wiring; /* as it is alone */
    const char *caveat;   /* the planner's, a constant; or NULL */
    char note[600];
};

/* The way of one counter, from the soft PMU through a board. */
struct lane {
    struct counter *counter;
    struct counter driven; /* as the board's driver has it */
    struct counter soft;
    struct trigger trigger; /* the soft counter's */
    struct wiring wiring;
    struct board *board; /* NULL if it was refused */
    size_t position;     /* among that board's counters */
    bool interrupts;
    bool shares;  /* the planner gave it the counter of an earlier lane, which feeds that */
    uint64_t fed; /* the events that the chip has been given */
};

struct simulated_session {
    struct session base;
    struct overflow_sink sink; /* of the soft counters */
    const struct target *target;
    struct simulation simulation;
    struct lane *lanes;
    size_t lane_count;
    struct board **boards;
    size_t board_count;
    bool are_boards_on;
    struct count *driven_counts; /* room for a read of a board */
    struct count *soft_counts;

    struct target soft_target;
    struct tally_sampling_opts soft_sampling;
    struct session *soft;
};

/* open.c. Finds what a probed counter needs if it has the chip to itself. */
int simulated_try(const struct simulation *simulation, const struct target *target,
                  struct counter *counter, struct tally_error *why);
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
