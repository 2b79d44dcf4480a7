/* The counter registers of one core of a Pentium, P6, K7 or Pentium 4. */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_X86_H
#define TALLY_BACKEND_SIMULATED_CHIPS_X86_H

#include "backend/simulated/chips/input.h"

#include <tally/common.h>

enum x86_family {
    X86_P5,
    X86_P6,
    X86_K7,
    X86_NETBURST,
};

/* On the Pentium 4 a signal's unit is the first ESCR of the pair that sees it. */
enum {
    X86_COUNTERS_MOST = 18,
    /* Marked micro-operations: the code is the metric in PEBS_MATRIX_VERT, and the mask that here.
     */
    PEBS_ENABLE = 0x3f1,
    /* ... or the mask is that of uops_type, which counts nothing itself. */
    FRONT_END_MARKS = 0x3bd,
    /* In the mask of instr_retired: it tells marked instructions from others, and some are marked.
     */
    SPLIT_BY_MARKS = 0x10000,
};

struct x86_chip {
    enum x86_family family;
    bool has_threads;
    uint32_t first_counter;
    unsigned counter_count;
    unsigned width;
    uint64_t registers[0x400]; /* by the low bits of their addresses */

    /* The Pentium 4's wiring, by counter. An address of 0 leads nowhere. */
    uint32_t escrs[X86_COUNTERS_MOST][8];    /* by the CCCR's select */
    uint32_t cascades[X86_COUNTERS_MOST][2]; /* the CCCR that starts it; then the extended one */
};

/* Who is at work on the core. */
struct x86_mode {
    bool in_kernel;
    unsigned thread;
};

/* The vendor and the signature are CPUID's. */
int x86_chip_power_up(struct x86_chip *chip, const char *vendor, uint32_t signature,
                      bool has_threads, struct tally_error *why);
/* Both give -EIO where RDMSR or WRMSR would fault. */
int x86_chip_read(const struct x86_chip *chip, uint32_t address, uint64_t *value);
int x86_chip_write(struct x86_chip *chip, uint32_t address, uint64_t value);

struct chip_input x86_chip_input(const struct x86_chip *chip, unsigned counter,
                                 struct x86_mode mode);
/* The events that make it overflow. */
uint64_t x86_chip_room(const struct x86_chip *chip, unsigned counter);
/* Returns whether that raised an interrupt. */
bool x86_chip_add(struct x86_chip *chip, unsigned counter, uint64_t events);

#endif
