#include "translator/arch/x86_64/logging.h"

#include "translator/arch/x86_64/copy.h"
#include "translator/arch/x86_64/critical_section.h"
#include "translator/arch/x86_64/elements.h"
#include "translator/arch/x86_64/replayer.h"
#include "translator/tools/access_log.h"

static void log_register(struct builder *builder, unsigned reg)
{
    struct memory word = at_register(builder->cursor, AT_LOG + builder->fragment->record_size);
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

/* Into the block's own register. */
static void emit_operand_address(struct builder *builder, const struct instruction *instruction,
                                 const struct operand *operand)
{
    struct code *code = &builder->code;
    unsigned address = builder->address;
    struct memory word =
        in_thread(at_register(builder->cursor, AT_LOG + builder->fragment->record_size));
    emit_address(code, address, operand);
    if (instruction->offset == OFFSET_NONE)
        return;
    emit_store(code, word, address);
    if (instruction->offset == OFFSET_AL)
        emit_zero_extend_byte(code, address, RAX);
    else
        emit_move(code, address, instruction->source);
    builder_save_flags(builder);
    if (instruction->offset == OFFSET_BITS) {
        /* The offset is signed, as wide as the operand, and rounded down to a multiple of that. */
        unsigned size_bits = (unsigned)__builtin_ctz(operand->size);
        unsigned unused_bits = 64 - 8U * operand->size;
        emit_shift(code, SHIFT_LEFT, address, unused_bits);
        emit_shift(code, SHIFT_RIGHT_SIGNED, address, unused_bits + 3 + size_bits);
        emit_shift(code, SHIFT_LEFT, address, size_bits);
    }
    emit_add_to(code, word, address);
    emit_load(code, address, word);
    builder_restore_flags(builder);
    builder_restore(builder, REGISTER_BIT(RAX));
}

void emit_logged_instruction(struct builder *builder, size_t step)
{
    const struct instruction *instruction = &builder->path->instructions[step];
    struct fragment *block = builder->fragment;
    bool filtered = builder->path->steps[step].vector == EMPTY_VECTOR;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        bool is_fixed = operand->base == NO_REGISTER && operand->index == NO_REGISTER &&
                        !operand->is_narrow && instruction->offset == OFFSET_NONE;
        builder->accesses[block->access_count++] = (struct access){
            .address = (guest_address)operand->displacement,
            .size = operand->size,
            .step = (uint8_t)step,
            .kind = (uint8_t)(operand->kind | (is_fixed ? ACCESS_FIXED : 0)),
            .is_filtered = filtered,
            .word = (uint8_t)(block->record_size / sizeof(uint64_t)),
            .index_size = operand->index_size,
            .scale_bits = operand->scale_bits,
            .is_narrow = operand->is_narrow,
        };
        if (is_fixed || uses_elements(instruction))
            continue;
        builder_set_flags(builder, 0, MARK_RUN);
        emit_operand_address(builder, instruction, operand);
        log_register(builder, builder->address);
    }
    if (uses_elements(instruction))
        emit_logged_elements(builder);
    else if (builder->path->points[step].is_restartable)
        emit_restartable_copy(builder, step);
    else if (instruction->flow <= FLOW_TRAP)
        emit_copy(builder, instruction);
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
