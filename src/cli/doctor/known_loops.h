/* Short loops whose make-up is known by construction. */
#ifndef TALLY_CLI_DOCTOR_KNOWN_LOOPS_H
#define TALLY_CLI_DOCTOR_KNOWN_LOOPS_H

#include <stdint.h>

/* The events of a loop's make-up, in its order. */
#define KNOWN_EVENTS                                                                               \
    "instructions,branches,cond-branches,taken-branches,PAPI_BR_TKN,PAPI_BR_NTK,PAPI_BR_UCN,"      \
    "loads,stores,flops,flops-sp,flops-dp,PAPI_FP_INS,PAPI_VEC_INS"

enum {
    KNOWN_EVENT_COUNT = 14,
    MOST_KNOWN_LOOPS = 8
};

struct known_loop {
    const char *name;
    void (*run)(uint64_t turns);
    const char *feature; /* of the processor, without which it cannot run; or NULL */
    uint8_t per_turn[KNOWN_EVENT_COUNT];
};

/* Up to one without a name. There are none but for x86-64 and arm64. */
extern const struct known_loop known_loops[];

/* Tests stand in for this, to move a scripted kernel on. */
void known_loop_run(const struct known_loop *loop, uint64_t turns);

#endif
