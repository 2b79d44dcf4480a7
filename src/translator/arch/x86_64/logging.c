#include "translator/arch/x86_64/logging.h"

#include "translator/arch/x86_64/copy.h"
#include "translator/arch/x86_64/critical_section.h"
#include "translator/arch/x86_64/elements.h"
#include "translator/arch/x86_64/replayer.h"
#include "translator/core/allocator_hooks.h"
#include "translator/core/arch.h"
#include "translator/tools/log_reader.h"

void arch_enter_logged_code(struct guest_thread *thread)
{
    thread->displaced = thread->registers[R11];
    thread->registers[R11] = (uint64_t)thread->cursor;
    thread->is_displacing = true;
}

void arch_leave_logged_code(struct guest_thread *thread)
{
    if (thread->is_displacing)
        thread->registers[R11] = thread->displaced;
    thread->is_displacing = false;
}

static struct memory next_word(const struct builder *builder)
{
    return at_register(builder->cursor, builder->fragment->record_size);
}

/* Returns the number of the word. */
static uint8_t log_register(struct builder *builder, unsigned reg)
{
    uint8_t word = (uint8_t)(builder->fragment->record_size / sizeof(uint64_t));
    builder_set_flags(builder, 0, MARK_RUN);
    emit_store(&builder->code, next_word(builder), reg);
    builder->fragment->record_size += sizeof(uint64_t);
    return word;
}

/* A register is logged once for as long as it keeps its value. Returns 0 for NO_REGISTER. */
static uint8_t word_of(struct builder *builder, unsigned reg)
{
    if (reg == NO_REGISTER)
        return 0;
    if (!builder->logged_words[reg]) {
        builder_restore(builder, REGISTER_BIT(reg));
        builder->logged_words[reg] = log_register(builder, reg);
        builder->stack_change = reg == RSP ? 0 : builder->stack_change;
    }
    return builder->logged_words[reg];
}

static void forget_written(struct builder *builder, const struct instruction *instruction)
{
    unsigned written = instruction->written & ~(instruction->stack_change ? REGISTER_BIT(RSP) : 0);
    builder->stack_change += instruction->stack_change;
    for (; written; written &= written - 1)
        builder->logged_words[__builtin_ctz(written)] = 0;
}

void emit_record_start(struct builder *builder)
{
    struct code *code = &builder->code;
    const struct cache *cache = builder->cache;
    unsigned spare = spare_registers(builder->path->registers) & ~REGISTER_BIT(R11);
    builder->address = (uint8_t)__builtin_ctz(spare);
    builder->cursor = R11;
    __builtin_memset(builder->logged_words, 0, sizeof builder->logged_words);
    builder_set_flags(builder, 0, MARK_RUN);
    if (builder->path->registers & REGISTER_BIT(R11)) {
        builder->cursor = (uint8_t)(31 - __builtin_clz(spare));
        builder_spill(builder, REGISTER_BIT(builder->cursor));
        emit_move(code, builder->cursor, R11);
        emit_load_displaced(builder);
        builder_set_flags(builder, MARK_OWN_R11, 0);
    }
    uint32_t first = cache->has_replayers ? replayer_entry(cache, builder->fragment)
                                          : (uint32_t)(builder->fragment - cache->fragments);
    emit_store_constant(code, next_word(builder), (int32_t)first);
    builder->fragment->record_size += sizeof(uint64_t);
}

/* For an operand whose address is more than a sum of registers. */
static uint8_t log_address(struct builder *builder, const struct instruction *instruction,
                           const struct operand *operand)
{
    struct code *code = &builder->code;
    unsigned address = builder->address;
    struct memory word = next_word(builder);
    builder_restore(builder, instruction->registers | REGISTER_BIT(RAX));
    builder_spill(builder, REGISTER_BIT(address));
    builder_set_flags(builder, 0, MARK_RUN);
    emit_address(code, address, operand);
    uint8_t number = log_register(builder, address);
    if (instruction->offset == OFFSET_NONE)
        return number;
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
    builder_restore_flags(builder);
    return number;
}

