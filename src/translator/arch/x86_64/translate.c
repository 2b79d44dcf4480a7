#include "translator/arch/x86_64/translate.h"

#include "translator/arch/x86_64/builder.h"
#include "translator/arch/x86_64/replayer.h"
#include "translator/tools/trace.h"

enum {
    FS = 0x64,
    GS = 0x65
};

/* An indirect branch travels with these two spilled, and its target in the thread's `pc`. */
static const unsigned lookup_registers = REGISTER_BIT(RAX) | REGISTER_BIT(RCX);

/* Too large for the private stack; the lock covers them. */
static struct scan scanned;
static struct builder shared_builder;

static uint64_t end_of(const struct fragment *block)
{
    return block->pc + block->size;
}

static void complete_step(struct builder *builder, unsigned flags)
{
    builder->state.done++;
    builder->state.flags |= (uint8_t)flags;
    builder_mark(builder);
}

static void emit_count(struct builder *builder, bool flags_are_dead)
{
    uint32_t counter = AT_COUNTERS + builder->block->vector * (uint32_t)sizeof(uint64_t);
    struct code *code = &builder->code;
    if (builder->block->vector == EMPTY_VECTOR) {
        builder_set_flags(builder, MARK_COUNTED, 0);
        return;
    }
    builder_set_flags(builder, 0, MARK_RUN);
    if (flags_are_dead) {
        emit_thread_op(code, 0xff, 0, counter); /* inc */
        builder_set_flags(builder, MARK_COUNTED, 0);
        return;
    }
    bool was_spilled = builder->state.spilled & REGISTER_BIT(RAX);
    builder_spill(builder, REGISTER_BIT(RAX));
    emit_thread_op(code, OP_LOAD, RAX, counter);
    EMIT(code, 0x48, 0x8d, 0x40, 0x01); /* lea rax, [rax + 1] */
    emit_thread_op(code, OP_STORE, RAX, counter);
    builder_set_flags(builder, MARK_COUNTED, 0);
    if (!was_spilled)
        builder_restore(builder, REGISTER_BIT(RAX));
}

static void trace_register(struct builder *builder, unsigned reg)
{
    struct operand place = { .displacement = AT_TRACE + builder->block->record_size,
                             .base = builder->cursor,
                             .index = NO_REGISTER };
    emit_memory_op(&builder->code, GS, OP_STORE, reg, &place);
    builder->block->record_size += sizeof(uint64_t);
}

/* A record is what record_block takes, the addresses that vary, and RCX for a repeated access. */
static void open_record(struct builder *builder)
{
    unsigned spare = spare_registers(builder->scan->registers);
    builder->cursor = (uint8_t)__builtin_ctz(spare);
    builder->address = (uint8_t)__builtin_ctz(spare & (spare - 1));
    builder_spill(builder, REGISTER_BIT(builder->cursor) | REGISTER_BIT(builder->address));
    emit_thread_op(&builder->code, OP_LOAD, builder->cursor, AT_CURSOR);
    emit_constant(&builder->code, builder->address,
                  builder->cache->has_replayers ? replayer_entry(builder->cache, builder->block)
                                                : (uint64_t)builder->block);
    trace_register(builder, builder->address);
}

static void trace_operands(struct builder *builder, size_t step)
{
    const struct instruction *instruction = &builder->scan->instructions[step];
    bool filtered = builder->scan->steps[step].vector == EMPTY_VECTOR;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        bool is_fixed =
            operand->base == NO_REGISTER && operand->index == NO_REGISTER && !operand->is_narrow;
        unsigned kind =
            operand->kind | (filtered ? ACCESS_FILTERED : 0) | (is_fixed ? ACCESS_FIXED : 0);
        builder->accesses[builder->block->access_count++] =
            (struct access){ (uint64_t)operand->displacement, operand->size, (uint8_t)step,
                             (uint8_t)kind };
        if (is_fixed)
            continue;
        builder_set_flags(builder, 0, MARK_RUN);
        emit_address(&builder->code, builder->address, operand);
        trace_register(builder, builder->address);
        if (operand->kind & ACCESS_REPEATED)
            trace_register(builder, RCX);
    }
}

static void close_record(struct builder *builder)
{
    builder_set_flags(builder, 0, MARK_RUN);
    emit_sum(&builder->code, builder->cursor, builder->cursor, NO_REGISTER,
             builder->block->record_size);
    emit_thread_op(&builder->code, OP_STORE, builder->cursor, AT_CURSOR);
    builder_set_flags(builder, MARK_COUNTED, 0);
    builder_restore(builder, REGISTER_BIT(builder->cursor) | REGISTER_BIT(builder->address));
}

