/* Event codes. Presets have fixed ones; any other name gets the next free native code. */
#ifndef TALLY_PAPI_EVENTS_CODES_H
#define TALLY_PAPI_EVENTS_CODES_H

#include "papi/core/errors.h"

enum {
    PRESET_COUNT = PAPI_END_idx
};

/* Whether the code lies in the room that PAPI keeps for presets to come. */
static inline bool is_spare_preset(int code)
{
    return code >= PAPI_END && code < (PAPI_PRESET_MASK | PAPI_MAX_PRESET_EVENTS);
}

/* 0 if no preset has this name. */
int preset_code(const char *name);
/* A preset's PAPI_PRESET_BIT_* classes. */
unsigned preset_classes(int code);

/* Gives a native name its code. The name is not checked. */
int event_code_for(const char *name, int *code);
bool native_has_code(const char *name);
/* NULL if the code has not been given out. The name lasts until PAPI_shutdown. */
const char *code_name(int code);
void codes_forget(void);

#endif
