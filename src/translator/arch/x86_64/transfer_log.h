/*
 * For an exact call graph, translated code appends a struct transfer to the thread's log at every
 * call, return and jump that may leave a function. These do nothing in other caches.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_TRANSFER_LOG_H
#define TALLY_TRANSLATOR_ARCH_X86_64_TRANSFER_LOG_H

#include "translator/arch/x86_64/builder.h"
#include "translator/tools/call_graph.h"

/* `from` is the address after the instruction. */
void emit_direct_transfer(struct builder *builder, enum transfer_kind kind, guest_address from,
                          guest_address target);
/* Around the code that loads an indirect branch's target into RAX. */
void emit_transfer_room_check(struct builder *builder);
void emit_indirect_transfer(struct builder *builder, enum transfer_kind kind, guest_address from);
void emit_return_transfer(struct builder *builder, guest_address from);

#endif
