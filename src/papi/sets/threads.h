/* The threads that have used the library. */
#ifndef TALLY_PAPI_SETS_THREADS_H
#define TALLY_PAPI_SETS_THREADS_H

#include "papi/core/library.h"

/* What rates.c keeps for each thread: one set, for one of these calls at a time. */
enum meter_kind {
    METER_IDLE,
    METER_COUNTERS,
    METER_FLIPS,
    METER_FLOPS,
    METER_IPC,
    METER_EPC,
};

struct rate_meter {
    enum meter_kind kind;
    int code;
    int handle;
    long long real_ns, cpu_ns;             /* at the latest call */
    long long first_real_ns, first_cpu_ns; /* ... and at the first */
    long long total;
};

struct papi_thread {
    struct papi_thread *next;
    pid_t tid;
    unsigned long id; /* what the program calls it */
    void *specific[PAPI_NUM_TLS];
    struct eventset *_Atomic running; /* the program's set that counts this thread */
    struct rate_meter meter;
    int region_handle; /* the set behind PAPI_hl_*, or PAPI_NULL */
};

/* Registers the calling thread if need be. NULL without memory. */
struct papi_thread *thread_self(void);
/* NULL if the calling thread is not registered. */
struct papi_thread *registered_self(void);
/* The callers of these hold the library's lock. */
void thread_drop_self(void);
void threads_keep_only_self(void);
void threads_forget(void);

#endif
