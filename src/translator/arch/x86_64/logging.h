/*
 * The code with which a block writes its record to the thread's access log.
 *
 * Logged code keeps the log's cursor in R11, which programs seldom use, and the program's own R11
 * in the thread's `displaced`. A cursor that each block loaded from memory would make it wait for
 * the store of the block before. It is still stored, for signals and for other threads to find.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_LOGGING_H
#define TALLY_TRANSLATOR_ARCH_X86_64_LOGGING_H

#include "translator/arch/x86_64/builder.h"

/* Sends the thread to the runtime if the log may have no room for the block. */
void emit_log_check(struct builder *builder);
/* A record is what record_block takes, and then the registers that its addresses are made of. */
void emit_record_start(struct builder *builder);
/* Logs its operands, and copies it unless it is a branch. */
void emit_logged_instruction(struct builder *builder, size_t step);
void emit_record_end(struct builder *builder);

/* Around code that needs the program's R11. The second is for code that may have changed it. */
static inline void emit_load_displaced(struct builder *builder)
{
    emit_load(&builder->code, R11, thread_field(offsetof(struct guest_thread, displaced)));
}

static inline void emit_displace(struct builder *builder)
{
    builder_set_flags(builder, 0, MARK_RUN);
    emit_store(&builder->code, thread_field(offsetof(struct guest_thread, displaced)), R11);
    builder_set_flags(builder, 0, MARK_OWN_R11);
}

static inline void emit_load_cursor(struct builder *builder)
{
    emit_load(&builder->code, R11, thread_field(AT_CURSOR));
}

#endif
