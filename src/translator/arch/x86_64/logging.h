/* The code with which a block writes its record to the thread's log. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_LOGGING_H
#define TALLY_TRANSLATOR_ARCH_X86_64_LOGGING_H

#include "translator/arch/x86_64/builder.h"

/* Sends the thread to the runtime if the log may have no room for the block. */
void emit_log_check(struct builder *builder);
/* A record is what record_block takes, and then the words of each operand whose address varies. */
void emit_record_start(struct builder *builder);
/* Logs its operands, and copies it unless it is a branch. */
void emit_logged_instruction(struct builder *builder, size_t step);
void emit_record_end(struct builder *builder);

#endif
