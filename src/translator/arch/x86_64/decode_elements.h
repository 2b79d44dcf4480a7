/* Which elements of its memory operand an instruction uses, where that varies from run to run. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_DECODE_ELEMENTS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_DECODE_ELEMENTS_H

#include "translator/core/instruction.h"

#include <Zydis/Zydis.h>

/* Turns `operand`, which describes all of `memory`, into one of elements if it has a mask. */
void decode_elements(struct instruction *instruction, struct operand *operand,
                     const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                     const ZydisDecodedOperand *memory);

#endif
