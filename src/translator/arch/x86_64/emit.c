#include "translator/arch/x86_64/emit.h"

#include "translator/core/thread.h"

enum {
    GS = 0x65,
    REX_W = 0x48,
    JUMP = 0xe9
};

void emit_u32(struct code *code, uint32_t value)
{
    __builtin_memcpy(code->at, &value, sizeof value);
    code->at += sizeof value;
}

static void emit_byte(struct code *code, unsigned value)
{
    *code->at++ = (uint8_t)value;
}

void emit_memory_op(struct code *code, uint8_t segment, uint8_t opcode, unsigned reg,
                    const struct operand *operand)
{
    bool has_base = operand->base != NO_REGISTER;
    unsigned base = has_base ? operand->base : RBP;
    unsigned index = operand->index != NO_REGISTER ? operand->index : RSP;
    bool is_short = has_base && operand->displacement == (int8_t)operand->displacement;
    if (segment)
        emit_byte(code, segment);
    if (operand->is_narrow)
        emit_byte(code, 0x67);
    emit_byte(code, REX_W | reg >> 3 << 2 | index >> 3 << 1 | base >> 3);
    emit_byte(code, opcode);
    bool has_sib = !has_base || operand->index != NO_REGISTER || (base & 7) == RSP;
    unsigned mode = is_short ? 0x40U : has_base ? 0x80U : 0U;
    emit_byte(code, mode | (reg & 7) << 3 | (has_sib ? RSP : base & 7));
    if (has_sib)
        emit_byte(code, (unsigned)operand->scale_bits << 6 | (index & 7) << 3 | (base & 7));
    if (is_short)
        emit_byte(code, (unsigned)operand->displacement);
    else
        emit_u32(code, (uint32_t)operand->displacement);
}

void emit_thread_op(struct code *code, uint8_t opcode, unsigned reg, uint32_t offset)
{
    struct operand field = { .displacement = offset, .base = NO_REGISTER, .index = NO_REGISTER };
    emit_memory_op(code, GS, opcode, reg, &field);
}

void emit_sum(struct code *code, unsigned to, unsigned base, unsigned index, int32_t displacement)
{
    struct operand sum = { .displacement = displacement,
                           .base = (uint8_t)base,
                           .index = (uint8_t)index };
    emit_memory_op(code, 0, OP_LEA, to, &sum);
}

void emit_constant(struct code *code, unsigned reg, uint64_t value)
{
    emit_byte(code, (value >> 32 ? REX_W : 0x40) | reg >> 3);
    emit_byte(code, 0xb8 | (reg & 7));
    emit_bytes(code, &value, value >> 32 ? 8 : 4);
}

/* vmovq reg, xmm; the upper sixteen take EVEX, which a gather that names them implies. */
static void emit_first_lane(struct code *code, unsigned reg, const struct operand *operand)
{
    unsigned vector = operand->index;
    uint8_t high_bits = (uint8_t)((vector & 8 ? 0 : 0x80) | 0x41 | (reg & 8 ? 0 : 0x20));
    if (vector < 16)
        EMIT(code, 0xc4, high_bits, 0xf9, 0x7e);
    else
        EMIT(code, 0x62, high_bits, 0xfd, 0x08, 0x7e);
    emit_byte(code, 0xc0 | (vector & 7) << 3 | (reg & 7));
    if (operand->vector_index_size == 4) /* movsxd */
        EMIT(code, reg & 8 ? 0x4d : REX_W, 0x63, (uint8_t)(0xc0 | (reg & 7) * 9));
}

void emit_address(struct code *code, unsigned reg, const struct operand *operand)
{
    struct operand plain = *operand;
    if (operand->vector_index_size) {
        emit_first_lane(code, reg, operand);
        plain.index = (uint8_t)reg;
    }
    if (fits_32_bits(plain.displacement))
        emit_memory_op(code, 0, OP_LEA, reg, &plain);
    else
        emit_constant(code, reg, (uint64_t)plain.displacement);
}

void emit_relative(struct code *code, const void *target)
{
    emit_u32(code, (uint32_t)((const uint8_t *)target - (code->at + 4)));
}

void emit_set_exit(struct code *code, uint32_t exit)
{
    EMIT(code, GS, 0xc7, 0x04, 0x25);
    emit_u32(code, AT_EXIT);
    emit_u32(code, exit);
}

void emit_jump_through(struct code *code, uint32_t offset)
{
    EMIT(code, GS, 0xff, 0x24, 0x25);
    emit_u32(code, offset);
}

void emit_branch_padding(struct code *code, unsigned condition)
{
    static const uint8_t no_ops[][7] = {
        { 0x90 },
        { 0x66, 0x90 },
        { 0x0f, 0x1f, 0x00 },
        { 0x0f, 0x1f, 0x40 },
        { 0x0f, 0x1f, 0x44 },
        { 0x66, 0x0f, 0x1f, 0x44 },
        { 0x0f, 0x1f, 0x80 },
    };
    /* One store rewrites it, which is atomic within a cache line. A jump's is of eight bytes. */
    size_t room = 64 - (uint64_t)code->at % 64;
    if (room < (condition == ALWAYS ? 8U : 6U))
        emit_bytes(code, no_ops[room - 1], room);
}

uint8_t *emit_branch(struct code *code, unsigned condition, const uint8_t *target)
{
    if (condition != ALWAYS)
        emit_byte(code, 0x0f);
    emit_byte(code, condition == ALWAYS ? JUMP : 0x80 | condition);
    emit_relative(code, target);
    return code->at - 4;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
void patch_branch(uint8_t *displacement, bool is_jump, const uint8_t *target)
{
    typedef uint32_t loose_u32 __attribute__((aligned(1), may_alias));
    typedef uint64_t loose_u64 __attribute__((aligned(1), may_alias));
    uint32_t distance = (uint32_t)(target - (displacement + 4));
    if (!is_jump) {
        *(volatile loose_u32 *)displacement = distance;
        return;
    }
    /* A jump to the next instruction becomes a five-byte no-op. */
    volatile loose_u64 *word = (loose_u64 *)(displacement - 1);
    *word = (*word & ~0xffffffffffU) | (distance ? (uint64_t)distance << 8 | JUMP : 0x441f0f);
}
