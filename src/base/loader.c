#include "base/loader.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_mutex_t in_loader = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void lock(void)
{
    pthread_mutex_lock(&in_loader);
}

static void unlock(void)
{
    pthread_mutex_unlock(&in_loader);
}

static void reset_lock(void)
{
    in_loader = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* Early, so that a fork takes this lock after those that our callers hold. */
static __attribute__((constructor(101))) void watch_forks(void)
{
    pthread_atfork(lock, unlock, reset_lock);
}

void *loader_open(const char *name, int flags)
{
    lock();
    void *library = dlopen(name, flags);
    unlock();
    return library;
}

int loader_walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    lock();
    int result = dl_iterate_phdr(visit, context);
    unlock();
    return result;
}
