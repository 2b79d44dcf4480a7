/* The threads that have used the library. */
#ifndef TALLY_PAPI_THREADS_H
#define TALLY_PAPI_THREADS_H

#include "papi/library.h"

/* The calls that keep a set of their own for each thread. */
enum meter_kind {
    METER_IDLE,
    METER_COUNTERS,
    METER_FLIPS,
    METER_FLOPS,
    METER_IPC,
    METER_EPC,
};

struct meter {
    enum meter_kind kind;
    int code;
    int handle;
    long long real_ns, cpu_ns;             /* at the latest call */
    long long first_real_ns, first_cpu_ns; /* ... and at the first */
    long long total;
};

struct thread {
    struct thread *next;
    pid_t tid;
    unsigned long id; /* what the program calls it */
    void *specific[PAPI_NUM_TLS];
    struct eventset *_Atomic running; /* the program's set that counts this thread */
    struct meter meter;
    int region_handle; /* the set behind PAPI_hl_*, or PAPI_NULL */
};

/* Registers the calling thread if need be. NULL without memory. */
struct thread *thread_self(void);
void threads_keep_only_self(void);
void threads_forget(void);

#endif
