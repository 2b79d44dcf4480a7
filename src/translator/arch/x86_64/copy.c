#include "translator/arch/x86_64/copy.h"

#include "translator/arch/x86_64/segment.h"

enum {
    MODRM_REG = 0x38,
    MODRM_DISPLACEMENT_32 = 0x80,
    MODRM_SIB = 0x04,
    SIB_ABSOLUTE = 0x25,
};

/* The same instruction on an address in the lowest 2 GB, as a program at a fixed place has. */
static void copy_absolute(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    uint8_t *copy = code->at;
    size_t rest = instruction->modrm_at + 1U + sizeof(uint32_t);
    __builtin_memcpy(copy, instruction->bytes, sizeof instruction->bytes);
    copy[instruction->modrm_at] = (copy[instruction->modrm_at] & MODRM_REG) | MODRM_SIB;
    copy[instruction->modrm_at + 1] = SIB_ABSOLUTE;
    /* The index's high bit lies next to the base's. */
    copy[instruction->base_bit_at] &= (uint8_t) ~(instruction->base_bit_clear << 1);
    copy[instruction->base_bit_at] |= (uint8_t)(instruction->base_bit_set << 1);
    code->at += instruction->modrm_at + 2;
    emit_u32(code, (uint32_t)instruction->target);
    emit_bytes(code, instruction->bytes + rest, instruction->length - rest);
}

/*
 * The same instruction, on a register that holds the address. One that the path has no use for is
 * best, since it can stay spilled, and a spill has to wait for the restore before it.
 */
static void copy_on_register(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    unsigned idle = spare_registers(builder->path->registers) & (REGISTER_BIT(R8) - 1);
    if (builder->cache->is_logged)
        idle &= ~REGISTER_BIT(builder->cursor);
    unsigned base = idle ? (unsigned)__builtin_ctz(idle) : instruction->scratch;
    builder_spill(builder, REGISTER_BIT(base));
    builder_set_flags(builder, 0, MARK_RUN);
    builder_load_constant(builder, RELOCATION_ADDRESS, base, instruction->target);
    uint8_t *copy = code->at;
    emit_bytes(code, instruction->bytes, instruction->length);
    uint8_t *modrm = copy + instruction->modrm_at;
    *modrm = (uint8_t)((*modrm & MODRM_REG) | MODRM_DISPLACEMENT_32 | base);
    memset(modrm + 1, 0, sizeof(uint32_t));
    copy[instruction->base_bit_at] &= (uint8_t)~instruction->base_bit_clear;
    copy[instruction->base_bit_at] |= instruction->base_bit_set;
}

/* The virtual processor's save area has room for the first eight components, and no more. */
static void narrow_state_mask(struct builder *builder)
{
    builder_spill(builder, REGISTER_BIT(RAX) | REGISTER_BIT(RDX));
    emit_zero_extend_byte(&builder->code, RAX, RAX);
    emit_constant(&builder->code, RDX, 0);
}

void emit_copy(struct builder *builder, const struct instruction *instruction)
{
    struct code *code = &builder->code;
    builder_restore(builder, instruction->registers);
    if (instruction->has_state_mask)
        narrow_state_mask(builder);
    if (instruction->gs_use) {
        emit_with_program_gs(builder, instruction);
        return;
    }
    int64_t distance = (int64_t)(instruction->target - (uint64_t)(code->at + instruction->length));
    if (!instruction->is_relative || fits_32_bits(distance)) {
        builder_set_flags(builder, MARK_RUN, 0);
        uint8_t *copy = __builtin_memcpy(code->at, instruction->bytes, sizeof instruction->bytes);
        code->at += instruction->length;
        if (instruction->is_relative) {
            uint8_t *site = copy + instruction->modrm_at + 1;
            emit_u32(&(struct code){ site }, (uint32_t)distance);
            builder_relocate(builder, RELOCATION_DISTANCE, site);
        }
        builder->state.done++;
        return;
    }
    if (instruction->lea_result != NO_REGISTER)
        builder_load_constant(builder, RELOCATION_ADDRESS, instruction->lea_result,
                              instruction->target);
    else if (fits_32_bits((int64_t)instruction->target) &&
             instruction->length < LONGEST_INSTRUCTION)
        copy_absolute(builder, instruction);
    else
        copy_on_register(builder, instruction);
    builder->state.flags &= (uint16_t)~MARK_RUN;
    builder_complete_step(builder, 0);
}
