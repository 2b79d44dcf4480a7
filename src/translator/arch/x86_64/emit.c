#include "translator/arch/x86_64/emit.h"

#include "translator/core/thread.h"

enum {
    REX = 0x40,
    REX_W = 0x48,
    JUMP = 0xe9,
    CACHE_LINE = 64,
};

static inline void emit_byte(struct code *code, unsigned value)
{
    *code->at++ = (uint8_t)value;
}

/* `rex` has the high bits of the registers. */
static inline void emit_opcode(struct code *code, uint32_t opcode, unsigned rex)
{
    if (opcode & OPERAND_16)
        emit_byte(code, 0x66);
    if (opcode & PREFIX_F2)
        emit_byte(code, 0xf2);
    rex |= opcode & OPERAND_64 ? REX_W : 0;
    if (rex)
        emit_byte(code, REX | rex);
    if (opcode & 0xff0000)
        emit_byte(code, opcode >> 16);
    if (opcode & 0xff00)
        emit_byte(code, opcode >> 8);
    emit_byte(code, opcode);
}

void emit_with_memory(struct code *code, uint32_t opcode, unsigned reg, struct memory memory,
                      unsigned immediate_size)
{
    struct code own = *code; /* which stores through `at` cannot change */
    bool has_base = memory.base < REGISTER_COUNT;
    unsigned base = has_base ? memory.base : RBP;
    unsigned index = memory.index != NO_REGISTER ? memory.index : RSP;
    if (memory.segment)
        emit_byte(&own, memory.segment);
    if (memory.is_narrow)
        emit_byte(&own, 0x67);
    emit_opcode(&own, opcode,
                reg >> 3 << 2 | index >> 3 << 1 | base >> 3 |
                    (opcode & OPERAND_8 && reg > RBX ? REX : 0));
    bool has_sib = memory.base == NO_REGISTER || memory.index != NO_REGISTER || (base & 7) == RSP;
    unsigned size = !has_base || memory.displacement != (int8_t)memory.displacement ? 4
                    : memory.displacement || (base & 7) == RBP                      ? 1
                                                                                    : 0;
    unsigned mode = !has_base || !size ? 0U : size == 1 ? 0x40U : 0x80U;
    emit_byte(&own, mode | (reg & 7) << 3 | (has_sib ? RSP : base & 7));
    if (has_sib)
        emit_byte(&own, (unsigned)memory.scale_bits << 6 | (index & 7) << 3 | (base & 7));
    if (memory.base == RIP)
        memory.displacement -= (int64_t)(own.at + size + immediate_size);
    if (size == 1)
        emit_byte(&own, (unsigned)memory.displacement);
    else if (size)
        emit_u32(&own, (uint32_t)memory.displacement);
    *code = own;
}

void emit_with_register(struct code *code, uint32_t opcode, unsigned reg, unsigned other)
{
    emit_opcode(code, opcode,
                reg >> 3 << 2 | other >> 3 | (opcode & OPERAND_8 && other > RBX ? REX : 0));
    emit_byte(code, 0xc0 | (reg & 7) << 3 | (other & 7));
}

void emit_constant(struct code *code, unsigned reg, uint64_t value)
{
    emit_opcode(code, (value >> 32 ? OPERAND_64 : 0) | 0xb8 | (reg & 7), reg >> 3);
    emit_u32(code, (uint32_t)value);
    if (value >> 32)
        emit_u32(code, (uint32_t)(value >> 32));
}

void emit_subtract_constant(struct code *code, struct memory from, int32_t value)
{
    bool is_short = value == (int8_t)value;
    emit_with_memory(code, OPERAND_64 | (is_short ? 0x83 : 0x81), 5, from, is_short ? 1 : 4);
    if (is_short)
        emit_byte(code, (unsigned)value);
    else
        emit_u32(code, (uint32_t)value);
}

void emit_compare_bytes(struct code *code, struct memory memory, const void *bytes, size_t size)
{
    emit_with_memory(code, size == 1 ? 0x80 : (size == 2 ? OPERAND_16 : 0) | 0x81, 7, memory,
                     (unsigned)size);
    emit_bytes(code, bytes, size);
}

struct memory memory_of(const struct operand *operand)
{
    return (struct memory){ operand->displacement,
                            operand->base,
                            operand->index,
                            operand->scale_bits,
                            operand->kind & ACCESS_FS ? SEGMENT_FS : 0,
                            operand->is_narrow };
}

void emit_address(struct code *code, unsigned reg, const struct operand *operand)
{
    struct memory memory = memory_of(operand);
    memory.segment = 0;
    if (fits_32_bits(memory.displacement))
        emit_lea(code, reg, memory);
    else
        emit_constant(code, reg, (uint64_t)memory.displacement);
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
    /* One store rewrites it, which is atomic within a cache line: eight bytes from a jump's first,
     * or a conditional branch's displacement. */
    size_t room = CACHE_LINE - (uint64_t)(code->at + (condition == ALWAYS ? 0 : 2)) % CACHE_LINE;
    if (room < (condition == ALWAYS ? 8U : 4U))
        emit_bytes(code, no_ops[room - 1], room);
}

uint8_t *emit_branch(struct code *code, unsigned condition, const uint8_t *target)
{
    emit_opcode(code,
                condition == ALWAYS ? JUMP
                : condition == CALL ? 0xe8
                                    : 0x0f80 | condition,
                0);
    uint8_t *displacement = code->at;
    code->at += sizeof(uint32_t);
    aim_branch(displacement, target);
    return displacement;
}

void aim_branch(uint8_t *displacement, const uint8_t *target)
{
    emit_u32(&(struct code){ displacement }, (uint32_t)(target - (displacement + 4)));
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
