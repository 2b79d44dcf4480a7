#include "papi/core/library.h"

#include <pthread.h>

struct papi_library library;

static pthread_mutex_t tables = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void library_lock(void)
{
    pthread_mutex_lock(&tables);
}

void library_unlock(void)
{
    pthread_mutex_unlock(&tables);
}

void library_reset_lock(void)
{
    tables = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}
