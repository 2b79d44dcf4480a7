/* The code of known.S. */
#ifndef TALLY_TESTS_SIMULATED_KNOWN_H
#define TALLY_TESTS_SIMULATED_KNOWN_H

#include <stdint.h>

/* Takes a multiple of 4, up to 65,536. */
void known_mix(uint64_t turns);
/* Addresses in it. As labels they would be taken for functions. */
extern const uintptr_t known_mix_end, known_load, known_multiply, known_skip, known_loop;
extern char known_table[];

enum {
    INSTRUCTIONS_IN_4_TURNS = 41,
};

#endif
