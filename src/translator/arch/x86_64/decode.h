/* Decoding with Zydis. Only decode.c, decode_elements.c and classify.c see its types. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_DECODE_H
#define TALLY_TRANSLATOR_ARCH_X86_64_DECODE_H

#include "translator/core/instruction.h"

/* Maps a private copy of Zydis, bound to the translator's string functions. */
bool decoder_load(long fd);
const char *decoder_mnemonic(uint32_t index);

enum decoded decode(uint64_t pc, size_t available, struct instruction *instruction);
/* For single-stepping, in a process of its own: the length, flow and classes in 32-bit mode. */
bool decode_32_bit(const uint8_t bytes[LONGEST_INSTRUCTION], struct instruction *instruction);

#endif
