/*
 * The x86 instructions that the translator writes, by name. Operands are 64 bits wide and the flags
 * are left alone, unless a name or a comment says otherwise.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_EMIT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_EMIT_H

#include "translator/core/instruction.h"

struct code {
    uint8_t *at;
};

enum {
    SEGMENT_FS = 0x64,
    SEGMENT_GS = 0x65,
    RIP = 0x20, /* as a base: the displacement is an address within reach of the code */
};

struct memory {
    int64_t displacement;
    uint8_t base;  /* or NO_REGISTER */
    uint8_t index; /* likewise */
    uint8_t scale_bits;
    uint8_t segment;
    bool is_narrow; /* with 32-bit addressing */
};

static inline struct memory at_register(unsigned base, int64_t displacement)
{
    return (struct memory){ displacement, (uint8_t)base, NO_REGISTER, 0, 0, false };
}

static inline struct memory at_index(unsigned base, unsigned index, unsigned scale_bits,
                                     int64_t displacement)
{
    return (struct memory){ displacement, (uint8_t)base, (uint8_t)index, (uint8_t)scale_bits, 0,
                            false };
}

/* Something in the cache. */
static inline struct memory at_address(const void *address)
{
    return at_register(RIP, (int64_t)address);
}

/* From the thread's struct on; see arch_layout.h. */
static inline struct memory in_thread(struct memory memory)
{
    memory.segment = SEGMENT_GS;
    return memory;
}

static inline struct memory thread_field(uint32_t offset)
{
    return in_thread(at_register(NO_REGISTER, offset));
}

static inline bool fits_32_bits(int64_t value)
{
    return value == (int32_t)value;
}

static inline void emit_bytes(struct code *code, const void *bytes, size_t size)
{
    __builtin_memcpy(code->at, bytes, size);
    code->at += size;
}

#define EMIT(code, ...)                                                                            \
    emit_bytes(code, (const uint8_t[]){ __VA_ARGS__ }, sizeof(const uint8_t[]){ __VA_ARGS__ })

static inline void emit_u32(struct code *code, uint32_t value)
{
    emit_bytes(code, &value, sizeof value);
}

/*
 * An instruction with a ModRM byte. `opcode` has up to three bytes, the first one highest, and the
 * options below. `immediate_size` bytes are to follow, which a RIP-relative operand must allow for.
 */
enum {
    OPERAND_64 = 1 << 24,
    OPERAND_16 = 1 << 25,
    PREFIX_F2 = 1 << 26,
    OPERAND_8 = 1 << 27,
};
void emit_with_memory(struct code *code, uint32_t opcode, unsigned reg, struct memory memory,
                      unsigned immediate_size);
void emit_with_register(struct code *code, uint32_t opcode, unsigned reg, unsigned other);

static inline void emit_load(struct code *code, unsigned to, struct memory from)
{
    emit_with_memory(code, OPERAND_64 | 0x8b, to, from, 0);
}

static inline void emit_load_byte(struct code *code, unsigned to, struct memory from)
{
    emit_with_memory(code, 0x0fb6, to, from, 0);
}

/* Replaces RCX's second byte alone. The operand's registers must be among the first eight. */
static inline void emit_load_ch(struct code *code, struct memory from)
{
    const unsigned ch = 5;
    emit_with_memory(code, 0x8a, ch, from, 0);
}

static inline void emit_load_32(struct code *code, unsigned to, struct memory from)
{
    emit_with_memory(code, 0x8b, to, from, 0);
}

static inline void emit_store(struct code *code, struct memory to, unsigned from)
{
    emit_with_memory(code, OPERAND_64 | 0x89, from, to, 0);
}

static inline void emit_store_32(struct code *code, struct memory to, unsigned from)
{
    emit_with_memory(code, 0x89, from, to, 0);
}

static inline void emit_store_byte(struct code *code, struct memory to, unsigned from)
{
    emit_with_memory(code, OPERAND_8 | 0x88, from, to, 0);
}

static inline void emit_store_constant(struct code *code, struct memory to, int32_t value)
{
    emit_with_memory(code, OPERAND_64 | 0xc7, 0, to, sizeof value);
    emit_u32(code, (uint32_t)value);
}

static inline void emit_store_u32(struct code *code, struct memory to, uint32_t value)
{
    emit_with_memory(code, 0xc7, 0, to, sizeof value);
    emit_u32(code, value);
}

