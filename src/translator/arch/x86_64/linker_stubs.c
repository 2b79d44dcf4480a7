#include "translator/arch/x86_64/linker_stubs.h"

#include "translator/cache/codegen.h"

enum {
    STUB_SIZE_IN_TABLE = 16
};

void arch_recognize_stub(struct instruction *jump, size_t available)
{
    static const uint8_t end_branch[] = { 0xf3, 0x0f, 0x1e, 0xfa };
    const uint8_t *code = (const uint8_t *)jump->pc;
    size_t place = jump->pc % STUB_SIZE_IN_TABLE;
    if (!jump->is_relative || jump->gs_use || jump->operands->kind != ACCESS_LOAD ||
        available < STUB_SIZE_IN_TABLE - place)
        return;
    /* With a push and a jump for lazy binding; with a no-op; or after a mark for indirect calls. */
    jump->is_linker_stub =
        (!place && jump->length == 6 && code[6] == 0x68 && code[11] == 0xe9) ||
        (place % 8 == 0 && jump->length == 6 && code[6] == 0x66 && code[7] == 0x90) ||
        (place == sizeof end_branch && !memcmp(code - place, end_branch, place));
    jump->kills_flags |= jump->is_linker_stub;
}

void emit_stub_shortcut(struct builder *builder, const struct instruction *jump)
{
    struct code *code = &builder->code;
    guest_address slot = (guest_address)jump->operands->displacement;
    int64_t distance = (int64_t)(slot - (uint64_t)code->at);
    bool is_near = fits_32_bits(distance - PAGE) && fits_32_bits(distance + PAGE);
    if (!jump->is_linker_stub || !builder->path->is_hot || builder->cache->config.has_call_graph ||
        !(is_near || fits_32_bits((int64_t)slot + PAGE)) || !sys_readable(slot, sizeof slot))
        return;
    guest_address target = *(const guest_address *)slot;
    builder_restore(builder, builder->state.spilled);
    builder_set_flags(builder, 0, MARK_RUN);
    const struct mark state = builder->state;
    uint8_t *others[2];
    for (size_t half = 0; half < 2; half++) {
        struct memory word = at_address((const uint32_t *)slot + half);
        word.base = is_near ? word.base : NO_REGISTER;
        emit_compare_bytes(code, word, (const uint32_t *)&target + half, sizeof(uint32_t));
        if (is_near)
            builder_relocate(builder, RELOCATION_DISTANCE, code->at - 2 * sizeof(uint32_t));
        others[half] = emit_branch(code, CONDITION_NOT_EQUAL, code->at);
    }
    builder_exit(builder, ALWAYS, (struct exit){ .pc = target, .done = 1, .is_absolute = true });
    aim_branch(others[0], code->at);
    aim_branch(others[1], code->at);
    builder->state = state;
    builder_mark(builder);
}
