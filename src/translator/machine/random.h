/* Fixed random bytes: SplitMix64. Each thread has a stream of its own, seeded from its parent's. */
#ifndef TALLY_TRANSLATOR_MACHINE_RANDOM_H
#define TALLY_TRANSLATOR_MACHINE_RANDOM_H

#include "translator/support/sys.h"

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline void random_fill(uint64_t *state, void *buffer, size_t size)
{
    uint8_t *at = buffer;
    uint64_t bits;
    for (; size >= sizeof bits; size -= sizeof bits, at += sizeof bits) {
        bits = random_next(state);
        __builtin_memcpy(at, &bits, sizeof bits);
    }
    if (size) {
        bits = random_next(state);
        memcpy(at, &bits, size);
    }
}

#endif