static inline void emit_exchange(struct code *code, struct memory memory, unsigned reg)
{
    emit_with_memory(code, OPERAND_64 | 0x87, reg, memory, 0);
}

static inline void emit_lea(struct code *code, unsigned to, struct memory address)
{
    emit_with_memory(code, OPERAND_64 | 0x8d, to, address, 0);
}

/* Clears the upper half. */
static inline void emit_lea_32(struct code *code, unsigned to, struct memory address)
{
    emit_with_memory(code, 0x8d, to, address, 0);
}

static inline void emit_move(struct code *code, unsigned to, unsigned from)
{
    emit_with_register(code, OPERAND_64 | 0x8b, to, from);
}

/* Replaces the low 16 bits alone. */
/* Leaves the register's other bits alone. */
static inline void emit_lea_word(struct code *code, unsigned to, struct memory address)
{
    emit_with_memory(code, OPERAND_16 | 0x8d, to, address, 0);
}

static inline void emit_zero_extend_byte(struct code *code, unsigned to, unsigned from)
{
    emit_with_register(code, OPERAND_8 | 0x0fb6, to, from);
}

static inline void emit_zero_extend_word(struct code *code, unsigned to, unsigned from)
{
    emit_with_register(code, 0x0fb7, to, from);
}

static inline void emit_not(struct code *code, unsigned reg)
{
    emit_with_register(code, OPERAND_64 | 0xf7, 2, reg);
}

static inline void emit_swap_bytes(struct code *code, unsigned reg)
{
    EMIT(code, (uint8_t)(0x48 | reg >> 3), 0x0f, (uint8_t)(0xc8 | (reg & 7)));
}

void emit_constant(struct code *code, unsigned reg, uint64_t value);

static inline void emit_crc32(struct code *code, unsigned sum, struct memory word)
{
    emit_with_memory(code, PREFIX_F2 | OPERAND_64 | 0x0f38f1, sum, word, 0);
}

/* These change the flags; the first two all but the carry. */
static inline void emit_increment(struct code *code, struct memory counter)
{
    emit_with_memory(code, OPERAND_64 | 0xff, 0, counter, 0);
}

static inline void emit_decrement_32(struct code *code, struct memory counter)
{
    emit_with_memory(code, 0xff, 1, counter, 0);
}

void emit_subtract_constant(struct code *code, struct memory from, int32_t value);
/* Of 1, 2 or 4 bytes. */
void emit_compare_bytes(struct code *code, struct memory memory, const void *bytes, size_t size);

static inline void emit_compare(struct code *code, unsigned reg, struct memory memory)
{
    emit_with_memory(code, OPERAND_64 | 0x3b, reg, memory, 0);
}

static inline void emit_add_to(struct code *code, struct memory to, unsigned from)
{
    emit_with_memory(code, OPERAND_64 | 0x01, from, to, 0);
}

/* These are on 32 bits, unless OPERAND_64 is added to them. */
enum arithmetic {
    ADD,
    OR,
    ADD_WITH_CARRY,
    SUBTRACT_WITH_BORROW,
    AND,
    SUBTRACT,
    XOR,
    COMPARE,
};

static inline uint32_t arithmetic_opcode(uint32_t operation)
{
    return (operation & OPERAND_64) | (operation & 7) << 3 | 0x03;
}

static inline void emit_arithmetic(struct code *code, uint32_t operation, unsigned to,
                                   unsigned from)
{
    emit_with_register(code, arithmetic_opcode(operation), to, from);
}

static inline void emit_arithmetic_memory(struct code *code, uint32_t operation, unsigned to,
                                          struct memory from)
{
    emit_with_memory(code, arithmetic_opcode(operation), to, from, 0);
}

static inline void emit_arithmetic_constant(struct code *code, uint32_t operation, unsigned to,
                                            int32_t value)
{
    bool is_short = value == (int8_t)value;
    emit_with_register(code, (operation & OPERAND_64) | (is_short ? 0x83 : 0x81), operation & 7,
                       to);
    if (is_short)
        EMIT(code, (uint8_t)value);
    else
        emit_u32(code, (uint32_t)value);
}

static inline void emit_test_al(struct code *code, uint8_t bits)
{
    EMIT(code, 0xa8, bits);
}

enum shift {
    SHIFT_LEFT = 4,
    SHIFT_RIGHT = 5,
    SHIFT_RIGHT_SIGNED = 7,
};

