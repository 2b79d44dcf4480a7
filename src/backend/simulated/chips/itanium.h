/* The monitors and debug registers of an Itanium, an Itanium 2 or a Montecito. */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_ITANIUM_H
#define TALLY_BACKEND_SIMULATED_CHIPS_ITANIUM_H

#include "backend/simulated/chips/chip.h"

/* As in CPUID register 3. */
enum itanium_family {
    MERCED = 0x07,
    ITANIUM2 = 0x1f,
    MONTECITO = 0x20,
};

/* A signal's unit. What the recording units capture is an event as well. */
enum itanium_unit {
    ITANIUM_ORDINARY,
    ITANIUM_DEAR_CACHE,
    ITANIUM_DEAR_TLB,
    ITANIUM_DEAR_ALAT,
    ITANIUM_IEAR_CACHE,
    ITANIUM_IEAR_TLB,
    ITANIUM_TRACE, /* its mask has bits of enum soft_branch_sort */
    ITANIUM_IA32,  /* the counter is limited to IA-32 code */
};

enum itanium_monitor {
    MONITOR_DEAR = -1, /* the others are the counters, by their numbers */
    MONITOR_IEAR = -2,
    MONITOR_TRACE = -3,
};

enum {
    ITANIUM_TERMS_MOST = 16,
    NO_MATCHER = -1,
};

struct itanium_chip {
    enum itanium_family family;
    uint64_t pmc[64];
    uint64_t pmd[64]; /* counters as the kernel widens them */
    uint64_t ibr[8];
    uint64_t dbr[8];
};

struct watched_span {
    uint64_t first;
    uint64_t last;
};

/* One way through the filters. An instruction counts if it meets all parts of any term. */
struct filter_term {
    struct watched_span code;
    bool is_outside; /* of `code` */
    struct watched_span data;
    int matcher; /* of opcodes */
};

void itanium_chip_power_up(struct itanium_chip *chip, enum itanium_family family);
bool itanium_chip_is_counter(const struct itanium_chip *chip, uint64_t number);

struct chip_input itanium_chip_input(const struct itanium_chip *chip, int monitor, bool in_kernel);
/* The MESI states that a counter of Montecito is limited to, as bits. */
uint32_t itanium_chip_states(const struct itanium_chip *chip, int counter);
/* Fills in the filters that a signal passes, and returns how many. */
size_t itanium_chip_filters(const struct itanium_chip *chip, struct chip_signal signal,
                            bool is_access, bool in_kernel, struct filter_term *terms);

/* These write a record. An instruction's address has its slot in the two lowest bits. `walk` says
 * who answered a miss in the TLB: 1 the second level, 2 the page walker, 3 the kernel; or is 0. */
void itanium_chip_note_load(struct itanium_chip *chip, uint64_t instruction, uint64_t data,
                            uint64_t latency, uint64_t walk);
void itanium_chip_note_fetch(struct itanium_chip *chip, uint64_t instruction, uint64_t latency,
                             uint64_t walk);
/* `target` is 0 for a branch that is not taken. */
void itanium_chip_note_branch(struct itanium_chip *chip, uint64_t instruction, uint64_t target,
                              bool mispredicted);
void itanium_chip_add_to_trace(struct itanium_chip *chip, uint64_t entry);

#endif