static void log_operand(struct builder *builder, size_t step, const struct operand *operand)
{
    const struct instruction *instruction = &builder->path->instructions[step];
    struct access access = { .size = operand->size,
                             .step = (uint8_t)step,
                             .kind = operand->kind,
                             .is_filtered = builder->path->steps[step].vector == EMPTY_VECTOR };
    if (uses_elements(instruction)) {
        access.index_size = operand->index_size & 0xfU;
        access.scale_bits = operand->scale_bits;
        access.is_narrow = operand->is_narrow;
        access.lane_flops = instruction->lane_flops & 3U;
    } else if (operand->is_narrow || instruction->offset != OFFSET_NONE) {
        access.word = log_address(builder, instruction, operand);
    } else {
        access.word = word_of(builder, operand->base);
        access.index_word = word_of(builder, operand->index);
        access.scale_bits = operand->scale_bits;
        access.displacement =
            operand->displacement + (operand->base == RSP ? builder->stack_change : 0);
    }
    builder->accesses[builder->fragment->access_count++] = access;
}

static void log_program_register(struct builder *builder, unsigned reg)
{
    if (reg == builder->cursor) {
        builder_spill(builder, REGISTER_BIT(RAX));
        builder_set_flags(builder, 0, MARK_RUN);
        emit_load(&builder->code, RAX, thread_field(AT_REGISTER(reg)));
        log_register(builder, RAX);
    } else {
        builder_restore(builder, REGISTER_BIT(reg));
        log_register(builder, reg);
    }
}

/* A struct branch_registers. */
static void log_branch_registers(struct builder *builder, enum flow flow)
{
    static const uint8_t arguments[] = { RCX, RDX, RSI, RDI };
    for (size_t i = 0; flow != FLOW_RETURN && i < COUNT_OF(arguments); i++)
        log_program_register(builder, arguments[i]);
    if (flow == FLOW_RETURN) {
        log_program_register(builder, RSI);
        log_program_register(builder, RAX);
    }
    log_register(builder, RSP);
}

void emit_logged_instruction(struct builder *builder, size_t step)
{
    const struct instruction *instruction = &builder->path->instructions[step];
    for (size_t i = 0; i < instruction->operand_count; i++)
        log_operand(builder, step, &instruction->operands[i]);
    if (uses_elements(instruction))
        emit_logged_elements(builder);
    else if (builder->path->points[step].is_restartable)
        emit_restartable_copy(builder, step);
    else if (instruction->flow <= FLOW_TRAP)
        emit_copy(builder, instruction);
    else if (logs_branch_registers(instruction->flow))
        log_branch_registers(builder, instruction->flow);
    forget_written(builder, instruction);
}

void emit_record_end(struct builder *builder)
{
    builder_set_flags(builder, 0, MARK_RUN);
    if (builder->cache->config.has_call_graph) {
        emit_store(&builder->code, next_word(builder), RSP);
        builder->fragment->record_size += sizeof(uint64_t);
    }
    if (builder->cursor != R11)
        emit_displace(builder);
    emit_lea(&builder->code, R11, next_word(builder));
    emit_store(&builder->code, thread_field(AT_CURSOR), R11);
    builder_set_flags(builder, MARK_LOGGED, 0);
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

void emit_log_check(struct builder *builder)
{
    struct code *code = &builder->code;
    if (only_goes_a_little_forward(builder->fragment))
        return;
    if (begins_with_dead_flags(builder->path) && !builder->state.spilled) {
        emit_compare(code, R11, thread_field(offsetof(struct guest_thread, log_limit)));
        builder_exit_to_start(builder, CONDITION_ABOVE, EXIT_PAUSE);
        return;
    }
    /* Without the flags: the highest byte of cursor + bias is zero while there is room. */
    builder_spill(builder, REGISTER_BIT(RCX));
    emit_load(code, RCX, thread_field(offsetof(struct guest_thread, log_bias)));
    emit_lea(code, RCX, at_index(RCX, R11, 0, 0));
    emit_swap_bytes(code, RCX);
    emit_zero_extend_byte(code, RCX, RCX);
    uint8_t *has_room = emit_skip_if_rcx_is_zero(code);
    struct mark state = builder->state;
    builder_exit_to_start(builder, ALWAYS, EXIT_PAUSE);
    end_skip(code, has_room);
    builder->state = state;
    builder_mark(builder);
}
