/*
 * The library's simulated Itanium and kernel in the place of the system call, with work that a test
 * scripts instruction by instruction. A call out of order fails the test.
 */
#ifndef TALLY_TESTS_ITANIUM_SCRIPTED_ITANIUM_H
#define TALLY_TESTS_ITANIUM_SCRIPTED_ITANIUM_H

#include "backend/simulated/chips/itanium.h"
#include "support/sets.h"

#define CODE UINT64_C(0x4000000000010000)
#define KERNEL_CODE UINT64_C(0xa000000100000000)
#define DATA UINT64_C(0x6000000000020000)
/* An overflow interrupt arrives this far behind the instruction that caused it. */
#define SKID 0x40

#define ITANIUM_OPTS(...)                                                                          \
    (&(struct tally_set_opts){                                                                     \
        .size = sizeof(struct tally_set_opts), .backend = TALLY_BACKEND_REGISTERS, __VA_ARGS__ })

/* Raised `amount` times in one cycle. */
struct raised {
    uint8_t code;
    uint8_t umask;
    uint8_t amount;
    uint8_t state; /* on Montecito, the bit of the line's MESI state, for events that have one */
};

/* One instruction, which takes one cycle. It raises the events for cycles and retired instructions,
 * and those for what the EARs and the branch trace capture, by itself. */
struct step {
    uint64_t ip;
    uint64_t data;    /* what it accesses, or 0 */
    uint64_t latency; /* of its miss in L1D, or 0 */
    uint64_t walk;    /* who answered its miss in the data TLB: 1 to 3, or 0 */
    uint64_t fetch;   /* the latency of its own miss in L1I, or 0 */
    uint64_t target;  /* where it branches to, or 0 */
    uint64_t opcode;
    char slot; /* M, I, F or B; 0 is I */
    struct raised events[3];
};

/* Starts afresh. */
void simulator_boot(enum itanium_family family);
void simulator_run(struct step step, unsigned times);
/* Makes the next such command fail. */
void simulator_fail_next(int command, int errno_value);
/* One letter for each call since the last look: Create, Load, Ibrs, Dbrs, pmCs as c, pmDs as d,
 * Read, + and - for start and stop, ! for restart, Unload. */
const char *simulator_calls(void);
size_t simulator_open_contexts(void);
bool simulator_is_counting(void);
/* Sends the signal of the loaded context without a message. */
void simulator_send_stray_signal(int signal);

#endif
