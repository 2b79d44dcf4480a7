/* What the parts of the Pentium 4's descriptor share. docs/manual/pentium4.md describes the
 * hardware. */
#ifndef TALLY_PLAN_NETBURST_NETBURST_H
#define TALLY_PLAN_NETBURST_NETBURST_H

#include "plan/decoder.h"
#include "plan/pass.h"

/* Positions in spec.values. */
enum {
    EDGE,
    COMPLEMENT,
    THRESHOLD,
    COMPARE, /* only where the three before do not imply it */
    THREAD,  /* enum thread */
    ACTIVE,  /* the CCCR's field with its bits flipped, so that "any" is 0 */
    INTERRUPT_T0,
    INTERRUPT_T1,
    FORCE,
    CASCADE,
    PEBS,
};

enum hyper_thread {
    BOTH_THREADS,
    THREAD_0,
    THREAD_1,
};

/* In the order of TAGGING_NAMES, which are words of an event's `supports`. */
#define TAGGING_NAMES                                                                              \
    "tags_front_end,tags_execution,tags_replay,counts_front_end,counts_execution,counts_replay"
enum tagging {
    NO_TAGGING = -1,
    TAGS_FRONT_END,
    TAGS_EXECUTION,
    TAGS_REPLAY,
    COUNTS_FRONT_END,
    COUNTS_EXECUTION,
    COUNTS_REPLAY,
};

enum {
    ACTIVE_ANY = 3,
    METRICS = 9,
    CASCADES_MOST = 9,
    /* A micro-operation can carry four execution tags and one front-end tag to retirement. Each
     * of the five is a channel from the events that set it to the event that counts it. */
    TAGS = 4,
    FRONT_END = TAGS,
    CHANNELS,
    /* candidate.variant */
    EXTENDED_CASCADE = 1,
};

/* The context of a request: how it depends on other events. */
union netburst_context {
    uint64_t word;
    struct {
        uint8_t marks[CHANNELS]; /* the kinds that must be tagged, with MARKS_CLAIMED; or 0 */
        uint8_t serves;          /* the replay metric that needs it on one ESCR, or 0 */
        uint8_t started_by;      /* the number of a cascade, from 1; or 0 */
        uint8_t starts;          /* the same, for the cascade that its overflow starts */
    };
};

enum {
    MARKS_CLAIMED = 0x80
};

struct event_wiring {
    const struct reg *escrs[2];
    uint32_t counters[2]; /* that it can reach through each */
    size_t escr_count;
    uint32_t second_escr_from; /* the first CPUID signature on which it works, or 0 */
    uint32_t select;
    uint32_t linux_mask;
    enum tagging tagging;
    uint8_t marker; /* the value of the mask of execution_event that adds this event */
    bool shared;    /* between the threads */
};

struct replay_metric {
    uint64_t pebs_enable;
    uint64_t pebs_matrix_vert;
    struct event_spec companion; /* its event is NULL if there is none */
    int companion_escr;          /* or NO_KEY */
    int pin_resource;
};

struct counter_wiring {
    int cascade_from;
    int extended_from; /* or -1 */
    int pebs_thread;   /* or -1 */
};

struct netburst {
    const struct register_layout *escr;
    const struct register_layout *config;
    const struct reg *pebs_enable;
    const struct reg *pebs_matrix_vert;
    uint32_t select_of[RESOURCES_MOST]; /* by ESCR */
    struct counter_wiring counters[COUNTERS_MOST];
    struct event_wiring *events;
    struct replay_metric metrics[1 + METRICS]; /* by number */
    struct event_spec cycles;
    struct event_spec cycles_alias;

    int metric_resource;
    int first_channel_resource;
    int first_cascade_resource;

    enum hyper_thread thread;
    uint32_t signature; /* CPUID's family, model and stepping */
    bool signature_given;
};

static inline const struct netburst *netburst_of(const struct tally_pmu *pmu)
{
    return pmu->family_data;
}

static inline const struct event_wiring *wiring_of(const struct tally_pmu *pmu,
                                                   const struct pmu_event *event)
{
    return &netburst_of(pmu)->events[event->row];
}

/* load.c */
int netburst_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why);
/* link.c */
int netburst_link(struct plan_problem *problem, struct tally_error *why);
/* candidates.c */
void netburst_add_candidates(const struct tally_pmu *pmu, struct counter_request *request,
                             struct arena *arena);
/* Whether the event's documented select leads to its ESCR. For four bus events it does not. */
bool netburst_is_routed(const struct tally_pmu *pmu, const struct pmu_event *event);
/* Whether its counters can read its ESCR. Linux gets that wrong for one event on thread 1. */
bool netburst_is_wired(const struct tally_pmu *pmu, const struct pmu_event *event);

/* encode.c */
int netburst_encode(struct pass *pass, struct tally_error *why);
uint64_t netburst_escr(const struct tally_pmu *pmu, const struct event_spec *spec);
/* What keeps Linux from counting it, or NULL. */
const char *netburst_linux_refusal(const struct tally_pmu *pmu, const struct event_spec *spec);
/* The event that can replace cycles, with the rings and the period of `cycles`. */
struct event_spec netburst_alias(const struct tally_pmu *pmu, const struct event_spec *cycles);

/* decode.c */
void netburst_decode(struct register_decoder *decoder);
int netburst_unpack(const struct tally_pmu *pmu, uint64_t config, struct event_spec *spec,
                    struct warnings *warnings, struct tally_error *why);

#endif
