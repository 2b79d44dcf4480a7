#include "translator/arch/x86_64/segment.h"

enum {
    MODRM_REG = 0x38,
    ADDRESS_SIZE = 0x67,
    SEGMENT_DS = 0x3e, /* which has no effect */
};

void emit_gs_address(struct code *code, unsigned reg, unsigned other, const struct operand *operand)
{
    emit_address(code, reg, operand);
    emit_load(code, other, thread_field(AT_PROGRAM_GS));
    emit_lea(code, reg, at_index(reg, other, 0, 0));
}

/* Of a ModRM byte, with the SIB byte and the displacement that follow it. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6;
    bool has_sib = (*modrm & 7) == RSP;
    bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == RBP;
    return 1U + has_sib + (mode == 1 ? 1U : mode == 2 || has_no_base ? 4U : 0U);
}

static bool is_legacy_prefix(uint8_t byte)
{
    return (byte & 0xfc) == SEGMENT_FS || (byte & 0xe7) == 0x26 || byte == 0xf0 ||
           (byte & 0xfe) == 0xf2;
}

/* The same instruction, with a register that holds the whole address as its operand. */
static void emit_on_register(struct code *code, const struct instruction *instruction)
{
    uint8_t *copy = code->at;
    const uint8_t *modrm = instruction->bytes + instruction->modrm_at;
    const uint8_t *rest = modrm + operand_length(modrm);
    emit_bytes(code, instruction->bytes, instruction->modrm_at + 1U);
    emit_bytes(code, rest, (size_t)(instruction->bytes + instruction->length - rest));
    copy[instruction->modrm_at] = (*modrm & MODRM_REG) | instruction->scratch;
    copy[instruction->base_bit_at] &= (uint8_t)~instruction->base_bit_clear;
    copy[instruction->base_bit_at] |= instruction->base_bit_set;
    for (; is_legacy_prefix(*copy); copy++)
        if (*copy == SEGMENT_GS || *copy == SEGMENT_FS || *copy == ADDRESS_SIZE)
            *copy = SEGMENT_DS;
}

void emit_with_program_gs(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    const struct memory base = thread_field(AT_PROGRAM_GS);
    const unsigned scratch = instruction->scratch;
    builder_spill(builder, REGISTER_BIT(scratch));
    builder_set_flags(builder, 0, MARK_RUN);
    if (instruction->gs_use == GS_OPERAND) {
        const struct operand *operand = instruction->operands;
        while (!(operand->kind & ACCESS_GS))
            operand++;
        unsigned other = scratch == RAX ? RCX : RAX;
        builder_spill(builder, REGISTER_BIT(other));
        emit_gs_address(code, scratch, other, operand);
        builder_restore(builder, REGISTER_BIT(other));
        emit_on_register(code, instruction);
    } else if (instruction->gs_use == GS_READ_BASE) {
        emit_load(code, instruction->source, base);
    } else if (instruction->gs_use == GS_READ_BASE_32) {
        emit_load(code, scratch, base);
        emit_lea_32(code, instruction->source, at_register(scratch, 0));
    } else if (instruction->gs_use == GS_WRITE_BASE) {
        emit_store(code, base, instruction->source);
    } else {
        emit_lea_32(code, scratch, at_register(instruction->source, 0));
        emit_store(code, base, scratch);
    }
    builder_complete_step(builder, 0);
    builder_restore(builder, REGISTER_BIT(scratch));
}
