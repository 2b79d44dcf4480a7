#include "translator/arch/x86_64/replayer.h"

#include "translator/arch/x86_64/emit.h"
#include "translator/cache/codegen.h"
#include "translator/tools/replay.h"

_Static_assert(offsetof(struct model, clock) == AT_CLOCK, "glue_replay keeps it in R15");
_Static_assert(offsetof(struct model, history) == AT_HISTORY, "... and this in R13");
_Static_assert(offsetof(struct model, bases) == AT_BASES, "... and these in R8 to R10");
_Static_assert(CLASS_CONDITIONAL_MISSES * sizeof(uint64_t) == AT_MISPREDICTIONS,
               "... and this in R11");
_Static_assert(HINTS == 1 << 16, "a register's low half is the index");

/*
 * In a large program the replayers' size decides their speed, so bases are kept in registers.
 * glue_replay sets these; R11 counts mispredictions, R13 has the history, R14 where to stop,
 * and the stack the reader.
 */
enum {
    RECORD = RBX,
    MODEL = RBP,
    DATA_CACHE = R8,
    DATA_HINTS = R9,
    CODE_CACHE = R10,
    COUNTERS = 12,
    CLOCK = 15,
};

enum {
    OP_STORE = 0x89,
    OP_LOAD = 0x8b,
    OP_ADD = 0x03,
    OP_COMPARE = 0x39,
    CONDITION_NOT_BELOW = 0x3,
    ENTRY_ALIGNMENT = 16,
};

/* Each hint then belongs to one set, and neighbouring lines to different ones. */
static bool is_usual(struct soft_geometry cache, struct soft_geometry tlb)
{
    return cache.line_bits == LINE_BITS && cache.sets > 1 && HINTS % cache.sets == 0 &&
           1 << tlb.line_bits == PAGE;
}

bool arch_can_generate_replayers(const struct soft_config *config)
{
    const struct soft_filter *filter = &config->filter;
    return config->classes & MODELLED_CLASSES && !config->sampled && !filter->data.given &&
           !filter->code.given && !filter->has_opcodes &&
           is_usual(config->geometry[STORE_L1I], config->geometry[STORE_ITLB]) &&
           is_usual(config->geometry[STORE_L1D], config->geometry[STORE_DTLB]);
}

uint64_t replayer_entry(const struct cache *cache, const struct fragment *block)
{
    uint64_t earliest = (uint64_t)cache->replayers + cache->replayers_used + sizeof(uint64_t);
    return ((earliest + ENTRY_ALIGNMENT - 1) & ~(uint64_t)(ENTRY_ALIGNMENT - 1)) +
           (block->variant & VARIANT_FELL);
}

static void field_op(struct code *code, uint8_t opcode, unsigned reg, uint8_t base, size_t offset)
{
    emit_with_memory(code, OPERAND_64 | opcode, reg, at_register(base, (int64_t)offset), 0);
}

/* On a field of the way that the hint in RAX names. */
static void way_op(struct code *code, uint8_t opcode, unsigned reg, uint8_t front, size_t offset)
{
    emit_with_memory(code, OPERAND_64 | opcode, reg, at_index(front, RAX, 3, (int64_t)offset), 0);
}

/* A call to C, with the reader, the record and one number, behind the block's straight path. */
struct detour {
    uint8_t *branch;
    const uint8_t *back;
    replay_helper *helper;
    uint64_t argument;
};

struct replayer {
    struct code code;
    size_t detour_count;
    struct detour detours[MOST_ACCESSES + MOST_INSTRUCTIONS];
};

static void call_helper(struct code *code, replay_helper *helper, uint64_t argument)
{
    emit_constant(code, RDX, argument);
    emit_constant(code, RAX, (uint64_t)helper);
    EMIT(code, 0xff, 0x54, 0x24, 0x08); /* call [rsp + 8], which is glue_replay_help */
}

/* side_hits, with the line in RCX and its hint in RAX; or else the helper. */
static void emit_hit(struct replayer *replayer, uint8_t front, replay_helper *helper,
                     uint64_t argument)
{
    struct code *code = &replayer->code;
    way_op(code, OP_COMPARE, RCX, front, offsetof(struct way, line));
    uint8_t *branch = emit_branch(code, CONDITION_NOT_EQUAL, code->at);
    EMIT(code, 0x49, 0xff, 0xc7); /* inc r15 */
    way_op(code, OP_STORE, CLOCK, front, offsetof(struct way, last_use));
    way_op(code, OP_LOAD, RAX, front, offsetof(struct way, page_use));
    EMIT(code, 0x4c, 0x89, 0x38); /* mov [rax], r15 */
    replayer->detours[replayer->detour_count++] =
        (struct detour){ branch, code->at, helper, argument };
}

/* After a branch not taken, the line that held its end is the most recent already. */
static void emit_fetches(struct replayer *replayer, const struct fragment *block)
{
    uint64_t first =
        block->variant & VARIANT_FELL ? ((block->pc - 1) >> LINE_BITS) + 1 : block->pc >> LINE_BITS;
    for (uint64_t line = first; block->size && line << LINE_BITS < block->pc + block->size;
         line++) {
        emit_constant(&replayer->code, RCX, line);
        EMIT(&replayer->code, 0x0f, 0xb7, 0x85); /* movzx eax, word [rbp + ...] */
        emit_u32(&replayer->code, (uint32_t)(offsetof(struct model, code.cache.hints) +
                                             line % HINTS * sizeof(uint16_t)));
        emit_hit(replayer, CODE_CACHE, replay_line_of_code, line << LINE_BITS);
    }
}

