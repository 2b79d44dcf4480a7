/* The tests at a block's entry that may send the thread to the runtime instead. */
#include "translator/arch/x86_64/builder.h"

static const unsigned guard_registers = REGISTER_BIT(RAX) | REGISTER_BIT(RCX);

static void save_flags(struct builder *builder)
{
    builder_spill(builder, guard_registers);
    EMIT(&builder->code, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
    builder_set_flags(builder, MARK_FLAGS_IN_AX, 0);
}

static void restore_flags(struct builder *builder)
{
    EMIT(&builder->code, 0x3c, 0x81, 0x9e); /* cmp al, -127 overflows if al is 1; sahf */
    builder_set_flags(builder, 0, MARK_FLAGS_IN_AX);
    builder_restore(builder, guard_registers);
}

/* Lies before the entry, so that the block can end in a jump to what comes next. */
static const uint8_t *emit_way_out(struct builder *builder, enum exit_kind kind)
{
    const uint8_t *start = builder->code.at;
    builder->state =
        (struct mark){ .spilled = (uint16_t)guard_registers, .flags = MARK_FLAGS_IN_AX };
    builder_mark(builder);
    restore_flags(builder);
    builder_exit(builder, ALWAYS, kind, builder->block->pc, builder->block->variant & VARIANT_FELL);
    return start;
}

static void compare_source(struct builder *builder, const uint8_t *stale)
{
    uint8_t source[MOST_STEPS * LONGEST_INSTRUCTION];
    size_t size = 0;
    for (size_t i = 0; i < builder->scan->count; i++) {
        const struct instruction *instruction = &builder->scan->instructions[i];
        memcpy(source + size, instruction->bytes, instruction->length);
        size += instruction->length;
    }
    emit_constant(&builder->code, RCX, builder->block->pc);
    /* In aligned pieces, for the alignment check may be on; and none beyond, for that may be data.
     */
    for (size_t at = 0, width; at < size; at += width) {
        for (width = 4; width > size - at || (builder->block->pc + at) % width;)
            width /= 2;
        if (width == 2)
            EMIT(&builder->code, 0x66);
        EMIT(&builder->code, width == 1 ? 0x80 : 0x81, 0xb9); /* cmp [rcx + at], value */
        emit_u32(&builder->code, (uint32_t)at);
        emit_bytes(&builder->code, source + at, width);
        emit_branch(&builder->code, CONDITION_NOT_EQUAL, stale);
    }
}

void emit_guards(struct builder *builder)
{
    const struct scan *scan = builder->scan;
    bool is_checked = scan->kind != CODE_STABLE && scan->count;
    bool has_countdown = false;
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        has_countdown = has_countdown || (scan->burns[i] && !(scan->variant & VARIANT_STEP));
    if (!is_checked && !has_countdown)
        return;
    const uint8_t *stale = is_checked ? emit_way_out(builder, EXIT_STALE) : NULL;
    const uint8_t *blown = has_countdown ? emit_way_out(builder, EXIT_COUNTDOWN) : NULL;
    builder->block->entry =
        (uint16_t)(builder->code.at - builder->cache->code - builder->block->start);
    save_flags(builder);
    if (is_checked)
        compare_source(builder, stale);
    for (uint32_t i = 0; has_countdown && i < SOFT_COUNTDOWNS; i++) {
        if (!scan->burns[i])
            continue;
        emit_thread_op(&builder->code, 0x81, 5, AT_COUNTDOWNS + 8 * i); /* sub */
        emit_u32(&builder->code, scan->burns[i]);
        emit_branch(&builder->code, CONDITION_LESS_OR_EQUAL, blown);
    }
    restore_flags(builder);
}
