#include "replayer.h"

#include "emit.h"
#include "replay.h"

_Static_assert(offsetof(struct block, replayer) == AT_REPLAYER, "glue_replay jumps through it");
_Static_assert(offsetof(struct model, history) == AT_HISTORY, "glue_replay keeps it in R13");

/* As glue_replay sets them; R13 has the history, and R14 where to stop. */
enum {
    RECORD = RBX,
    MODEL = RBP,
    COUNTERS = 12,
    TRACER = 15,
};

enum {
    OP_ADD_TO_MEMORY = 0x01,
    OP_ADD = 0x03,
    OP_COMPARE = 0x39,
    CONDITION_NOT_BELOW = 0x3,
    /* An access that is dropped does not refresh its page, which only a small TLB would notice. */
    LEAST_TLB_ENTRIES = 512,
};

static bool is_usual(struct soft_geometry cache, struct soft_geometry tlb)
{
    return cache.line_bits == LINE_BITS && cache.sets % LATEST_LINES == 0 &&
           1 << tlb.line_bits == PAGE && tlb.sets * tlb.ways >= LEAST_TLB_ENTRIES;
}

bool replayers_can_serve(const struct soft_recipe *recipe)
{
    const struct soft_filter *filter = &recipe->filter;
    return recipe->classes & MODELLED_CLASSES && !recipe->sampled && !filter->data.given &&
           !filter->code.given && !filter->has_opcodes &&
           is_usual(recipe->geometry[STORE_L1I], recipe->geometry[STORE_ITLB]) &&
           is_usual(recipe->geometry[STORE_L1D], recipe->geometry[STORE_DTLB]);
}

static void field_op(struct code *code, uint8_t opcode, unsigned reg, uint8_t base, uint8_t index,
                     size_t offset)
{
    struct operand field = { .displacement = (int64_t)offset, .base = base, .index = index };
    emit_memory_op(code, 0, opcode, reg, &field);
}

/* A call to C, with the tracer, the record and one number, behind the block's straight path. */
struct detour {
    uint8_t *branch;
    replay_helper *helper;
    uint64_t argument;
};

struct replayer {
    struct code code;
    size_t detour_count;
    struct detour detours[MOST_ACCESSES + MOST_STEPS];
};

static void call_helper(struct code *code, replay_helper *helper, uint64_t argument)
{
    EMIT(code, 0x4c, 0x89, 0xff, 0x48, 0x89, 0xde); /* mov rdi, r15; mov rsi, rbx */
    emit_constant(code, RDX, argument);
    emit_constant(code, RAX, (uint64_t)helper);
    EMIT(code, 0xff, 0xd0); /* call rax */
}

static void detour_if_unequal(struct replayer *replayer, replay_helper *helper, uint64_t argument)
{
    uint8_t *branch = emit_branch(&replayer->code, CONDITION_NOT_EQUAL, replayer->code.at);
    replayer->detours[replayer->detour_count++] = (struct detour){ branch, helper, argument };
}

static void emit_fetches(struct replayer *replayer, const struct block *block)
{
    for (uint64_t line = block->pc >> LINE_BITS;
         block->size && line << LINE_BITS < block->pc + block->size; line++) {
        emit_constant(&replayer->code, RAX, line);
        field_op(&replayer->code, OP_COMPARE, RAX, MODEL, NO_REGISTER,
                 offsetof(struct model, code.latest) + line % LATEST_LINES * sizeof line);
        detour_if_unequal(replayer, replay_line_of_code, line << LINE_BITS);
    }
}

/* The last byte's line is looked for in the first byte's place, so one across lines is not found.
 */
static void emit_access(struct replayer *replayer, struct access access, size_t word)
{
    struct code *code = &replayer->code;
    uint64_t argument = word << 24 | (uint64_t)access.kind << 16 | access.size;
    if (access.kind & ACCESS_REPEATED || access.size > 1 << LINE_BITS) {
        call_helper(code, replay_operand, argument);
        return;
    }
    field_op(code, OP_LOAD, RAX, RECORD, NO_REGISTER, word * sizeof(uint64_t));
    if (access.kind & ACCESS_FS)
        field_op(code, OP_ADD, RAX, TRACER, NO_REGISTER, offsetof(struct tracer, fs));
    EMIT(code, 0x48, 0x8d, 0x48, (uint8_t)(access.size - 1)); /* lea rcx, [rax + size - 1] */
    EMIT(code, 0x48, 0xc1, 0xe9, LINE_BITS);                  /* shr rcx */
    EMIT(code, 0xc1, 0xe8, LINE_BITS - 3, 0x25);              /* shr eax; and eax */
    emit_u32(code, (LATEST_LINES - 1) * sizeof(uint64_t));
    field_op(code, OP_COMPARE, RCX, MODEL, RAX, offsetof(struct model, data.latest));
    detour_if_unequal(replayer, replay_operand, argument);
}

