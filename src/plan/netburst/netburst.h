/* What the parts of the Pentium 4's descriptor share. docs/manual/pentium4.md describes the
 * hardware. */
#ifndef TALLY_PLAN_NETBURST_NETBURST_H
#define TALLY_PLAN_NETBURST_NETBURST_H

#include "plan/decoder.h"
#include "plan/draft.h"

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

enum thread {
    BOTH_THREADS,
    THREAD_0,
    THREAD_1,
};

/* In the order of the words of the `tagging` column. */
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
    /* A channel carries marks to retirement: the four execution tags, and the front end's one. */
    TAGS = 4,
    FRONT_END = TAGS,
    CHANNELS,
    /* choice.variant */
    EXTENDED_CASCADE = 1,
};

/* What need.context holds. */
union context {
    uint64_t word;
    struct {
        uint8_t marks[CHANNELS]; /* what the channel must carry, with MARKS_CLAIMED; or 0 */
        uint8_t serves;          /* the metric whose pinned companion it is, or 0 */
        uint8_t started_by;      /* the number of a cascade, from 1; or 0 */
        uint8_t starts;
    };
};

enum {
    MARKS_CLAIMED = 0x80
};

struct wiring {
    const struct reg *escrs[2];
    uint32_t counters[2]; /* that it can reach through each */
    size_t escr_count;
    uint32_t select;
    uint32_t linux_mask;
    enum tagging tagging;
    uint8_t marker; /* the value of the mask of execution_event that adds this event */
    bool shared;    /* between the threads */
    bool doubtful;
};

struct metric {
    uint64_t pebs_enable;
    uint64_t pebs_matrix_vert;
    struct spec companion; /* its event is NULL if there is none */
    int companion_escr;    /* or NO_KEY */
    int pin_key;
};

struct counter_wiring {
    int cascade_from;
    int extended_from; /* or -1 */
    int pebs_thread;   /* or -1 */
};

struct netburst {
    const struct layout *escr;
    const struct layout *config;
    const struct reg *pebs_enable;
    const struct reg *pebs_matrix_vert;
    uint32_t select_of[KEYS_MOST]; /* by ESCR */
    struct counter_wiring counters[COUNTERS_MOST];
    struct wiring *events;
    struct metric metrics[1 + METRICS]; /* by number */
    struct spec cycles;
    struct spec cycles_alias;

    int metric_key;
    int first_channel_key;
    int first_cascade_key;

    enum thread thread;
    uint32_t signature; /* CPUID's family, model and stepping */
    bool signature_given;
};

static inline const struct wiring *wiring_of(const struct tally_pmu *pmu, const struct event *event)
{
    return &((const struct netburst *)pmu->own)->events[event->row];
}

/* load.c */
int netburst_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why);
/* link.c */
int netburst_link(struct problem *problem, struct tally_error *why);
/* offer.c */
void netburst_offer(const struct tally_pmu *pmu, struct need *need, struct arena *arena);
/* Whether the event's CCCR selects the ESCR that holds it. Four bus events' does not. */
bool netburst_is_routed(const struct tally_pmu *pmu, const struct event *event);
/* Whether its counters can read its ESCR. One event's cannot, as Linux places it on thread 1. */
bool netburst_is_wired(const struct tally_pmu *pmu, const struct event *event);

/* encode.c */
int netburst_encode(struct draft *draft, struct tally_error *why);
uint64_t netburst_escr(const struct tally_pmu *pmu, const struct spec *spec);
/* What keeps Linux from counting it, or NULL. */
const char *netburst_linux_objection(const struct tally_pmu *pmu, const struct spec *spec);
/* The stand-in for cycles, with the rings and the period of `cycles`. */
struct spec netburst_alias(const struct tally_pmu *pmu, const struct spec *cycles);

/* decode.c */
int netburst_decode(struct decoder *decoder, struct tally_error *why);
int netburst_unpack(const struct tally_pmu *pmu, uint64_t config, struct spec *spec,
                    struct warnings *warnings, struct tally_error *why);

#endif