static bool begins_with_dead_flags(const struct scan *scan)
{
    for (const struct instruction *at = scan->instructions;
         at < scan->instructions + scan->count && !at->reads_flags; at++)
        if (at->kills_flags)
            return !at->keeps_carry;
    return false;
}

static bool only_goes_a_little_forward(const struct fragment *block)
{
    uint64_t next = block->flow == FLOW_ON ? end_of(block) : block->target;
    return block->size && block->flow != FLOW_TRAP && block->flow <= FLOW_CALL &&
           next >= end_of(block) && next / UNCHECKED_SPAN == block->pc / UNCHECKED_SPAN;
}

/* The trace is full once the cursor's third byte is set. */
static void check_trace_room(struct builder *builder)
{
    struct code *code = &builder->code;
    if (begins_with_dead_flags(builder->scan)) {
        EMIT(code, GS, 0x80, 0x3c, 0x25); /* cmp byte [...], 0 */
        emit_u32(code, AT_CURSOR + 2);
        EMIT(code, 0);
        builder_exit(builder, CONDITION_NOT_EQUAL, EXIT_PAUSE, builder->block->pc,
                     builder->block->variant & VARIANT_FELL);
        return;
    }
    builder_spill(builder, REGISTER_BIT(RCX));
    EMIT(code, GS, 0x0f, 0xb6, 0x0c, 0x25); /* movzx ecx, byte [...] */
    emit_u32(code, AT_CURSOR + 2);
    EMIT(code, 0xe3, 0); /* jrcxz */
    uint8_t *skipped = code->at;
    builder_restore(builder, REGISTER_BIT(RCX));
    builder_exit(builder, ALWAYS, EXIT_PAUSE, builder->block->pc,
                 builder->block->variant & VARIANT_FELL);
    skipped[-1] = (uint8_t)(code->at - skipped);
    builder->state.spilled |= REGISTER_BIT(RCX);
    builder_mark(builder);
    builder_restore(builder, REGISTER_BIT(RCX));
}

/*
 * The same instruction, on a register that holds the address. One that the block has no use for
 * stays spilled to its end, since a spill has to wait for the restore before it.
 */
static void copy_out_of_reach(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    unsigned idle = spare_registers(builder->scan->registers) & (REGISTER_BIT(R8) - 1);
    if (builder->cache->is_traced)
        idle &= ~REGISTER_BIT(builder->cursor);
    unsigned base = idle ? (unsigned)__builtin_ctz(idle) : instruction->scratch;
    builder_spill(builder, REGISTER_BIT(base));
    emit_constant(code, base, instruction->target);
    uint8_t *copy = code->at;
    emit_bytes(code, instruction->bytes, instruction->length);
    uint8_t *modrm = copy + instruction->modrm_at;
    *modrm = (uint8_t)((*modrm & 0x38) | 0x80 | base);
    memset(modrm + 1, 0, 4);
    copy[instruction->base_bit_at] &= (uint8_t)~instruction->base_bit_clear;
    copy[instruction->base_bit_at] |= instruction->base_bit_set;
    complete_step(builder, 0);
    if (!idle)
        builder_restore(builder, REGISTER_BIT(base));
}

static void copy_instruction(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    int64_t distance = (int64_t)(instruction->target - (uint64_t)(code->at + instruction->length));
    if (!instruction->is_relative || fits_32_bits(distance)) {
        builder_set_flags(builder, MARK_RUN, 0);
        uint8_t *copy = __builtin_memcpy(code->at, instruction->bytes, sizeof instruction->bytes);
        code->at += instruction->length;
        if (instruction->is_relative)
            emit_u32(&(struct code){ copy + instruction->modrm_at + 1 }, (uint32_t)distance);
        builder->state.done++;
        return;
    }
    builder_set_flags(builder, 0, MARK_RUN);
    if (instruction->lea_result != NO_REGISTER) {
        emit_constant(code, instruction->lea_result, instruction->target);
        complete_step(builder, 0);
        return;
    }
    copy_out_of_reach(builder, instruction);
}

/* The program's own return address, in one instruction. */
static void push_return_address(struct builder *builder)
{
    uint64_t address = end_of(builder->block);
    if (fits_32_bits((int64_t)address)) {
        EMIT(&builder->code, 0x68);
        emit_u32(&builder->code, (uint32_t)address);
        return;
    }
    uint64_t *literal = &builder->cache->literals[builder->cache->literal_count++];
    *literal = address;
    EMIT(&builder->code, 0xff, 0x35);
    emit_relative(&builder->code, literal);
}

