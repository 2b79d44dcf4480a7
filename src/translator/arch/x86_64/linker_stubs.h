/*
 * Calls between libraries go through the procedure linkage table, whose stubs jump through a
 * pointer that seldom changes. The ABI lets a stub change the flags, since the dynamic linker does.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_LINKER_STUBS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_LINKER_STUBS_H

#include "translator/arch/x86_64/builder.h"

/* In hot code, takes a direct exit for as long as the pointer has the value that it has now. The
 * code for any other target is to follow. */
void emit_stub_shortcut(struct builder *builder, const struct instruction *jump);

#endif
