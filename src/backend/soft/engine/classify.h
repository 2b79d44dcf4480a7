/* Which classes an instruction counts in. */
#ifndef TALLY_SOFT_CLASSIFY_H
#define TALLY_SOFT_CLASSIFY_H

#include "decode.h"

#include <Zydis/Zydis.h>

/* Fills in `classes`, once the flow and the memory operands are known. */
void classify(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
              const ZydisDecodedOperand *operands);

#endif
