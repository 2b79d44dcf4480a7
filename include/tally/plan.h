/*
 * The register planner: events in; counters, passes and register values out, and the way back.
 *
 * Nothing here touches hardware, so any model can be planned on any host. An open PMU never
 * changes and may be used from many threads; it must outlive whatever is made from it. Structs
 * that the library hands out may gain fields at their end, except struct tally_register.
 */
#ifndef TALLY_PLAN_H
#define TALLY_PLAN_H

#include <tally/common.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_pmu;

enum tally_pmu_flags {
    /* Every listed event takes a counter of its own: none is added, shared or aliased. */
    TALLY_PMU_AS_GIVEN = 1 << 0,
    /* Stay within what Linux's perf_event driver does with this model. */
    TALLY_PMU_LINUX = 1 << 1,
};

struct tally_pmu_opts {
    size_t size;           /* sizeof(struct tally_pmu_opts) */
    const char *model;     /* "netburst_p" */
    const char *settings;  /* the model's own: "drange=0x1000-0x2000,dear.mode=tlb" */
    const char *taken;     /* registers or counter numbers that others use: "CRU_ESCR0,12" */
    uint64_t flags;        /* enum tally_pmu_flags */
    uint64_t search_limit; /* trial placements in the search for fewer passes; 0 is 200,000 */
    uint32_t rings;        /* for events that name none; 0 is both */
};

struct tally_pmu_info {
    const char *model;
    const char *title;       /* the processors that it stands for */
    uint32_t counters;       /* bit n is set if counter n exists */
    uint32_t width;          /* of a counter, in bits */
    uint64_t longest_period; /* that a counter can be loaded with */
};

/* The name of the model at `index`, or NULL past the last. */
const char *tally_pmu_model(size_t index);
int tally_pmu_open(struct tally_pmu **pmu, const struct tally_pmu_opts *opts,
                   struct tally_error *why);
/* Accepts NULL. */
void tally_pmu_close(struct tally_pmu *pmu);
const struct tally_pmu_info *tally_pmu_describe(const struct tally_pmu *pmu);

/* The events between two readings of a counter that wrapped at most once. */
uint64_t tally_pmu_elapsed(const struct tally_pmu *pmu, uint64_t before, uint64_t after);
/* Whether a counter that was loaded for a period has overflowed. Goes by its value as well as by
 * its control register, since a Pentium 4 does not always set the flag. */
bool tally_pmu_overflowed(const struct tally_pmu *pmu, uint64_t control, uint64_t count);

struct tally_register {
    const char *name;
    uint64_t value;
    uint64_t mask;    /* the bits that are this plan's; others may belong to another counter */
    uint32_t address; /* an MSR's; on Itanium, the number in its name */
};

/* One event on one counter. */
struct tally_placement {
    const char *name;  /* as it was spelled; a preset's terms all bear its name */
    const char *event; /* what the counter is set to, in full */
    size_t position;   /* in the list that was given; a companion has its owner's */
    int counter;       /* negative if a decoded event reaches none of the given counters */
    const char *escr;  /* NULL on models that have none */
    uint32_t rings;    /* enum tally_rings */
    uint32_t scale;    /* multiply the count by this */
    uint64_t perf_config;
    bool has_perf_config; /* false where Linux has no raw config for it */
    bool companion;       /* it was added because another event needs it */
    bool aliased;         /* `event` is a substitute that needs other registers */
};

/* How an address range is covered. The slack is what is counted outside it, in bytes. */
struct tally_range_cover {
    uint64_t start;
    uint64_t end; /* exclusive */
    uint64_t slack_before;
    uint64_t slack_after;
    uint32_t pairs; /* bit n is set if register pair n is in use */
    bool fine;
    bool inverted;
};

/* Events that count at the same time. */
struct tally_pass {
    const struct tally_placement *const *events; /* in the order of the list, then companions */
    size_t event_count;
    const struct tally_register *registers; /* in the order in which to write them */
    size_t register_count;
    const struct tally_range_cover *irange; /* NULL without one */
    const struct tally_range_cover *drange;
    uint64_t pmds; /* on Itanium, bit n is set if PMDn will hold results */
};

/* Events that do not fit together. Without any one of them, the others fit. */
struct tally_conflict {
    const char *const *events;
    size_t event_count;
    const char *reason;
};

struct tally_plan {
    const struct tally_pass *const *passes;
    size_t pass_count;
    /* No plan has fewer passes than this. Below pass_count only if the search limit was hit. */
    size_t least_passes;
    const struct tally_conflict *conflict; /* NULL if there is one pass */
    const char *const *warnings;
    size_t warning_count;
};

/*
 * Plans a comma-separated list of events and presets, in several passes if need be.
 * TALLY_E_CONFLICT says that an event, or a {group}, fits no pass even alone.
 */
int tally_plan_make(const struct tally_plan **plan, const struct tally_pmu *pmu, const char *events,
                    struct tally_error *why);
/* Accepts NULL. */
void tally_plan_free(const struct tally_plan *plan);

/* A schedule is one pass that events join and leave. A running event is never moved. */
struct tally_schedule;

int tally_schedule_open(struct tally_schedule **schedule, const struct tally_pmu *pmu,
                        struct tally_error *why);
/* Accepts NULL. */
void tally_schedule_close(struct tally_schedule *schedule);
/*
 * Starts one event, or several as a whole, and returns a ticket, which is also their `position` in
 * the pass. After TALLY_E_CONFLICT nothing has changed, and *fresh_plan_fits, if not NULL, says
 * whether moving the running events would make room.
 */
int tally_schedule_start(struct tally_schedule *schedule, const char *events, bool *fresh_plan_fits,
                         struct tally_error *why);
int tally_schedule_stop(struct tally_schedule *schedule, int ticket, struct tally_error *why);
/* Replaces the registers that others use, beyond those that the PMU was opened with.
 * Fails if a running event uses one. */
int tally_schedule_set_taken(struct tally_schedule *schedule, const char *registers,
                             struct tally_error *why);
/* What runs now. It lasts until the schedule changes. */
const struct tally_pass *tally_schedule_pass(const struct tally_schedule *schedule);

struct tally_field {
    const char *register_name;
    const char *name;
    uint64_t value;
    uint32_t width; /* in bits */
};

struct tally_decoding {
    const struct tally_placement *const *events; /* each `name` plans to the same values again */
    size_t event_count;
    const struct tally_field *const *fields;
    size_t field_count;
    const char *settings; /* as tally_pmu_opts takes them; "" if the registers hold none */
    const char *const *warnings;
    size_t warning_count;
};

/*
 * Reads "CRU_ESCR0=0x400020f,IQ_CCCR0=0x39000". A register may go by its MSR address. `config` is
 * Linux's raw config.
 */
int tally_decode(const struct tally_decoding **decoding, const struct tally_pmu *pmu,
                 const char *registers, struct tally_error *why);
/* Accepts NULL. */
void tally_decoding_free(const struct tally_decoding *decoding);

#ifdef __cplusplus
}
#endif

#endif