static void load_target(struct builder *builder, const struct instruction *branch)
{
    struct code *code = &builder->code;
    if (branch->source != NO_REGISTER) {
        EMIT(code, branch->source & 8 ? 0x4c : 0x48, OP_STORE,
             (uint8_t)(0xc0 | (branch->source & 7) << 3 | RCX));
        return;
    }
    struct operand operand = branch->operands[0];
    if (branch->flow == FLOW_RETURN)
        operand = (struct operand){ .base = RSP, .index = NO_REGISTER };
    if (!fits_32_bits(operand.displacement)) {
        emit_constant(code, RCX, (uint64_t)operand.displacement);
        operand.base = RCX;
        operand.displacement = 0;
    }
    emit_memory_op(code, operand.kind & ACCESS_FS ? FS : 0, OP_LOAD, RCX, &operand);
}

static void emit_indirect(struct builder *builder, const struct instruction *branch)
{
    struct code *code = &builder->code;
    builder_spill(builder, lookup_registers);
    if (branch->flow == FLOW_RETURN && !branch->target) {
        EMIT(code, 0x59); /* pop rcx */
    } else {
        load_target(builder, branch);
        if (branch->flow == FLOW_RETURN)
            emit_sum(code, RSP, RSP, NO_REGISTER, (int32_t)branch->target + 8);
        else if (branch->flow == FLOW_INDIRECT_CALL)
            push_return_address(builder);
    }
    complete_step(builder, MARK_PC_IN_RCX);
    emit_thread_op(code, OP_STORE, RCX, AT_PC);
    builder_set_flags(builder, MARK_PC_SAVED, MARK_PC_IN_RCX);
    if (!(builder->state.flags & MARK_COUNTED))
        emit_count(builder, false);
    if (builder->block->variant & VARIANT_STEP) {
        emit_jump_through(code, AT_MISS);
        return;
    }
    EMIT(code, 0x0f, 0xb7, 0xc9, 0x48, 0x8d, 0x05); /* movzx ecx, cx; lea rax, [code] */
    emit_relative(code, builder->cache->code);
    EMIT(code, 0x8b, 0x8c, 0x88); /* mov ecx, [rax + rcx * 4 + lookup] */
    emit_u32(code, (uint32_t)((uint8_t *)builder->cache->lookup - builder->cache->code));
    EMIT(code, 0x48, 0x8d, 0x0c, 0x08, 0xff, 0xe1); /* lea rcx, [rax + rcx]; jmp rcx */
}

static void emit_conditional(struct builder *builder, const struct instruction *branch)
{
    struct code *code = &builder->code;
    /* A branch that a filter leaves out must not be counted as not taken either. */
    bool fell = branch->classes.of[CLASS_CONDITIONAL];
    if (branch->flow == FLOW_CONDITIONAL) {
        builder_exit(builder, branch->condition, EXIT_LINKABLE, branch->target, false);
    } else {
        emit_bytes(code, branch->bytes, branch->length);
    }
    uint8_t *skipped = code->at;
    complete_step(builder, fell ? MARK_FELL : 0);
    builder_exit(builder, ALWAYS, EXIT_LINKABLE, end_of(builder->block), fell);
    if (branch->flow == FLOW_SHORT_CONDITIONAL) {
        skipped[-1] = (uint8_t)(code->at - skipped);
        builder_set_flags(builder, MARK_AT_TARGET, MARK_FELL);
        builder_exit(builder, ALWAYS, EXIT_LINKABLE, branch->target, false);
    }
}

/* The instruction destroys RCX and R11 in any case. A traced thread always looks in first. */
static void emit_syscall(struct builder *builder)
{
    struct code *code = &builder->code;
    struct fragment *block = builder->block;
    bool is_traced = builder->cache->is_traced;
    if (!is_traced) {
        EMIT(code, 0x0f, 0xb7, 0xc8); /* movzx ecx, ax */
        emit_constant(code, R11, (uint64_t)intercepted_calls);
        EMIT(code, 0x41, 0x0f, 0xb6, 0x0c, 0x0b, 0xe3, 0); /* movzx ecx, [r11 + rcx]; jrcxz */
    }
    uint8_t *skipped = code->at;
    builder_exit(builder, ALWAYS, EXIT_SYSCALL, block->pc, false);
    block->syscall_offset = (uint16_t)(code->at - builder->cache->code - block->start);
    if (!is_traced) {
        skipped[-1] = (uint8_t)(code->at - skipped);
        emit_count(builder, false);
    }
    EMIT(code, 0x0f, 0x05);
    complete_step(builder, 0);
    emit_constant(code, RCX, end_of(block));
    if (is_traced) {
        open_record(builder);
        close_record(builder);
    }
    builder_exit(builder, ALWAYS, EXIT_LINKABLE, end_of(block), false);
}

