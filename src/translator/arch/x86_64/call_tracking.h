/*
 * The code that keeps the thread's shadow stack, in a cache whose countdowns want call chains. It
 * comes right before the call or the return. Where the innermost entry does not fit the stack
 * pointer, a callout puts the shadow stack right, and the code runs again.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_CALL_TRACKING_H
#define TALLY_TRANSLATOR_ARCH_X86_64_CALL_TRACKING_H

#include "translator/arch/x86_64/builder.h"

/* For any branch; it writes nothing unless this is a call or a return. */
void emit_call_tracking(struct builder *builder, const struct instruction *branch);

#endif
