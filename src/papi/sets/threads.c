/* Thread registration, thread-specific pointers and the program's two locks. */
#include "papi/sets/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread stays listed after its end, until it is unregistered, so that its data can be read. */
static struct papi_thread *threads;
/* Goes up when all records are freed, which other threads' `own` pointers must notice. */
static _Atomic unsigned generation = 1;
static _Thread_local struct {
    struct papi_thread *thread;
    unsigned generation;
} own;

static pthread_mutex_t locks[PAPI_NUM_LOCK] = { PTHREAD_MUTEX_INITIALIZER,
                                                PTHREAD_MUTEX_INITIALIZER };

struct papi_thread *registered_self(void)
{
    return own.generation == generation ? own.thread : NULL;
}

static unsigned long own_id(void)
{
    return library.identify_thread ? library.identify_thread() : (unsigned long)gettid();
}

struct papi_thread *thread_self(void)
{
    struct papi_thread *self = registered_self();
    if (self)
        return self;
    self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct papi_thread){ .tid = gettid(), .id = own_id(), .region_handle = PAPI_NULL };
    library_lock();
    self->next = threads;
    threads = own.thread = self;
    own.generation = generation;
    library_unlock();
    return self;
}

static void drop_thread(struct papi_thread *thread)
{
    struct papi_thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    free(thread);
}

void thread_drop_self(void)
{
    drop_thread(own.thread);
    own.thread = NULL;
}

void threads_keep_only_self(void)
{
    struct papi_thread *self = registered_self();
    for (struct papi_thread *thread = threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread != self)
            drop_thread(thread);
    }
    if (self) {
        self->tid = gettid();
        self->meter.kind = METER_IDLE;
        self->region_handle = PAPI_NULL;
    }
}

void threads_forget(void)
{
    generation++;
    while (threads)
        drop_thread(threads);
}

int PAPI_thread_init(unsigned long (*identify)(void))
{
    if (!library.level)
        return failed(PAPI_ENOINIT);
    library.identify_thread = identify;
    struct papi_thread *self = thread_self();
    if (!self)
        return failed(PAPI_ENOMEM);
    self->id = own_id();
    library.level |= PAPI_THREAD_LEVEL_INITED;
    return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
    return library.identify_thread ? library.identify_thread() : (unsigned long)failed(PAPI_EMISC);
}

int PAPI_register_thread(void)
{
    if (!library.level)
        return failed(PAPI_ENOINIT);
    return thread_self() ? PAPI_OK : failed(PAPI_ENOMEM);
}

/* Without `ids` and `data` it only counts. */
static int gather(int tag, unsigned long *ids, void **data, int *count)
{
    if ((ids || data) && *count <= 0)
        return failed(PAPI_EINVAL);
    int found = 0;
    library_lock();
    for (const struct papi_thread *thread = threads; thread && (found < *count || (!ids && !data));
         thread = thread->next, found++) {
        if (ids)
            ids[found] = thread->id;
        if (data)
            data[found] = thread->specific[tag];
    }
    library_unlock();
    *count = found;
    return PAPI_OK;
}

int PAPI_list_threads(unsigned long *ids, int *count)
{
    return count ? gather(0, ids, NULL, count) : failed(PAPI_EINVAL);
}

static int check_tag(int tag)
{
    return tag < 0 || tag >= PAPI_NUM_TLS ? failed(PAPI_EINVAL) : PAPI_register_thread();
}

int PAPI_set_thr_specific(int tag, void *pointer)
{
    int status = check_tag(tag);
    if (status == PAPI_OK)
        own.thread->specific[tag] = pointer;
    return status;
}

int PAPI_get_thr_specific(int tag, void **pointer)
{
    int slot = tag & ~PAPI_TLS_ALL_THREADS;
    int status = pointer ? check_tag(slot) : failed(PAPI_EINVAL);
    if (status < 0)
        return status;
    if (tag & PAPI_TLS_ALL_THREADS) {
        PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)pointer;
        return gather(slot, all->id, all->data, &all->num);
    }
    *pointer = own.thread->specific[slot];
    return PAPI_OK;
}

static int use_lock(int lock, int (*operation)(pthread_mutex_t *))
{
    if (lock < 0 || lock >= PAPI_NUM_LOCK)
        return failed(PAPI_EINVAL);
    return operation(&locks[lock]) ? failed(PAPI_ESYS) : PAPI_OK;
}

int PAPI_lock(int lock)
{
    return use_lock(lock, pthread_mutex_lock);
}

int PAPI_unlock(int lock)
{
    return use_lock(lock, pthread_mutex_unlock);
}