/* model_direction, with the next block in RAX. */
static void emit_prediction(struct code *code, uint64_t pc)
{
    EMIT(code, 0x0f, 0xb6, 0x48, offsetof(struct block, variant)); /* movzx ecx, [rax + ...] */
    EMIT(code, 0x83, 0xe1, VARIANT_FELL, 0x44, 0x89, 0xea);        /* and ecx; mov edx, r13d */
    EMIT(code, 0x81, 0xf2);                                        /* xor edx */
    emit_u32(code, (uint32_t)pc);
    EMIT(code, 0x81, 0xe2); /* and edx */
    emit_u32(code, (1 << HISTORY_BITS) - 1);
    EMIT(code, 0x0f, 0xb6, 0xb4, 0x15); /* movzx esi, [rbp + rdx + leanings] */
    emit_u32(code, offsetof(struct model, leanings));
    EMIT(code, 0x46, 0x8d, 0x2c, 0x69); /* lea r13d, [rcx + r13 * 2] */
    EMIT(code, 0x8d, 0x34, 0x71);       /* lea esi, [rcx + rsi * 2] */
    EMIT(code, 0x0f, 0xb6, 0x4c, 0x35, offsetof(struct model, next_leaning)); /* movzx ecx */
    EMIT(code, 0x88, 0x8c, 0x15); /* mov [rbp + rdx + leanings], cl */
    emit_u32(code, offsetof(struct model, leanings));
    EMIT(code, 0x0f, 0xb6, 0x4c, 0x35, offsetof(struct model, is_wrong)); /* movzx ecx */
    field_op(code, OP_ADD_TO_MEMORY, RCX, COUNTERS, NO_REGISTER,
             CLASS_CONDITIONAL_MISSES * sizeof(uint64_t));
}

void replayer_emit(struct cache *cache, struct block *block)
{
    static struct replayer replayer;
    struct code *code = &replayer.code;
    replayer.detour_count = 0;
    code->at = cache->replayers + cache->replayers_used;
    const uint8_t *way_out = code->at;
    emit_constant(code, RAX, (uint64_t)glue_replay_end);
    EMIT(code, 0xff, 0xe0); /* jmp rax */
    block->replayer = code->at;
    emit_sum(code, RAX, RECORD, NO_REGISTER, block->record_size);
    EMIT(code, 0x4c, 0x39, 0xf0); /* cmp rax, r14 */
    emit_branch(code, CONDITION_NOT_BELOW, way_out);

    field_op(code, 0xff, 0, COUNTERS, NO_REGISTER, block->vector * sizeof(uint64_t)); /* inc */
    emit_fetches(&replayer, block);
    const struct access *accesses = block_accesses(cache, block);
    for (size_t i = 0, word = 1; i < block->access_count; i++) {
        emit_access(&replayer, accesses[i], word);
        word += accesses[i].kind & ACCESS_REPEATED ? 2 : 1;
    }
    if (block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL)
        call_helper(code, replay_target, block->pc + block->size);
    emit_sum(code, RECORD, RECORD, NO_REGISTER, block->record_size);
    EMIT(code, 0x48, 0x8b, 0x03); /* mov rax, [rbx] */
    if (block->flow == FLOW_CONDITIONAL || block->flow == FLOW_SHORT_CONDITIONAL)
        emit_prediction(code, block->pc + block->size);
    EMIT(code, 0xff, 0x60, AT_REPLAYER); /* jmp [rax + ...] */

    for (size_t i = 0; i < replayer.detour_count; i++) {
        const struct detour *detour = &replayer.detours[i];
        patch_branch(detour->branch, false, code->at);
        call_helper(code, detour->helper, detour->argument);
        emit_branch(code, ALWAYS, detour->branch + sizeof(uint32_t));
    }
    cache->replayers_used = (uint32_t)(code->at - cache->replayers);
}
