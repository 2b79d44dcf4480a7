/*
 * The counter registers of one core of a Pentium, P6, K7 or Pentium 4. Their addresses and wiring
 * come from data/pmu. What their bits mean is written here a second time, as a check on the
 * planner.
 */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_X86_H
#define TALLY_BACKEND_SIMULATED_CHIPS_X86_H

#include "backend/registers/processor.h"
#include "backend/simulated/chips/chip.h"

/* In the order of X86_FAMILY_NAMES, which are folders of data/pmu. */
#define X86_FAMILY_NAMES "p5,p6,k7,netburst"
enum x86_family {
    X86_P5,
    X86_P6,
    X86_K7,
    X86_NETBURST,
};

/* On the Pentium 4, a signal's unit is the first ESCR of the pair that sees it, or one of these. */
enum {
    /* Tags of a replay metric. The code is PEBS_MATRIX_VERT, and the mask is PEBS_ENABLE. */
    PEBS_ENABLE = 0x3f1,
    /* Tags of uops_type, with its mask. That event counts nothing itself. */
    FRONT_END_MARKS = 0x3bd,
};

/* Added to the mask of instr_retired if that tells tagged instructions from others, and some are
 * tagged. */
#define SPLIT_BY_MARKS 0x10000U

/* Fill in the members up to `has_threads`, and zero the rest. */
struct x86_chip {
    struct msr_device device; /* its vendor and signature */
    const char *traced_as;    /* see chip_trace */
    bool has_threads;

    struct tally_pmu *pmu;
    enum x86_family family;
    uint64_t registers[0x400]; /* by the low bits of their addresses */
};

/* Who is at work on the core. */
struct x86_mode {
    bool in_kernel;
    unsigned thread;
};

/* The device gives -EIO where RDMSR or WRMSR would fault. Close `pmu` afterwards. */
int x86_chip_power_up(struct x86_chip *chip, struct tally_error *why);

struct chip_input x86_chip_input(const struct x86_chip *chip, int counter, struct x86_mode mode);
/* The events that make it overflow. */
uint64_t x86_chip_room(const struct x86_chip *chip, int counter);
/* Returns whether that raised an interrupt. */
bool x86_chip_add(struct x86_chip *chip, int counter, uint64_t events);

#endif
