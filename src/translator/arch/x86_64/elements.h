/*
 * Instructions whose bytes are known only as they run: `rep` instructions, masked moves, gathers
 * and scatters. With byte events, code around them counts their elements; with an access log, it
 * logs which ones they used. Otherwise they are copied like any other.
 *
 * A signal can stop a `rep` or a gather half way. Its registers then say what is left, and it
 * starts over from there, so the part that is done must be counted when the signal arrives.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_ELEMENTS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_ELEMENTS_H

#include "translator/arch/x86_64/builder.h"

#include <ucontext.h>

/* Both copy the instruction. The first adds its number of elements to its element_vector's counter.
 */
void emit_counted_elements(struct builder *builder, size_t index);
/* For a block of one such instruction, whose record has been started. */
void emit_logged_elements(struct builder *builder);

/* For a signal under MARK_ELEMENTS, with the program's own general registers. */
void elements_recover(struct guest_thread *thread, const mcontext_t *context,
                      const uint64_t *registers);

#endif
