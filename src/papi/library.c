/* Starting and ending the library, and living through fork. */
#include "papi/library.h"

#include "papi/events.h"
#include "papi/eventset.h"
#include "papi/machine.h"
#include "papi/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/time.h>

enum {
    DEFAULT_TIMER_NS = 1000000
};

struct library library;

static pthread_mutex_t tables = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void library_lock(void)
{
    pthread_mutex_lock(&tables);
}

void library_unlock(void)
{
    pthread_mutex_unlock(&tables);
}

static void after_fork_in_child(void)
{
    /* A recursive lock knows its owner by a thread id, which the child does not share. */
    tables = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    eventsets_disown();
    threads_keep_only_self();
}

static void watch_forks(void)
{
    pthread_atfork(library_lock, library_unlock, after_fork_in_child);
}

static int initialize(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    /* An empty set shows a slip in TALLY_BACKEND now, and not as a missing event later. */
    struct tally_set *empty;
    struct tally_error why;
    if (tally_set_open(&empty, NULL, &why) < 0)
        return refused(&why);
    tally_set_close(empty);
    if (variable_is_on("PAPI_USER_EVENTS_FILE"))
        say("PAPI_USER_EVENTS_FILE is not read; define events in a table on TALLY_PATH");

    library.domain = PAPI_DOM_USER;
    library.granularity = PAPI_GRN_THR;
    library.inherits = false;
    library.multiplex_ns = DEFAULT_TIMER_NS;
    library.timer = (PAPI_itimer_option_t){ ITIMER_PROF, SIGURG, DEFAULT_TIMER_NS, 0 };
    if (!thread_self())
        return failed(PAPI_ENOMEM);
    library.level = PAPI_LOW_LEVEL_INITED;
    return PAPI_OK;
}

int library_ensure(void)
{
    if (library.level)
        return PAPI_OK;
    library_lock();
    int status = library.level ? PAPI_OK : initialize();
    library_unlock();
    return status;
}

int PAPI_library_init(int version)
{
    if (version != library_version)
        return failed(PAPI_EINVAL);
    int status = library_ensure();
    return status < 0 ? status : version;
}

int PAPI_is_initialized(void)
{
    return library.level;
}

void PAPI_shutdown(void)
{
    library_lock();
    library.level = PAPI_NOT_INITED;
    library.identify_thread = NULL;
    eventsets_destroy(NULL, false);
    threads_forget();
    component_forget();
    events_forget();
    library_unlock();
}
