/* A quick 64-bit checksum. It finds damage and change, not forgery. */
#ifndef TALLY_TRANSLATOR_SUPPORT_CHECKSUM_H
#define TALLY_TRANSLATOR_SUPPORT_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* `seed` may be the checksum of what came before. Never 0. */
uint64_t checksum(uint64_t seed, const void *bytes, size_t size);

#endif
