/* What the C tests of the PAPI layer share. */
#ifndef TALLY_TESTS_PAPI_HELPERS_H
#define TALLY_TESTS_PAPI_HELPERS_H

#include "support/test.h"

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define assert_papi(call) assert_int_equal(call, PAPI_OK)

/* A new set of one event, in a library that is started if need be. */
static inline int set_of(const char *name)
{
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int set = PAPI_NULL;
    assert_papi(PAPI_create_eventset(&set));
    assert_papi(PAPI_add_named_event(set, name));
    return set;
}

static inline int code_in(int set)
{
    int code, count = 1;
    assert_papi(PAPI_list_events(set, &code, &count));
    return code;
}

static inline long long count_of(int set)
{
    long long values[4];
    assert_papi(PAPI_read(set, values));
    return values[0];
}

static inline void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

#endif
