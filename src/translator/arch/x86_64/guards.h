/* Tests before a stretch of the program's code, which may send the thread to the runtime instead.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_GUARDS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_GUARDS_H

#include "translator/arch/x86_64/builder.h"

/* Checks that the source is unchanged, from the path's instruction `first` to its next guard. */
void emit_source_guard(struct builder *builder, size_t first);
/* Checks that no overflow whose callback must be prompt can fall in the logged block. */
void emit_overflow_guard(struct builder *builder);

#endif
