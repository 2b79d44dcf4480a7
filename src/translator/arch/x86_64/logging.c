#include "translator/arch/x86_64/logging.h"

#include "translator/arch/x86_64/replayer.h"
#include "translator/tools/trace.h"

static void log_register(struct builder *builder, unsigned reg)
{
    struct memory word = at_register(builder->cursor, AT_TRACE + builder->fragment->record_size);
    emit_store(&builder->code, in_thread(word), reg);
    builder->fragment->record_size += sizeof(uint64_t);
}

void emit_record_start(struct builder *builder)
{
    unsigned spare = spare_registers(builder->path->registers);
    builder->cursor = (uint8_t)__builtin_ctz(spare);
    builder->address = (uint8_t)__builtin_ctz(spare & (spare - 1));
    builder_spill(builder, REGISTER_BIT(builder->cursor) | REGISTER_BIT(builder->address));
    emit_load(&builder->code, builder->cursor, thread_field(AT_CURSOR));
    emit_constant(&builder->code, builder->address,
                  builder->cache->has_replayers ? replayer_entry(builder->cache, builder->fragment)
                                                : (uint64_t)builder->fragment);
    log_register(builder, builder->address);
}

void emit_record_operands(struct builder *builder, size_t step)
{
    const struct instruction *instruction = &builder->path->instructions[step];
    bool filtered = builder->path->steps[step].vector == EMPTY_VECTOR;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        bool is_fixed =
            operand->base == NO_REGISTER && operand->index == NO_REGISTER && !operand->is_narrow;
        unsigned kind =
            operand->kind | (filtered ? ACCESS_FILTERED : 0) | (is_fixed ? ACCESS_FIXED : 0);
        builder->accesses[builder->fragment->access_count++] =
            (struct access){ (guest_address)operand->displacement, operand->size, (uint8_t)step,
                             (uint8_t)kind };
        if (is_fixed)
            continue;
        builder_set_flags(builder, 0, MARK_RUN);
        emit_address(&builder->code, builder->address, operand);
        log_register(builder, builder->address);
        if (operand->kind & ACCESS_REPEATED)
            log_register(builder, RCX);
    }
}

void emit_record_end(struct builder *builder)
{
    builder_set_flags(builder, 0, MARK_RUN);
    emit_lea(&builder->code, builder->cursor,
             at_register(builder->cursor, builder->fragment->record_size));
    emit_store(&builder->code, thread_field(AT_CURSOR), builder->cursor);
    builder_set_flags(builder, MARK_LOGGED, 0);
    builder_restore(builder, REGISTER_BIT(builder->cursor) | REGISTER_BIT(builder->address));
}

static bool begins_with_dead_flags(const struct path *path)
{
    for (const struct instruction *at = path->instructions;
         at < path->instructions + path->count && !at->reads_flags; at++)
        if (at->kills_flags)
            return !at->keeps_carry;
    return false;
}

static bool only_goes_a_little_forward(const struct fragment *block)
{
    guest_address end = block->pc + block->size;
    guest_address next = block->flow == FLOW_ON ? end : block->target;
    return block->size && block->flow != FLOW_TRAP && block->flow <= FLOW_CALL && next >= end &&
           next / UNCHECKED_SPAN == block->pc / UNCHECKED_SPAN;
}

/* The log is full once the cursor's third byte is set. */
void emit_log_check(struct builder *builder)
{
    struct code *code = &builder->code;
    if (only_goes_a_little_forward(builder->fragment))
        return;
    if (begins_with_dead_flags(builder->path)) {
        emit_compare_bytes(code, thread_field(AT_CURSOR + 2), "", 1);
        builder_exit_to_start(builder, CONDITION_NOT_EQUAL, EXIT_PAUSE);
        return;
    }
    builder_spill(builder, REGISTER_BIT(RCX));
    emit_load_byte(code, RCX, thread_field(AT_CURSOR + 2));
    uint8_t *has_room = emit_skip_if_rcx_is_zero(code);
    struct mark state = builder->state;
    builder_exit_to_start(builder, ALWAYS, EXIT_PAUSE);
    end_skip(code, has_room);
    builder->state = state;
    builder_mark(builder);
    builder_restore(builder, builder->state.spilled);
}
