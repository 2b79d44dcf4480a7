#include "translator/support/checksum.h"

enum {
    LANES = 4
};

/* One to one in each argument, so that a change to a single word is always seen. */
static inline uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum << 29 | sum >> 35;
}

uint64_t checksum(uint64_t seed, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t lanes[LANES] = { 1, 2, 3, 4 };
    uint64_t sum = mix(seed, size);
    for (uint64_t word; size >= sizeof lanes; size -= sizeof lanes) {
        for (size_t i = 0; i < LANES; i++, at += sizeof word) {
            __builtin_memcpy(&word, at, sizeof word);
            lanes[i] = mix(lanes[i], word);
        }
    }
    for (size_t i = 0; i < LANES; i++)
        sum = mix(sum, lanes[i]);
    while (size--)
        sum = mix(sum, *at++);
    return sum ? sum : 1;
}
