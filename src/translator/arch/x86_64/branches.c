#include "translator/arch/x86_64/branches.h"

#include "translator/arch/x86_64/call_tracking.h"
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/linker_stubs.h"
#include "translator/arch/x86_64/logging.h"
#include "translator/arch/x86_64/segment.h"
#include "translator/arch/x86_64/transfer_log.h"
#include "translator/cache/codegen.h"

enum {
    JUMP_SIZE = 5,
    SHORT_JUMP = 0xeb,
    /* Where in a cache's code a target that has no translation leads. */
    MISS_OFFSET = 32,
};

/* RCX has lookup_index. The table is aligned to its size, so the target's low 15 bits pick an
 * entry. With more, filling the table would slow every start; with fewer, a compiler's targets
 * collide. */
static void emit_lookup(struct code *code)
{
    emit_lea_word(code, RCX, at_index(RAX, RAX, 0, 0));
    emit_jump_through(code, at_index(NO_REGISTER, RCX, 2, 0));
}

/* The code begins with where a return goes that no call expects. */
void arch_begin_cache(struct cache *cache)
{
    struct code code = { cache->code };
    emit_store(&code, at_register(RSP, -8), RAX);
    emit_constant(&code, RCX, lookup_index(cache));
    emit_lookup(&code);
    const uint8_t *miss = code.at = cache->code + MISS_OFFSET;
    emit_jump_through(&code, thread_field(AT_MISS));
    cache->main.used = SHARED_CODE_SIZE;
    void *at = cache->lookup;
    size_t count = LOOKUP_ENTRIES;
    __asm__ volatile("rep stosq" : "+D"(at), "+c"(count) : "a"(miss) : "memory");
}

void arch_enter_cache(struct guest_thread *thread)
{
    const uint8_t **returns = (const uint8_t **)((uint64_t)thread + AT_RETURN_CACHE);
    for (size_t i = 0; i < RETURN_CACHE_ENTRIES; i++)
        returns[i] = thread->cache->code;
}

void arch_emit_stub(struct cache *cache, uint32_t exit)
{
    /* They differ only in the number, and there are thousands to write before a program starts. */
    static const uint32_t entries[] = { AT_ENTER, offsetof(struct guest_thread, expire) };
    static uint8_t patterns[COUNT_OF(entries)][STUB_SIZE];
    static atomic_bool are_whole[COUNT_OF(entries)]; /* also in the child of an untimely fork */
    static size_t number_at;
    size_t kind = cache->exits[exit].kind == EXIT_EXPIRED;
    uint8_t *pattern = patterns[kind];
    if (!are_whole[kind]) {
        struct code code = { pattern };
        emit_store_u32(&code, thread_field(AT_EXIT), 0);
        number_at = (size_t)(code.at - pattern) - sizeof exit;
        emit_jump_through(&code, thread_field(entries[kind]));
        are_whole[kind] = true;
    }
    uint8_t *stub = __builtin_memcpy(cache->stubs + (size_t)exit * STUB_SIZE, pattern, STUB_SIZE);
    emit_u32(&(struct code){ stub + number_at }, exit);
}

void arch_aim_exit(const struct cache *cache, const struct exit *exit, const uint8_t *target)
{
    patch_branch(cache->code + exit->site, exit->is_jump, target);
}

/* Goes on if RAX is `pc`, and otherwise to `other`. */
static void emit_target_check(struct builder *builder, guest_address pc, const uint8_t *other)
{
    struct code *code = &builder->code;
    bool hides_jump = cpu_has_fast_loop();
    uint64_t addend = hides_jump - pc;
    if (fits_32_bits((int64_t)addend)) {
        emit_lea(code, RCX, at_register(RAX, (int64_t)addend));
    } else {
        builder_load_constant(builder, RELOCATION_NEGATED_ADDRESS, RCX, addend);
        emit_lea(code, RCX, at_index(RCX, RAX, 0, 0));
    }
    uint8_t *found = hides_jump ? NULL : emit_skip_if_rcx_is_zero(code);
    if (hides_jump)
        emit_hide_jump_if_rcx_is_one(code);
    emit_branch(code, ALWAYS, other);
    if (found)
        end_skip(code, found);
    builder_set_flags(builder, 0, MARK_PC_IN_RAX | MARK_RETURNING);
}

