/* Which classes an instruction counts in. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_CLASSIFY_H
#define TALLY_TRANSLATOR_ARCH_X86_64_CLASSIFY_H

#include "translator/core/instruction.h"

#include <Zydis/Zydis.h>

/* Fills in `classes`, once the flow and the memory operands are known. */
void classify(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
              const ZydisDecodedOperand *operands);

#endif