/* The first byte's hint is asked for the last byte's line, so an access across lines fails. */
static void emit_access(struct replayer *replayer, const struct access *access)
{
    struct code *code = &replayer->code;
    bool is_fixed = access->kind & ACCESS_FIXED;
    if (access->size > 1 << LINE_BITS || access->kind & ACCESS_GS) {
        call_helper(code, replay_operand, (uint64_t)access);
        return;
    }
    if (is_fixed)
        emit_constant(code, RAX, access->address);
    else
        field_op(code, OP_LOAD, RAX, RECORD, access->word * sizeof(uint64_t));
    if (access->kind & ACCESS_FS) {
        field_op(code, OP_LOAD, RCX, RSP, 0);
        field_op(code, OP_ADD, RAX, RCX, offsetof(struct log_reader, fs));
    }
    EMIT(code, 0x48, 0x8d, 0x48, (uint8_t)(access->size - 1)); /* lea rcx, [rax + size - 1] */
    EMIT(code, 0x48, 0xc1, 0xe9, LINE_BITS);                   /* shr rcx */
    EMIT(code, 0xc1, 0xe8, LINE_BITS, 0x0f, 0xb7, 0xc0);       /* shr eax; movzx eax, ax */
    EMIT(code, 0x41, 0x0f, 0xb7, 0x04, 0x41);                  /* movzx eax, word [r9 + rax * 2] */
    emit_hit(replayer, DATA_CACHE, replay_operand, (uint64_t)access);
}

static void emit_jump_to_next(struct code *code)
{
    EMIT(code, 0xff, 0x23); /* jmp [rbx] */
}

/* The rest of model_direction, with the counter's index in RDX and its value in RSI. */
static void emit_lesson(struct code *code, size_t fell)
{
    EMIT(code, 0x47, 0x8d, 0x6c, 0x2d, (uint8_t)fell); /* lea r13d, [r13 + r13 + fell] */
    EMIT(code, 0x0f, 0xb6, 0x4c, 0x35,                 /* movzx ecx, [rbp + rsi + ...] */
         (uint8_t)(offsetof(struct model, next_leaning) + 4 * fell));
    EMIT(code, 0x88, 0x4c, 0x15, offsetof(struct model, leanings)); /* mov [rbp + rdx + ...], cl */
    EMIT(code, 0x83, 0xfe, 2); /* cmp esi, 2 carries if it expected a jump */
    if (fell)
        EMIT(code, 0x49, 0x83, 0xd3, 0); /* adc r11, 0 */
    else
        EMIT(code, 0x49, 0x83, 0xdb, 0xff); /* sbb r11, -1 */
    emit_jump_to_next(code);
}

/* Each outcome has a jump of its own, with one target, which the real processor predicts best. */
static void emit_prediction(struct code *code, uint64_t pc)
{
    EMIT(code, 0x44, 0x89, 0xea, 0x81, 0xf2); /* mov edx, r13d; xor edx */
    emit_u32(code, (uint32_t)pc);
    EMIT(code, 0x81, 0xe2); /* and edx */
    emit_u32(code, (1 << HISTORY_BITS) - 1);
    EMIT(code, 0x0f, 0xb6, 0x74, 0x15, offsetof(struct model, leanings)); /* movzx esi */
    EMIT(code, 0xf6, 0x03, VARIANT_FELL, 0x75, 0);                        /* test byte [rbx]; jnz */
    uint8_t *skipped = code->at;
    emit_lesson(code, 0);
    skipped[-1] = (uint8_t)(code->at - skipped);
    emit_lesson(code, 1);
}

void replayer_emit(struct cache *cache, const struct fragment *block)
{
    static struct replayer replayer;
    struct code *code = &replayer.code;
    replayer.detour_count = 0;
    code->at = (uint8_t *)replayer_entry(cache, block);
    ((const struct fragment **)((uint64_t)code->at & ~7ULL))[-1] = block;
    emit_lea(code, RAX, at_register(RECORD, block->record_size));
    EMIT(code, 0x4c, 0x39, 0xf0); /* cmp rax, r14 */
    uint8_t *way_out = emit_branch(code, CONDITION_NOT_BELOW, code->at);

    field_op(code, 0xff, 0, COUNTERS, block->vector * sizeof(uint64_t)); /* inc */
    emit_fetches(&replayer, block);
    const struct access *accesses = fragment_accesses(cache, block);
    if (has_elements(cache, block))
        call_helper(code, replay_all_elements, (uint64_t)block);
    else
        for (size_t i = 0; i < block->access_count; i++)
            emit_access(&replayer, &accesses[i]);
    emit_lea(code, RECORD, at_register(RECORD, block->record_size));
    if (block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL)
        call_helper(code, replay_target, block->pc + block->size);
    if (block->flow == FLOW_CONDITIONAL || block->flow == FLOW_SHORT_CONDITIONAL)
        emit_prediction(code, block->pc + block->size);
    else
        emit_jump_to_next(code);

    patch_branch(way_out, false, code->at);
    emit_constant(code, RAX, (uint64_t)glue_replay_end);
    EMIT(code, 0xff, 0xe0); /* jmp rax */
    for (size_t i = 0; i < replayer.detour_count; i++) {
        const struct detour *detour = &replayer.detours[i];
        patch_branch(detour->branch, false, code->at);
        call_helper(code, detour->helper, detour->argument);
        emit_branch(code, ALWAYS, detour->back);
    }
    cache->replayers_used = (uint32_t)(code->at - cache->replayers);
}
