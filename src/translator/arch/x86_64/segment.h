/*
 * The program's use of GS. The real base points at the thread's struct, so the program's own is
 * kept there and added to its addresses.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_SEGMENT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_SEGMENT_H

#include "translator/arch/x86_64/builder.h"

/* For an instruction that is no branch, and has a `gs_use`. */
void emit_with_program_gs(struct builder *builder, const struct instruction *instruction);
/* Leaves the whole address of a GS operand in `reg`. Destroys `other`. */
void emit_gs_address(struct code *code, unsigned reg, unsigned other,
                     const struct operand *operand);

#endif
