/*
 * A callout leaves a fragment for the runtime, which sends the thread back into the middle of it.
 * Registers that are spilled lose what the fragment had put in them; the flags are kept, also
 * where they are saved in AX.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_CALLOUTS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_CALLOUTS_H

#include "translator/arch/x86_64/builder.h"

/* Unless the caller changes the result, the thread resumes at the code that follows. */
struct callout_tail *emit_callout(struct builder *builder, unsigned condition, enum exit_kind kind);
struct callout_tail *emit_callout_unless_rcx_is_zero(struct builder *builder, enum exit_kind kind);
/* The ways out, after the last instruction. */
void emit_callout_tails(struct builder *builder);

#endif