static inline void emit_shift(struct code *code, enum shift shift, unsigned reg, unsigned bits)
{
    emit_with_register(code, OPERAND_64 | 0xc1, shift, reg);
    EMIT(code, (uint8_t)bits);
}

/* popcnt */
static inline void emit_count_bits(struct code *code, unsigned reg)
{
    EMIT(code, 0xf3);
    emit_with_register(code, OPERAND_64 | 0x0fb8, reg, reg);
}

/* lahf; seto al */
static inline void emit_flags_to_ax(struct code *code)
{
    EMIT(code, 0x9f, 0x0f, 0x90, 0xc0);
}

/* cmp al, -127, which overflows if al is 1; sahf */
static inline void emit_flags_from_ax(struct code *code)
{
    EMIT(code, 0x3c, 0x81, 0x9e);
}

static inline void emit_push_constant(struct code *code, int32_t value)
{
    EMIT(code, 0x68);
    emit_u32(code, (uint32_t)value);
}

static inline void emit_push_memory(struct code *code, struct memory from)
{
    emit_with_memory(code, 0xff, 6, from, 0);
}

static inline void emit_pop_memory(struct code *code, struct memory to)
{
    emit_with_memory(code, 0x8f, 0, to, 0);
}

static inline void emit_pop_rax(struct code *code)
{
    EMIT(code, 0x58);
}

static inline void emit_syscall(struct code *code)
{
    EMIT(code, 0x0f, 0x05);
}

static inline void emit_jump_through(struct code *code, struct memory pointer)
{
    emit_with_memory(code, 0xff, 4, pointer, 0);
}

static inline void emit_call_through(struct code *code, struct memory pointer)
{
    emit_with_memory(code, 0xff, 2, pointer, 0);
}

static inline void emit_jump_to(struct code *code, unsigned reg)
{
    emit_with_register(code, 0xff, 4, reg);
}

static inline void emit_nop(struct code *code)
{
    EMIT(code, 0x90);
}

static inline void emit_return(struct code *code)
{
    EMIT(code, 0xc3);
}

enum {
    CONDITION_EQUAL = 0x4,
    CONDITION_NOT_EQUAL = 0x5,
    CONDITION_ABOVE = 0x7,
    CONDITION_LESS = 0xc,
    CONDITION_LESS_OR_EQUAL = 0xe,
    ALWAYS = 0x10,
    CALL = 0x11,
};

static inline unsigned opposite_condition(unsigned condition)
{
    return condition ^ 1;
}

/* Returns where its displacement lies, for aim_branch or patch_branch. */
uint8_t *emit_branch(struct code *code, unsigned condition, const uint8_t *target);
/* Pads so that patch_branch can rewrite the next branch while other threads run it. */
void emit_branch_padding(struct code *code, unsigned condition);
void aim_branch(uint8_t *displacement, const uint8_t *target);
void patch_branch(uint8_t *displacement, bool is_jump, const uint8_t *target);

/* Short branches forward. Each returns its end, for end_skip to aim it at the code that follows. */
static inline uint8_t *emit_skip_if_rcx_is_zero(struct code *code)
{
    EMIT(code, 0xe3, 0);
    return code->at;
}

enum {
    /* The size of the next function's code, and its last byte. */
    HIDDEN_JUMP_OFFSET = 5,
    HIDDEN_JUMP_PREFIX = 0x84,
};

/*
 * With the jump that must follow, this branches unless RCX is 1, and changes RCX but no flags. The
 * jump is the tail of a no-op, into which `loop` leads. So no branch is taken on the way past.
 */
static inline void emit_hide_jump_if_rcx_is_one(struct code *code)
{
    EMIT(code, 0xe2, 3, 0x0f, 0x1f, HIDDEN_JUMP_PREFIX);
}

static inline uint8_t *emit_skip(struct code *code, unsigned condition)
{
    EMIT(code, condition == ALWAYS ? 0xeb : (uint8_t)(0x70 | condition), 0);
    return code->at;
}

static inline void end_skip(const struct code *code, uint8_t *skip)
{
    skip[-1] = (uint8_t)(code->at - skip);
}

/* The program's operand, whose displacement must fit 32 bits. */
struct memory memory_of(const struct operand *operand);
/* Computes an operand's address, without its segment's base. */
void emit_address(struct code *code, unsigned reg, const struct operand *operand);

#endif
