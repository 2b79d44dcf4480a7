/* Copying an instruction that accesses memory within a critical section of rseq. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_CRITICAL_SECTION_H
#define TALLY_TRANSLATOR_ARCH_X86_64_CRITICAL_SECTION_H

#include "translator/arch/x86_64/builder.h"

void emit_restartable_copy(struct builder *builder, size_t index);

#endif
