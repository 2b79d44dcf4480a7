/* What the files of the Itanium family share. docs/manual/itanium.md describes the hardware. */
#ifndef TALLY_PLAN_ITANIUM_ITANIUM_H
#define TALLY_PLAN_ITANIUM_ITANIUM_H

#include "plan/itanium/range.h"
#include "plan/pass.h"

enum {
    FINE_BYTES = 32, /* the granularity of a range in fine mode */
    FINE_PAIRS = 2,  /* in fine mode, pair n holds a lower bound and pair n + 2 its upper one */
    MATCHER_COUNT = 2,
    BANKS_MOST = 3,
    PLM_KERNEL = 1,
    PLM_USER = 8,
    ISM_IA64 = 2, /* the last value of the field that chooses an instruction set */
};

/* Positions in spec.values. */
enum {
    VALUE_THRESHOLD,
    VALUE_ISM
};

/* The units that record addresses: the event address registers, and the branch trace buffer. */
#define UNIT_NAMES "dear,iear,btb,ipear"
enum unit {
    UNIT_DEAR,
    UNIT_IEAR,
    UNIT_BTB,
    UNIT_IPEAR,
    UNIT_COUNT,
    UNIT_NONE = UNIT_COUNT,
    EAR_COUNT = UNIT_BTB
};

#define EAR_MODE_NAMES "cache,tlb,alat"
enum ear_mode {
    EAR_CACHE,
    EAR_TLB,
    EAR_ALAT
};

#define SUPPORT_NAMES "irange,drange,opcm,dear,iear,btb"
enum support {
    SUPPORT_IRANGE,
    SUPPORT_DRANGE,
    SUPPORT_OPCM
};

/* The slot types of an opcode matcher, from its lowest bit. */
#define SLOT_LETTERS "BFIM"

/* Which of its ranges a memory access must lie in, for each pair of debug registers. */
enum pair_filter {
    FILTER_BOTH,
    FILTER_CODE,
    FILTER_DATA,
    FILTER_NONE
};

/* What an event address register is set to capture. */
struct ear_setup {
    bool on;
    uint64_t mode; /* enum ear_mode */
    uint64_t umask;
};

/* The family's own columns of one event. */
struct itanium_event {
    uint32_t supports; /* bits by SUPPORT_NAMES */
    enum unit unit;    /* whose records it counts */
    struct ear_setup capture;
    unsigned most;     /* events in one cycle */
    unsigned matcher;  /* the opcode matcher that filters it */
    uint32_t pairs;    /* the IBR pairs that filter it */
    bool retired;      /* it counts instructions by pair, so that several can share a range */
    bool tagged;       /* ... and its name says which pair or matcher */
    bool cancels;      /* one of the L2 queue's cancel events */
    const char *group; /* the cache whose banks it needs, or "" */
    uint32_t set;
};

/* Counters that count one set of cache events. The event on the leader chooses the set. */
struct counter_bank {
    const char *group;
    int leader;
    uint32_t followers;
    uint64_t one_umask; /* the sets in which it chooses the unit mask too */
    int set_resource;
    int umask_resource;
};

struct opcode_matcher {
    bool on;
    uint64_t units;
    uint64_t match;
    uint64_t mask;
};

/* Every value is a uint64_t, so that one table in settings.c reads and writes them all. */
struct itanium_settings {
    struct itanium_range irange;
    struct itanium_range drange;
    uint64_t invert;
    uint64_t nofine;
    struct opcode_matcher matchers[MATCHER_COUNT];
    struct ear_setup ears[EAR_COUNT];
    bool btb;
    uint64_t btb_filter; /* the register without plm and pm */
    bool ipear;
    uint64_t ipear_delay;
    uint64_t threshold;
    uint64_t system;
};

struct itanium {
    struct itanium_event *traits; /* by event->row */
    struct counter_bank banks[BANKS_MOST];
    size_t bank_count;

