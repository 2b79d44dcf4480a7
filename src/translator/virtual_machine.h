/*
 * The virtual machine of repeatable runs, as both the backend and the translator know it. Whatever
 * a program can see of it belongs to its version: a change that can alter a count needs a new one.
 */
#ifndef TALLY_TRANSLATOR_VIRTUAL_MACHINE_H
#define TALLY_TRANSLATOR_VIRTUAL_MACHINE_H

#include <stdatomic.h>
#include <stdint.h>

#define VIRTUAL_MACHINE_ID "tally-x86-64-v3-1"
/* At most 47 characters, for cpuid. */
#define VIRTUAL_PROCESSOR_NAME "tally virtual x86-64-v3 version 1 @ 1.00GHz"
#define VIRTUAL_PROCESSOR_FLAGS                                                                    \
    "fpu tsc cx8 cmov clflush mmx fxsr sse sse2 syscall nx rdtscp lm constant_tsc nonstop_tsc "    \
    "cpuid pni ssse3 fma cx16 sse4_1 sse4_2 movbe popcnt xsave avx f16c rdrand lahf_lm abm bmi1 "  \
    "avx2 bmi2 rdseed"

/* Its caches have lines of 64 bytes. These are macros since they also go into text. */
#define VIRTUAL_L1_KB 32
#define VIRTUAL_L1_SETS 64
#define VIRTUAL_L1_WAYS 8
#define VIRTUAL_L2_KB 512
#define VIRTUAL_L2_SETS 1024
#define VIRTUAL_L2_WAYS 8
#define VIRTUAL_L3_KB 16384
#define VIRTUAL_L3_SETS 16384
#define VIRTUAL_L3_WAYS 16
#define VIRTUAL_MEMORY_KB 16777216

/* What can make another run count differently, even on the virtual machine. */
enum soft_disturbance {
    DISTURBED_BY_THREADS,
    DISTURBED_BY_PROCESSES,
    DISTURBED_BY_SIGNALS,
    DISTURBED_BY_TIMERS,
    DISTURBED_BY_READS,
    DISTURBED_BY_HOST_FILES,
    DISTURBED_BY_LAYOUT,
    DISTURBED_BY_PROCESS_ID,
    DISTURBANCE_KINDS
};

enum {
    SOFT_MOST_INPUTS = 512,
    SOFT_INPUT_SIZE = 256, /* a longer text loses its beginning */
};

enum soft_input_kind {
    INPUT_UNFINISHED,
    INPUT_OBJECT,       /* a program or library, with its build id in hex */
    INPUT_CIRCUMSTANCE, /* something of the host that the program has asked about */
};

struct soft_input {
    _Atomic uint8_t kind;
    char name[SOFT_INPUT_SIZE];
    char value[SOFT_INPUT_SIZE];
};

/* What a command has met. It lies in the shared memory, and so is not to be trusted. */
struct soft_conditions {
    atomic_uint disturbances; /* a bit for each */
    atomic_uint input_count;
    _Atomic uint64_t clock_reads; /* by the process that has made the most */
    atomic_bool watches_clock;    /* it has read the clock as a benchmark harness does */
    uint64_t input_keys[SOFT_MOST_INPUTS];
    struct soft_input inputs[SOFT_MOST_INPUTS];
};

#endif
