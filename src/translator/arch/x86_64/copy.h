/* Copying an instruction that is no branch into the cache. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_COPY_H
#define TALLY_TRANSLATOR_ARCH_X86_64_COPY_H

#include "translator/arch/x86_64/builder.h"

/* A RIP-relative operand keeps its address. */
void emit_copy(struct builder *builder, const struct instruction *instruction);

#endif
