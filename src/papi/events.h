/* Event codes and the names that tally knows them by. */
#ifndef TALLY_PAPI_EVENTS_H
#define TALLY_PAPI_EVENTS_H

#include "papi/library.h"

#include <tally/list.h>

enum {
    PRESET_COUNT = PAPI_END_idx
};

/* Whether the code lies in the room that PAPI keeps for presets to come. */
static inline bool is_spare_preset(int code)
{
    return code >= PAPI_END && code < (PAPI_PRESET_MASK | PAPI_MAX_PRESET_EVENTS);
}

/* The name lasts until PAPI_shutdown. */
int event_name(int code, const char **name);
/* The name without the component that may stand in front of it. */
const char *event_without_component(const char *name);
/* The code of a name that tally has given us, and so needs no check. */
int event_code_for(const char *name, int *code);
/*
 * Another name for an event that was refused as it is spelled, or NULL. PAPI takes events that have
 * no user mode, such as context switches, in any domain; and only the kernel knows perf:: names.
 */
const char *event_stand_in(const char *name, const struct tally_error *refusal);
/* Opens a set of this event alone, as a new event set would. */
int event_try(const char *name, struct tally_set **set, struct tally_error *why);
bool event_is_available(int code);
/* A preset's PAPI_PRESET_BIT_* classes. */
unsigned preset_classes(int code);
void events_forget(void);

/* ---- enumeration.c */

/* What tally's list says of an event, or NULL. *mask is the one that the code adds to it. */
const struct tally_event_info *event_listing(int code, const struct tally_mask_info **mask);
void enumeration_forget(void);

#endif
