/*
 * A machine of the library's simulated x86 chips, in the place of src/backend/registers/device.c. A
 * test scripts its work cycle by cycle, and can give it hyper-threads, other profilers and faults.
 */
#ifndef TALLY_TESTS_PLAN_SCRIPTED_X86_H
#define TALLY_TESTS_PLAN_SCRIPTED_X86_H

#include <stdbool.h>
#include <stdint.h>

/* The first ESCR of each pair. */
enum {
    SIM_FSB = 0x3a2,
    SIM_FIRM = 0x3a4,
    SIM_MOB = 0x3aa,
    SIM_SAAT = 0x3ae,
    SIM_CRU = 0x3b8,
    SIM_RAT = 0x3bc,
    SIM_CRU2 = 0x3cc,
};

/* Something that happens so many times in each cycle. */
struct sim_signal {
    uint32_t per_cycle;
    uint32_t code;
    uint32_t mask; /* any of these bits selects it; 0 if it has none */
    uint32_t unit; /* as in struct chip_signal */
};

/* Micro-operations that retire in each cycle, and what befell them on the way. */
struct sim_uops {
    uint32_t per_cycle;
    uint32_t front_end; /* the mask bit of uops_type that marks them */
    uint32_t execution; /* the event that FIRM_ESCR0 and 1 see of them */
    uint32_t replay;    /* the bit of PEBS_ENABLE that marks them */
    uint32_t matrix;    /* ... together with this one of PEBS_MATRIX_VERT */
};

/* A cycle takes a nanosecond. */
struct sim_work {
    uint64_t cycles;
    int cpu;
    bool in_kernel;
    struct sim_signal signals[4];
    struct sim_uops uops[4];
};

struct sim_machine {
    const char *vendor; /* NULL is Intel */
    uint32_t signature;
    int cores;     /* 1 or 2; 0 is 1 */
    bool threaded; /* CPUs 2n and 2n+1 share core n */
    bool lacks_counters;
    bool drops_writes;
    int open_errno;
    int write_errno;
    unsigned writes_before_error;
};

#define SIM_BOOT(...) sim_boot((struct sim_machine){ __VA_ARGS__ })
void sim_boot(struct sim_machine machine);
void sim_run(struct sim_work work);

/* A register, as another profiler would reach it. */
uint64_t *sim_register(int cpu, uint32_t address);
/* As after the program has given up its privileges. */
void sim_forbid_opening(void);
unsigned sim_writes(void);
/* Whether every register is zero, every device closed and every ticker stopped. */
bool sim_is_pristine(void);

#endif
