/*
 * Instructions that differ only in their displacement and immediate decode alike, and a program has
 * few such shapes. Remembering them spares most calls of the decoder.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_MEMO_H
#define TALLY_TRANSLATOR_ARCH_X86_64_MEMO_H

#include "translator/arch/x86_64/decode.h"

/* Where the parts that vary lie in an instruction. */
struct varying {
    uint8_t at; /* the displacement, or else the immediate */
    uint8_t displacement_size;
    uint8_t operand;  /* the one with that displacement, or MOST_OPERANDS */
    bool is_distance; /* the immediate is a branch's */
};

/* `instruction` comes with `pc`, and `available` of its bytes. */
bool memo_recall(struct instruction *instruction, size_t available);
void memo_note(const struct instruction *instruction, struct varying varying);

#endif
