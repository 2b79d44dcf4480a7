/* One frame's registers over the sampled copy of the stack, and DWARF expressions on them. */
#ifndef TALLY_SYMBOL_MACHINE_STATE_H
#define TALLY_SYMBOL_MACHINE_STATE_H

#include <elfutils/libdw.h>
#include <tally/sample.h>

enum {
    MOST_REGISTERS = 32
};

struct registers {
    uint64_t known;                  /* a bit for each value */
    uint64_t values[MOST_REGISTERS]; /* by DWARF's numbers */
};

struct machine_state {
    struct registers registers;
    uint64_t pc;
    uint64_t frame_address; /* DWARF's CFA */
    const struct tally_user_state *user;
    uint64_t stack_start;
    bool ran_past_copy;
};

/* Each returns false if the value cannot be had. */
bool machine_register(const struct machine_state *state, uint64_t number, uint64_t *value);
bool machine_load(struct machine_state *state, uint64_t address, uint64_t *value);
/* Runs an expression as libdw gives it. A location is read; anything else is the value itself. */
bool machine_evaluate(struct machine_state *state, const Dwarf_Op *ops, size_t count,
                      bool is_location, uint64_t *value);

#endif
