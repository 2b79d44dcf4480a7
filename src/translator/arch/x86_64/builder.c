#include "translator/arch/x86_64/builder.h"

void builder_begin(struct builder *builder, struct cache *cache, uint64_t pc, uint8_t variant)
{
    builder->cache = cache;
    builder->block = &cache->blocks[cache->block_count];
    builder->code.at = cache->code + cache->code_used;
    builder->state = (struct mark){ 0 };
    *builder->block = (struct fragment){
        .pc = pc, .start = cache->code_used, .details = cache->details_used, .variant = variant
    };
    builder_mark(builder);
}

struct fragment *builder_finish(struct builder *builder)
{
    struct cache *cache = builder->cache;
    struct fragment *block = builder->block;
    memcpy(fragment_accesses(cache, block), builder->accesses,
           block->access_count * sizeof(struct access));
    memcpy(fragment_marks(cache, block), builder->marks, block->mark_count * sizeof(struct mark));
    uint8_t *source = fragment_source(cache, block);
    for (size_t i = 0; i < block->step_count; i++) {
        const struct instruction *instruction = &builder->scan->instructions[i];
        fragment_steps(cache, block)[i] = builder->scan->steps[i];
        __builtin_memcpy(source, instruction->bytes, sizeof instruction->bytes);
        source += instruction->length;
    }
    cache->details_used = (uint32_t)(source - cache->details + 7) & ~7U;
    cache->code_used = (uint32_t)(builder->code.at - cache->code);
    return cache_commit(cache);
}

void builder_mark(struct builder *builder)
{
    struct fragment *block = builder->block;
    builder->state.offset = (uint16_t)(builder->code.at - builder->cache->code - block->start);
    if (block->mark_count && builder->marks[block->mark_count - 1].offset == builder->state.offset)
        block->mark_count--;
    builder->marks[block->mark_count++] = builder->state;
}

void builder_set_flags(struct builder *builder, unsigned set, unsigned clear)
{
    uint8_t flags = (uint8_t)((builder->state.flags | set) & ~clear);
    if (flags != builder->state.flags) {
        builder->state.flags = flags;
        builder_mark(builder);
    }
}

static void move_registers(struct builder *builder, uint8_t opcode, unsigned registers)
{
    if (!registers)
        return;
    builder_set_flags(builder, 0, MARK_RUN);
    builder->state.spilled ^= (uint16_t)registers;
    for (; registers; registers &= registers - 1) {
        unsigned number = (unsigned)__builtin_ctz(registers);
        emit_thread_op(&builder->code, opcode, number, AT_REGISTER(number));
    }
    builder_mark(builder);
}

void builder_spill(struct builder *builder, unsigned registers)
{
    move_registers(builder, OP_STORE, registers & ~(unsigned)builder->state.spilled);
}

void builder_restore(struct builder *builder, unsigned registers)
{
    move_registers(builder, OP_LOAD, registers & builder->state.spilled);
}

void builder_exit(struct builder *builder, unsigned condition, enum exit_kind kind, uint64_t pc,
                  bool fell)
{
    if (kind == EXIT_LINKABLE && builder->block->variant & VARIANT_STEP)
        kind = EXIT_PAUSE;
    builder_set_flags(builder, 0, MARK_RUN);
    emit_branch_padding(&builder->code, condition);
    uint8_t *site = emit_branch(&builder->code, condition, builder->code.at);
    cache_add_exit(builder->cache, (struct exit){ .pc = pc,
                                                  .site = (uint32_t)(site - builder->cache->code),
                                                  .kind = (uint8_t)kind,
                                                  .fell = fell,
                                                  .is_jump = condition == ALWAYS });
}
