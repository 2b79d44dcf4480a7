#include "translator/arch/x86_64/emit_vector.h"

/* The legacy prefix that a VEX or EVEX prefix stands for. */
enum implied_prefix {
    IMPLIED_NONE,
    IMPLIED_66,
    IMPLIED_F3,
    IMPLIED_F2,
};

enum {
    VEX = 0xc4,
    EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F38 = 2,
    MODRM_REGISTER = 0xc0,
    MODRM_DISPLACEMENT_32 = 0x80,
    MODRM_SIB = 0x04,
    SIB_NO_INDEX = 0x20,
};

struct vex {
    uint8_t map;
    enum implied_prefix prefix;
    uint8_t opcode;
    bool is_64_bits;  /* W */
    bool is_256_bits; /* L */
    unsigned third;   /* the register in vvvv, or 0 without one */
};

/* Both prefixes hold registers' high bits inverted. */
static uint8_t high_bits(unsigned reg, unsigned other)
{
    return (uint8_t)((reg & 8 ? 0 : 0x80) | 0x40 | (other & 8 ? 0 : 0x20));
}

static void emit_vex(struct code *code, struct vex vex, unsigned reg, unsigned other)
{
    EMIT(code, VEX, high_bits(reg, other) | vex.map,
         (uint8_t)((unsigned)vex.is_64_bits << 7 | (~vex.third & 15) << 3 |
                   (unsigned)vex.is_256_bits << 2 | vex.prefix),
         vex.opcode);
}

static void emit_vex_registers(struct code *code, struct vex vex, unsigned reg, unsigned other)
{
    emit_vex(code, vex, reg, other);
    EMIT(code, (uint8_t)(MODRM_REGISTER | (reg & 7) << 3 | (other & 7)));
}

void emit_read_opmask(struct code *code, unsigned to, unsigned opmask, unsigned lanes)
{
    struct vex kmovw = { .map = MAP_0F, .opcode = 0x93 };
    struct vex kmovq = { .map = MAP_0F, .prefix = IMPLIED_F2, .opcode = 0x93, .is_64_bits = true };
    emit_vex_registers(code, lanes > 16 ? kmovq : kmovw, to, opmask);
}

void emit_read_signs(struct code *code, unsigned to, unsigned vector, unsigned lane_size,
                     unsigned lanes)
{
    struct vex vex = { .map = MAP_0F,
                       .prefix = lane_size == 4 ? IMPLIED_NONE : IMPLIED_66,
                       .opcode = lane_size == 1 ? 0xd7 : 0x50,
                       .is_256_bits = lane_size * lanes > 16 };
    emit_vex_registers(code, vex, to, vector);
}

void emit_read_byte_signs(struct code *code, unsigned to, unsigned vector, bool is_mmx)
{
    emit_with_register(code, (is_mmx ? 0 : OPERAND_16) | 0x0fd7, to, vector);
}

void emit_pack_bits(struct code *code, unsigned reg)
{
    struct vex pext = { MAP_0F38, IMPLIED_F3, 0xf5, .is_64_bits = true, .third = reg };
    emit_vex_registers(code, pext, reg, reg);
}

void emit_store_vector(struct code *code, struct memory to, unsigned vector, size_t size)
{
    enum {
        VMOVDQU = 0x7f,
        NO_THIRD_REGISTER = 0x7c,
        NO_MASK = 0x08,
    };
    if (vector < 16 && size < 64)
        emit_vex(code, (struct vex){ MAP_0F, IMPLIED_F3, VMOVDQU, .is_256_bits = size == 32 },
                 vector, to.base);
    else
        EMIT(code, EVEX, (uint8_t)(high_bits(vector, to.base) | (vector & 16 ? 0 : 0x10) | MAP_0F),
             NO_THIRD_REGISTER | IMPLIED_F3, (uint8_t)(size / 32 << 5 | NO_MASK), VMOVDQU);
    /* EVEX would scale a displacement of one byte. */
    EMIT(code, (uint8_t)(MODRM_DISPLACEMENT_32 | (vector & 7) << 3 | (to.base & 7)));
    if ((to.base & 7) == MODRM_SIB)
        EMIT(code, SIB_NO_INDEX | MODRM_SIB);
    emit_u32(code, (uint32_t)to.displacement);
}
