/*
 * A Pentium, P6, K7 or Pentium 4 behind the interface of src/backend/registers/device.h. It knows
 * nothing of plans: only the bits that were written to it, and the work that a test runs on it.
 */
#ifndef TALLY_TESTS_PLAN_SIMULATOR_H
#define TALLY_TESTS_PLAN_SIMULATOR_H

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
    uint32_t unit; /* on the Pentium 4, the pair of ESCRs that sees it */
};

/* Micro-operations that retire in each cycle, and what befell them on the way. */
struct sim_uops {
    uint32_t per_cycle;
    uint32_t front_end;   /* the mask bit of uops_type that marks them */
    uint32_t execution;   /* the event that FIRM_ESCR0 and 1 see of them */
    uint32_t replay;      /* the bit of PEBS_ENABLE that marks them */
    uint32_t matrix;      /* ... together with this one of PEBS_MATRIX_VERT */
    uint32_t replay_escr; /* ... and, if not 0, with this ESCR holding `replay_code` */
    uint32_t replay_code;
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