static bool is_indirect(enum flow flow)
{
    return flow >= FLOW_INDIRECT_JUMP && flow <= FLOW_RETURN;
}

static void emit_ending(struct builder *builder, const struct instruction *last)
{
    enum flow flow = builder->block->flow;
    builder_set_flags(builder, 0, MARK_RUN);
    if (is_indirect(flow)) {
        emit_indirect(builder, last);
    } else if (flow == FLOW_CONDITIONAL || flow == FLOW_SHORT_CONDITIONAL) {
        emit_conditional(builder, last);
    } else if (flow == FLOW_CALL) {
        push_return_address(builder);
        complete_step(builder, MARK_AT_TARGET);
        builder_exit(builder, ALWAYS, EXIT_LINKABLE, last->target, false);
    } else {
        uint64_t next = flow == FLOW_JUMP ? last->target : end_of(builder->block);
        builder_exit(builder, ALWAYS, EXIT_LINKABLE, next, false);
    }
}

static void emit_body(struct builder *builder)
{
    const struct scan *scan = builder->scan;
    enum flow flow = builder->block->flow;
    bool is_traced = builder->cache->is_traced;
    if (is_traced && !only_goes_a_little_forward(builder->block))
        check_trace_room(builder);
    if (is_traced)
        open_record(builder);
    for (size_t i = 0; i < scan->count; i++) {
        const struct instruction *instruction = &scan->instructions[i];
        if (is_traced)
            trace_operands(builder, i);
        else if (instruction->kills_flags && !(builder->state.flags & MARK_COUNTED))
            emit_count(builder, true);
        if (instruction->flow <= FLOW_TRAP)
            copy_instruction(builder, instruction);
    }
    if (is_traced)
        close_record(builder);
    else if (!(builder->state.flags & MARK_COUNTED) && !is_indirect(flow))
        emit_count(builder, false);
    builder_restore(builder, builder->state.spilled);
    emit_ending(builder, &scan->instructions[scan->count ? scan->count - 1 : 0]);
}

enum soft_failure translate(struct cache *cache, uint64_t pc, uint8_t variant,
                            struct fragment **result)
{
    struct builder *builder = &shared_builder;
    scanned.pc = pc;
    scanned.variant = variant;
    enum soft_failure failure = scan_block(cache, &scanned);
    if (failure)
        return failure;

    /* A loop of one block starts a cache line, as its compiler may have seen to. */
    const struct instruction *last = &scanned.instructions[scanned.count ? scanned.count - 1 : 0];
    if (!variant && last->flow == FLOW_CONDITIONAL && last->target == pc)
        cache->code_used = (cache->code_used + 63) & ~63U;
    builder_begin(builder, cache, pc, variant);
    builder->scan = &scanned;
    struct fragment *block = builder->block;
    block->vector = scanned.vector;
    block->step_count = (uint8_t)scanned.count;
    block->is_stable = scanned.kind == CODE_STABLE;
    for (size_t i = 0; i < scanned.count; i++) {
        block->size += scanned.steps[i].length;
        block->flow = scanned.steps[i].flow;
        block->target = scanned.instructions[i].target;
    }
    emit_guards(builder);
    if (block->flow == FLOW_SYSCALL)
        emit_syscall(builder);
    else
        emit_body(builder);
    *result = builder_finish(builder);
    if (cache->has_replayers)
        replayer_emit(cache, block);
    return SOFT_OK;
}

uint32_t translate_landing(struct cache *cache, uint64_t pc)
{
    struct builder *builder = &shared_builder;
    struct code *code = &builder->code;
    uint32_t *first = &cache->lookup[pc % LOOKUP_ENTRIES];
    builder_begin(builder, cache, pc, VARIANT_LANDING);
    builder->state = (struct mark){ .spilled = (uint16_t)lookup_registers, .flags = MARK_PC_SAVED };
    builder_mark(builder);
    emit_thread_op(code, OP_LOAD, RCX, AT_PC);
    emit_constant(code, RAX, -pc);
    EMIT(code, 0x48, 0x8d, 0x0c, 0x08, 0xe3, 5); /* lea rcx, [rax + rcx]; jrcxz over the jump */
    emit_branch(code, ALWAYS, cache->code + *first);
    builder_restore(builder, lookup_registers);
    builder_exit(builder, ALWAYS, EXIT_LINKABLE, pc, false);
    uint32_t start = builder_finish(builder)->start;
    /* The code is written before other threads can find it. */
    atomic_thread_fence(memory_order_release);
    *(volatile uint32_t *)first = start;
    return cache->exit_count - 1;
}
