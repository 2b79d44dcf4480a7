/*
 * Each access gets a critical section of its own, in the cache:
 *
 *         xchg  DESCRIPTOR, [rseq_cs]
 *     start:
 *         if the old value was 0, go to abort
 *         THE ACCESS
 *     end:
 *
 * The kernel zeroes rseq_cs when it preempts a thread outside the current section, and aborts one
 * inside. So an access happens only if the thread has run undisturbed since the program stored its
 * own descriptor there, whichever fragments and counters lie in between.
 */
#include "translator/arch/x86_64/critical_section.h"

#include "translator/arch/x86_64/copy.h"
#include "translator/cache/restartable.h"

#include <linux/rseq.h>

enum {
    /* Those that emit_copy may take. At an abort, their values come from the thread's struct. */
    LOW_REGISTERS = (REGISTER_BIT(R8) - 1) & ~REGISTER_BIT(RSP),
    MOVE_CONSTANT = 0xb8,
    STORE_CONSTANT = 0xc7,
};

uint32_t restartable_signature = 0x53053053;

guest_address arch_address_taken(const struct instruction *instruction)
{
    if (instruction->lea_result != NO_REGISTER)
        return instruction->target;
    const uint8_t *opcode = instruction->bytes;
    opcode += *opcode == SEGMENT_FS;
    opcode += (*opcode & 0xf0) == 0x40; /* REX */
    size_t rest = (size_t)(instruction->bytes + instruction->length - opcode) - 1;
    guest_address address = 0;
    if ((*opcode & ~7) == MOVE_CONSTANT)
        memcpy(&address, opcode + 1, rest);
    else if (*opcode == STORE_CONSTANT)
        memcpy(&address, opcode + 1 + rest - sizeof(uint32_t), sizeof(uint32_t));
    return address;
}

/* Leaves for the runtime at the instruction's own address, where it aborts the real section. */
static struct rseq_cs *emit_abort_handler(struct builder *builder, size_t index)
{
    struct code *code = &builder->code;
    const struct mark state = builder->state;
    uint8_t *over = emit_branch(code, ALWAYS, code->at);
    code->at += -(uint64_t)code->at % _Alignof(struct rseq_cs);
    struct rseq_cs *descriptor = (struct rseq_cs *)code->at;
    code->at += sizeof *descriptor;
    emit_u32(code, restartable_signature);
    *descriptor = (struct rseq_cs){ .abort_ip = (uint64_t)code->at };
    builder_exit(builder, ALWAYS,
                 (struct exit){ .pc = builder->path->instructions[index].pc,
                                .kind = EXIT_PAUSE,
                                .fell = builder->fragment->variant & VARIANT_FELL });
    aim_branch(over, code->at);
    builder->state = state;
    builder_mark(builder);
    return descriptor;
}

/* Where the program's instruction ends, which the first mark behind it tells. */
static const uint8_t *end_of_access(const struct builder *builder, size_t first_mark, uint8_t done)
{
    for (size_t i = first_mark; i < builder->fragment->mark_count; i++)
        if (builder->marks[i].done > done)
            return fragment_entry(builder->cache, builder->fragment) + builder->marks[i].offset;
    return builder->code.at;
}

void emit_restartable_copy(struct builder *builder, size_t index)
{
    struct code *code = &builder->code;
    const struct instruction *instruction = &builder->path->instructions[index];
    const unsigned spilled_before = builder->state.spilled;
    builder_spill(builder, LOW_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    struct rseq_cs *descriptor = emit_abort_handler(builder, index);

    emit_load(code, RAX, thread_field(AT_RSEQ_CS));
    emit_lea(code, RCX, at_address(descriptor));
    emit_exchange(code, at_register(RAX, 0), RCX);
    descriptor->start_ip = (uint64_t)code->at;
    uint8_t *was_preempted = emit_skip_if_rcx_is_zero(code);
    uint8_t *was_not = emit_skip(code, ALWAYS);
    end_skip(code, was_preempted);
    emit_branch(code, ALWAYS, (const uint8_t *)descriptor->abort_ip);
    end_skip(code, was_not);
    /* The others still hold their values. */
    builder->state.spilled = (uint16_t)(spilled_before | LOOKUP_REGISTERS);
    builder_mark(builder);
    builder_restore(builder, LOOKUP_REGISTERS);

    size_t first_mark = builder->fragment->mark_count - 1U;
    uint8_t done = builder->state.done;
    emit_copy(builder, instruction);
    descriptor->post_commit_offset =
        (uint64_t)end_of_access(builder, first_mark, done) - descriptor->start_ip;
    builder_set_flags(builder, 0, MARK_RUN);
    if (!restartable_find(instruction->pc + instruction->length))
        emit_store_u32(code, thread_field(AT_RSEQ_ABORTS), 0);
}
