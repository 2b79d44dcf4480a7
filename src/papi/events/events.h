/* Events: their codes, their descriptions, and whether they can be counted. */
#ifndef TALLY_PAPI_EVENTS_H
#define TALLY_PAPI_EVENTS_H

#include "papi/core/library.h"

#include <tally/list.h>

enum {
    PRESET_COUNT = PAPI_END_idx
};

/* What is known about one event code. It lasts until PAPI_shutdown. */
struct event_record {
    const char *name;
    int code; /* of a native event */
    bool is_tried;
    bool is_available;
    /* From tally's list, once that is loaded. Each may be NULL. */
    const struct tally_event_info *listed;
    const struct tally_mask_info *mask; /* the one that the name adds to `listed` */
    struct event_record *next; /* among the native events, each of which its masks follow */
};

/* Whether the code lies in the room that PAPI keeps for presets to come. */
static inline bool is_spare_preset(int code)
{
    return code >= PAPI_END && code < (PAPI_PRESET_MASK | PAPI_MAX_PRESET_EVENTS);
}

/* codes.c. Presets have fixed codes; any other name gets the next free native code. */
/* 0 if no preset has this name. */
int preset_code(const char *name);
/* A preset's PAPI_PRESET_BIT_* classes. */
unsigned preset_classes(int code);
/* Gives a native name its code. The name is not checked. NULL without memory. */
struct event_record *native_record(const char *name);
bool native_has_code(const char *name);
/* NULL if the code has not been given out. */
struct event_record *event_record(int code);
void codes_forget(void);

/* enumeration.c. The name for a code that the program gave. Returns as PAPI does. */
int event_name(int code, const char **name);
void enumeration_forget(void);

/* component.c */
void component_forget(void);

/* trial.c */
struct watched_range {
    uintptr_t start, end; /* both 0 for none */
};

struct set_options {
    int domain;
    int granularity;
    int cpu;        /* -1 unless it is attached to one */
    pid_t attached; /* 0 unless it is attached to a thread */
    bool inherits;
    bool multiplexes;
    struct watched_range code, data;
};

struct set_options options_default(void);
/* Opens a tally set that counts as the options say. Returns as tally does. */
int options_open(const struct set_options *options, const char *names, struct tally_set **counters,
                 struct tally_error *why);

/*
 * Another name for an event that was refused as it is spelled, or NULL. PAPI takes events that have
 * no user mode, such as context switches, in any domain.
 */
const char *event_other_spelling(const char *name, const struct tally_error *refusal);
/* Opens a set of this event alone, as a new event set would. */
int event_try(const char *name, struct tally_set **set, struct tally_error *why);
/* The answer is kept until PAPI_shutdown. */
bool event_is_available(int code);

#endif
