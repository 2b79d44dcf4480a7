/*
 * What users write beside an event's name: perf's modifiers (cycles:up), perf's terms
 * (cycles/period=1000/) and libpfm4's qualifiers (perf::CYCLES:period=1000:u=1).
 *
 * The set takes terms and qualifiers off a name before any backend sees it. Modifier letters stay
 * on it, since only a backend can tell them from a model's masks, as in L2_LINES_IN:S.
 */
#ifndef TALLY_CATALOG_EVENT_OPTIONS_H
#define TALLY_CATALOG_EVENT_OPTIONS_H

#include <tally/sampling.h>

enum {
    EVENT_NAME_LONGEST = 511
};

enum call_graph {
    CALL_GRAPH_UNSET,
    CALL_GRAPH_NONE,
    CALL_GRAPH_FRAME_POINTERS,
    CALL_GRAPH_DWARF,
};

enum inheritance {
    INHERITANCE_UNSET,
    INHERITANCE_ON,
    INHERITANCE_OFF,
};

/* All zero asks for nothing. */
struct event_options {
    /* What is counted. */
    uint32_t rings;  /* u, k */
    bool hypervisor; /* h */
    bool guest;      /* G */
    bool host;       /* H */
    bool not_idle;   /* I */
    bool on_one_cpu; /* cpu= */
    int cpu;
    char cpus_of[16]; /* cpu= with the PMU of a type of core, as in cpu=cpu_atom; or "" */
    enum inheritance inheritance;

    /* How it is scheduled. */
    bool pinned;    /* D */
    bool exclusive; /* e */
    bool weak;      /* W: its {group} may be split if it does not fit */
    /* The set gives these two. Counters of one ratio stay together when their metric cannot. */
    uint32_t ratio;
    bool is_summand; /* it is for one type of core, and is added to counters for the others */

    /* How it is sampled. A set that only counts ignores these. */
    bool reads_group;  /* S: the leader's samples carry the counts of the whole group */
    bool most_precise; /* P */
    uint8_t precision; /* p, pp or ppp */
    uint64_t period;
    uint64_t frequency;
    enum call_graph call_graph;
    uint32_t stack_size;
    uint16_t max_stack;
    bool chooses_branches; /* branch_type= */
    uint64_t branch_types; /* PERF_SAMPLE_BRANCH_ bits; 0 for none */

    bool may_be_pmu; /* it was written as NAME//, where NAME can also be a PMU */
};

/* Whether the text holds nothing but modifier letters and colons. */
bool event_is_modifiers(const char *text);
/* Adds modifier letters to the options. Doing so twice changes nothing. */
int event_add_modifiers(struct event_options *options, const char *letters,
                        struct tally_error *why);

/* A name without some of what was written beside it. */
struct event_name {
    char text[EVENT_NAME_LONGEST + 1];
    char label[EVENT_NAME_LONGEST + 1]; /* the value of name=, or "" */
};

/* For a name that has no masks: moves the modifiers that end it to the options, which may be NULL.
 */
struct event_name event_take_modifiers(struct event_options *options, const char *spelling);
/* perf_event_attr's type if this is one of perf's own names, with any modifiers; otherwise -1. */
int event_perf_type(const char *spelling);

/*
 * Moves a spelling's terms and qualifiers to the options, which may be NULL: both
 * "instructions/period=9/u" and "perf::INSTRUCTIONS:period=9:u" become "instructions:u". A PMU's
 * own terms stay.
 */
int event_take_terms(struct event_options *options, const char *spelling, struct event_name *name,
                     struct tally_error *why);
/* The slash that opens the terms in the first `length` characters of a name, or NULL. */
const char *event_terms_start(const char *name, size_t length);
/* The slash that closes them, or NULL. */
const char *event_terms_end(const char *start);

/* The set's sampling options, with the event's own rate, call graph and branches in their place. */
struct tally_sampling_opts event_sampling(const struct event_options *options,
                                          const struct tally_sampling_opts *of_set);

#endif
