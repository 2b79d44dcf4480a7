/* The code that counts a stretch of a path. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_COUNTING_H
#define TALLY_TRANSLATOR_ARCH_X86_64_COUNTING_H

#include "translator/arch/x86_64/builder.h"

/* Subtracts the vector from any countdowns and increments its counter, after which the first
 * `counted` steps are counted. Unless the flags are dead, it leaves RAX or RCX spilled. */
void emit_count(struct builder *builder, uint16_t vector, uint8_t counted, bool flags_are_dead);
/* Before a system call, which may block: adds one to RCX if samples are waiting to be put. It
 * changes R11. */
void emit_waiting_samples_test(struct builder *builder);

#endif