    /* NULL where the model has none. */
    const struct reg *units[UNIT_COUNT];
    const struct reg *masks[MATCHER_COUNT];
    const struct reg *matches[MATCHER_COUNT]; /* the same registers, except on Montecito */
    const struct reg *code_pairs;
    const struct reg *data_pairs; /* without it, all pairs filter every event */
    const struct reg *ties;       /* says which pairs an opcode matcher applies to */
    const struct reg *ibr;        /* the first of eight */
    const struct reg *dbr;
    uint64_t records[UNIT_COUNT]; /* PMD numbers, as bits */

    /* From model.tsv. */
    uint64_t fine_page;
    bool tlb_stops_trace;

    int ear_resources[EAR_COUNT];
    int trace_resource;
    int cancel_resource;
    struct itanium_settings settings;
};

static inline const struct itanium *itanium_of(const struct tally_pmu *pmu)
{
    return pmu->family_data;
}

static inline const struct itanium_event *traits_of(const struct tally_pmu *pmu,
                                                    const struct pmu_event *event)
{
    return &itanium_of(pmu)->traits[event->row];
}

static inline bool captures_agree(const struct ear_setup *a, const struct ear_setup *b)
{
    return !a->on || !b->on || (a->mode == b->mode && a->umask == b->umask);
}

/* Whether the D-EAR, with this setup, needs the registers of the branch trace. */
static inline bool stops_trace(const struct itanium *ia64, const struct ear_setup *dear)
{
    return ia64->tlb_stops_trace && dear->on && dear->mode != EAR_CACHE;
}

/* Events for each count. With a threshold, a counter counts cycles. */
static inline uint32_t itanium_scale(const struct event_spec *spec)
{
    return spec->values[VALUE_THRESHOLD] ? 1 : spec->event->scale;
}

static inline uint64_t plm_of(uint32_t rings)
{
    return (rings & TALLY_RING_USER ? PLM_USER : 0U) |
           (rings & TALLY_RING_KERNEL ? PLM_KERNEL : 0U);
}

/* load.c */
int itanium_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why);
/* The largest value of a field. */
uint64_t itanium_field_most(const struct reg *reg, const char *name);
/* A field of which there is one for each pair, such as "enable2". */
uint64_t itanium_pair_put(const struct reg *reg, const char *name, int pair, uint64_t value);
uint64_t itanium_pair_get(const struct reg *reg, const char *name, int pair, uint64_t word);

/* settings.c */
int itanium_read_settings(struct tally_pmu *pmu, const char *text, struct tally_error *why);
/* What every event must support under them, as bits by enum support. */
uint32_t itanium_needed_support(const struct itanium_settings *settings);
/* Writes them so that they read back the same. */
struct words itanium_write_settings(const struct tally_pmu *pmu, struct itanium_settings settings);

/* encode.c */
int itanium_encode(struct pass *pass, struct tally_error *why);
uint64_t itanium_control(const struct tally_pmu *pmu, const struct event_spec *spec, int counter,
                         bool system);

/* encode_ranges.c */
int itanium_encode_ranges(struct pass *pass, uint32_t rings, struct tally_error *why);
bool itanium_fits_fine_mode(const struct itanium *ia64, const struct itanium_range *range);
/* Whether the event counts a pair that holds no part of the instruction range. */
bool itanium_misses_range(const struct itanium_event *traits,
                          const struct tally_range_cover *irange);
/* Warns of each of `pairs` that the tagged events, which count `counted`, leave out. */
void itanium_warn_of_uncounted(struct warnings *warnings, const struct tally_pmu *pmu,
                               uint32_t pairs, uint32_t counted);

/* decode.c and decode_ranges.c */
void itanium_decode(struct register_decoder *decoder);
/* Returns the IBR pairs that hold the range, or its lower bounds. */
uint32_t itanium_decode_ranges(struct register_decoder *decoder, struct itanium_settings *settings);

#endif