void arch_forbid_returns(const struct cache *cache, const struct fragment *fragment)
{
    const struct mark *marks = fragment_marks(cache, fragment);
    volatile uint8_t *code = fragment_entry(cache, fragment);
    for (size_t i = 0; i < fragment->mark_count; i++) {
        if ((marks[i].flags & (MARK_RETURNING | MARK_PC_IN_RAX | MARK_EXTRA_WORD)) !=
            (MARK_RETURNING | MARK_PC_IN_RAX))
            continue;
        /* The check's `loop` becomes a jump, or its skip leads to the jump that it was to skip. */
        volatile uint8_t *jump = code + marks[i + 1].offset - JUMP_SIZE;
        if (jump[-1] == HIDDEN_JUMP_PREFIX)
            jump[-HIDDEN_JUMP_OFFSET] = SHORT_JUMP;
        else
            jump[-1] = 0;
    }
}

void arch_publish_lookup(struct cache *cache, const struct fragment *lookup)
{
    const uint8_t **first = &cache->lookup[lookup->pc % LOOKUP_ENTRIES];
    uint8_t *check_end = fragment_entry(cache, lookup) + fragment_marks(cache, lookup)[1].offset;
    aim_branch(check_end - sizeof(uint32_t), *first);
    /* The code is written before other threads can find it. */
    atomic_thread_fence(memory_order_release);
    *(const uint8_t *volatile *)first = fragment_entry(cache, lookup);
}

struct fragment *arch_emit_lookup(struct cache *cache, guest_address pc)
{
    static struct path path = { .variant = VARIANT_LOOKUP, .kind = CODE_UNKNOWN };
    path.pc = pc;
    struct builder *builder = builder_begin(cache, &cache->main, &path);
    builder->state = (struct mark){ .spilled = LOOKUP_REGISTERS, .flags = MARK_PC_IN_RAX };
    builder_mark(builder);
    emit_target_check(builder, pc, cache->code);
    builder_exit(builder, ALWAYS, (struct exit){ .pc = pc });
    struct fragment *fragment = builder_finish(builder);
    arch_publish_lookup(cache, fragment);
    return fragment;
}

/* A signal that comes while the transfer is logged finds the branch yet to be taken. */
static void emit_conditional_transfer(struct builder *builder, const struct instruction *branch,
                                      struct exit exit)
{
    struct code *code = &builder->code;
    builder_restore(builder, builder->state.spilled);
    builder_set_flags(builder, 0, MARK_RUN);
    const struct mark state = builder->state;
    uint8_t *not_taken = emit_branch(code, opposite_condition(branch->condition), code->at);
    emit_direct_transfer(builder, TRANSFER_JUMP, branch->pc + branch->length, branch->target);
    builder_exit(builder, ALWAYS, exit);
    aim_branch(not_taken, code->at);
    builder->state = state;
}

static void emit_conditional(struct builder *builder, size_t index)
{
    const struct path *path = builder->path;
    const struct instruction *branch = &path->instructions[index];
    const struct path_point *point = &path->points[index];
    struct exit exit = { .pc = point->is_followed ? branch->pc + branch->length : branch->target,
                         .done = 1,
                         .adds_not_taken = point->adds_not_taken };
    /* A branch that a filter leaves out must not be counted as not taken either. */
    unsigned fell =
        builder->cache->is_logged && branch->classes.of[CLASS_CONDITIONAL] ? MARK_FELL : 0;
    uint8_t *not_taken = NULL;
    if (point->leaves_function) {
        emit_conditional_transfer(builder, branch, exit);
    } else if (branch->flow == FLOW_CONDITIONAL) {
        unsigned condition = branch->condition;
        builder_exit(builder, point->is_followed ? opposite_condition(condition) : condition, exit);
    } else {
        builder_restore(builder, builder->state.spilled);
        builder_set_flags(builder, 0, MARK_RUN);
        emit_bytes(&builder->code, branch->bytes, branch->length);
        not_taken = builder->code.at;
    }
    builder->state.done = point[1].step;
    builder->state.flags |= (uint16_t)fell;
    builder_mark(builder);
    if (!not_taken)
        return;
    uint8_t *skip = emit_skip(&builder->code, ALWAYS);
    end_skip(&builder->code, not_taken);
    builder->state.done = point->step;
    builder_set_flags(builder, MARK_AT_EXIT, fell);
    builder_exit(builder, ALWAYS, exit);
    end_skip(&builder->code, skip);
    builder->state.done = point[1].step;
    builder_set_flags(builder, fell, MARK_AT_EXIT);
}

