/* Return codes, and the few lines on standard error that say what a code or a number cannot. */
#ifndef TALLY_PAPI_CORE_ERRORS_H
#define TALLY_PAPI_CORE_ERRORS_H

#include "papi/core/library.h"

void remember_failure(int code);

/* Every failure goes back through here, for PAPI_perror. Inline, so that analysis sees the code. */
static inline int failed(int code)
{
    remember_failure(code);
    return code;
}

/* PAPI's code for one of tally's failures, with errno set. */
int code_of(const struct tally_error *why);
/* The same through failed(), with the reason on standard error if it is the first. */
int refused(const struct tally_error *why);
/* As refused(), for an event that could not be opened; says how to get it if there is a way. */
int refused_event(const char *name, const struct tally_error *why);

/* Whether an environment variable is set, to anything but "" and "0". */
bool variable_is_on(const char *name);
/* One line on standard error, unless TALLY_QUIET is on. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Says, once in a process, that numbers come from the soft PMU or its model. */
void say_how_counted(const struct tally_set *counters);
void say_never_ran(struct tally_set *counters, size_t event);

#endif
