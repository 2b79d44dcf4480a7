#include "papi/lifecycle.h"

#include "papi/events/events.h"
#include "papi/sets/eventset.h"

#include <pthread.h>
#include <sys/time.h>

enum {
    DEFAULT_TIMER_NS = 1000000
};

static void after_fork_in_child(void)
{
    library_reset_lock();
    eventsets_leave_parent();
    threads_keep_only_self();
}

/* Before any thread can hold the lock: a fork that has begun runs no handlers that come later. */
static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(library_lock, library_unlock, after_fork_in_child);
}

static int initialize(void)
{
    /* An empty set shows a mistake in TALLY_BACKEND now, and not as a missing event later. */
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

int PAPI_unregister_thread(void)
{
    struct papi_thread *self = registered_self();
    if (!self)
        return failed(PAPI_EMISC);
    if (self->running)
        return failed(PAPI_EISRUN);
    library_lock();
    eventsets_destroy(self, false);
    thread_drop_self();
    library_unlock();
    return PAPI_OK;
}

void PAPI_shutdown(void)
{
    library_lock();
    library.level = PAPI_NOT_INITED;
    library.identify_thread = NULL;
    eventsets_destroy(NULL, false);
    threads_forget();
    component_forget();
    enumeration_forget();
    codes_forget();
    library_unlock();
}
