#include "papi/core/library.h"

#include <pthread.h>

struct papi_library library;

static pthread_mutex_t tables = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local int locks_held, cancel_state;

/* Files are opened and closed under the lock, and a thread cancelled there would keep it. */
void library_lock(void)
{
    if (!locks_held++)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&tables);
}

void library_unlock(void)
{
    pthread_mutex_unlock(&tables);
    if (!--locks_held)
        pthread_setcancelstate(cancel_state, NULL);
}

void library_reset_lock(void)
{
    tables = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&tables);
    library_unlock();
}