static void read_target(struct builder *builder, const struct instruction *branch)
{
    struct code *code = &builder->code;
    builder_restore(builder, branch->registers | ~(unsigned)LOOKUP_REGISTERS);
    builder_spill(builder, LOOKUP_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    if (branch->source != NO_REGISTER) {
        if (branch->source != RAX)
            emit_move(code, RAX, branch->source);
        return;
    }
    struct memory pointer = memory_of(branch->operands);
    int64_t distance = pointer.displacement - (int64_t)code->at;
    if (branch->gs_use) {
        emit_gs_address(code, RAX, RCX, branch->operands);
        pointer = at_register(RAX, 0);
    } else if (branch->is_relative && fits_32_bits(distance - LONGEST_INSTRUCTION) &&
               fits_32_bits(distance)) {
        pointer.base = RIP;
    } else if (!fits_32_bits(pointer.displacement)) {
        builder_load_constant(builder, RELOCATION_ADDRESS, RAX, (uint64_t)pointer.displacement);
        pointer.base = RAX;
        pointer.displacement = 0;
    }
    emit_load(code, RAX, pointer);
    if (pointer.base == RIP)
        builder_relocate_last(builder, RELOCATION_DISTANCE);
}

static void load_target(struct builder *builder, const struct instruction *branch)
{
    bool needs_displaced = builder->cache->is_logged && branch->registers & REGISTER_BIT(R11);
    if (needs_displaced)
        emit_load_displaced(builder);
    emit_transfer_room_check(builder);
    read_target(builder, branch);
    if (needs_displaced)
        emit_load_cursor(builder);
    emit_indirect_transfer(builder, is_call(branch->flow) ? TRANSFER_CALL : TRANSFER_JUMP,
                           branch->pc + branch->length);
}

static void emit_dispatch(struct builder *builder)
{
    if (builder->fragment->variant & VARIANT_STEP) {
        emit_jump_through(&builder->code, thread_field(AT_MISS));
        return;
    }
    builder_load_constant(builder, RELOCATION_LOOKUP_TABLE, RCX, lookup_index(builder->cache));
    emit_lookup(&builder->code);
}

/* In one instruction, so that a load of it has one store to wait for. */
static void push_return_address(struct builder *builder, const struct instruction *call)
{
    guest_address address = call->pc + call->length;
    if (fits_32_bits((int64_t)address)) {
        emit_push_constant(&builder->code, (int32_t)address);
        return;
    }
    uint64_t *literal = &builder->cache->literals[builder->cache->literal_count++];
    *literal = address;
    emit_push_memory(&builder->code, at_address(literal));
    builder_relocate_last(builder, RELOCATION_LITERAL);
}

static unsigned callee_flag(const struct instruction *call)
{
    return call->flow == FLOW_INDIRECT_CALL ? MARK_PC_IN_RAX : MARK_AT_EXIT;
}

static void enter_callee(struct builder *builder, const struct instruction *call)
{
    if (call->flow == FLOW_INDIRECT_CALL)
        emit_dispatch(builder);
    else
        builder_exit(builder, ALWAYS, (struct exit){ .pc = call->target });
}

static bool emit_call(struct builder *builder, const struct instruction *call)
{
    guest_address next = call->pc + call->length;
    if (call->flow == FLOW_CALL && call->target != next)
        emit_direct_transfer(builder, TRANSFER_CALL, next, call->target);
    if (call->flow == FLOW_INDIRECT_CALL)
        load_target(builder, call);
    else
        builder_restore(builder, builder->state.spilled);
    builder_set_flags(builder, 0, MARK_RUN);
    if (builder->fragment->variant & VARIANT_STEP) {
        push_return_address(builder, call);
        builder_complete_step(builder, callee_flag(call));
        enter_callee(builder, call);
        return false;
    }
    /* That is a way to learn an address, and no return follows. */
    if (call->flow == FLOW_CALL && call->target == next) {
        push_return_address(builder, call);
        builder_complete_step(builder, 0);
        return true;
    }
    builder->tails[builder->tail_count++] =
        (struct call_tail){ emit_branch(&builder->code, CALL, builder->code.at), call,
                            builder->state };
    builder->state.spilled = LOOKUP_REGISTERS;
    builder_complete_step(builder, MARK_PC_IN_RAX | MARK_RETURNING);
    emit_store(&builder->code, at_register(RSP, -8), RAX);
    emit_target_check(builder, next, builder->cache->code);
    return true;
}

void emit_call_tails(struct builder *builder)
{
    for (size_t i = 0; i < builder->tail_count; i++) {
        const struct call_tail *tail = &builder->tails[i];
        uint8_t entry = (uint8_t)(tail->call->pc + tail->call->length);
        aim_branch(tail->site, builder->code.at);
        builder->state = tail->state;
        /* The call cannot be undone, for its operand may be the word that it has overwritten. */
        builder_complete_step(builder, callee_flag(tail->call) | MARK_CALLING | MARK_EXTRA_WORD);
        emit_pop_memory(&builder->code, thread_field(AT_RETURN_CACHE + 8U * entry));
        builder_set_flags(builder, 0, MARK_EXTRA_WORD);
        push_return_address(builder, tail->call);
        builder_set_flags(builder, 0, MARK_CALLING);
        enter_callee(builder, tail->call);
    }
}

static void emit_program_return(struct builder *builder, const struct instruction *branch)
{
    struct code *code = &builder->code;
    emit_return_transfer(builder, branch->pc + branch->length);
    builder_restore(builder, ~(unsigned)LOOKUP_REGISTERS);
    builder_spill(builder, LOOKUP_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    if (branch->target) {
        emit_load(code, RAX, at_register(RSP, 0));
        emit_lea(code, RSP, at_register(RSP, (int64_t)(sizeof(guest_address) + branch->target)));
    } else {
        emit_pop_rax(code);
    }
    builder_complete_step(builder, MARK_PC_IN_RAX);
    if (builder->fragment->variant & VARIANT_STEP) {
        emit_dispatch(builder);
        return;
    }
    emit_zero_extend_byte(code, RCX, RAX);
    emit_push_memory(code, in_thread(at_index(NO_REGISTER, RCX, 3, AT_RETURN_CACHE)));
    builder_set_flags(builder, MARK_EXTRA_WORD | MARK_RETURNING, 0);
    emit_return(code);
}

bool emit_program_branch(struct builder *builder, size_t index)
{
    const struct instruction *branch = &builder->path->instructions[index];
    const struct path_point *point = &builder->path->points[index];
    if (builder->cache->config.countdowns.follows_calls)
        emit_call_tracking(builder, branch);
    switch (branch->flow) {
    case FLOW_CONDITIONAL:
    case FLOW_SHORT_CONDITIONAL:
        emit_conditional(builder, index);
        return true;
    case FLOW_JUMP:
        if (point->leaves_function)
            emit_direct_transfer(builder, TRANSFER_JUMP, branch->pc + branch->length,
                                 branch->target);
        if (point->is_followed)
            builder_complete_step(builder, 0);
        else
            builder_exit(builder, ALWAYS, (struct exit){ .pc = branch->target, .done = 1 });
        return point->is_followed;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        return emit_call(builder, branch);
    case FLOW_INDIRECT_JUMP:
        emit_stub_shortcut(builder, branch);
        load_target(builder, branch);
        builder_complete_step(builder, MARK_PC_IN_RAX);
        emit_dispatch(builder);
        return false;
    default:
        emit_program_return(builder, branch);
        return false;
    }
}
