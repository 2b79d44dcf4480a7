/* The x86 encodings that the translator writes. None changes the flags unless it says so. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_EMIT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_EMIT_H

#include "translator/arch/x86_64/decode.h"

struct code {
    uint8_t *at;
};

enum opcode {
    OP_STORE = 0x89,
    OP_LOAD = 0x8b,
    OP_LEA = 0x8d,
};

enum {
    CONDITION_NOT_EQUAL = 0x5,
    CONDITION_LESS_OR_EQUAL = 0xe,
    ALWAYS = 0x10,
};

static inline void emit_bytes(struct code *code, const void *bytes, size_t size)
{
    __builtin_memcpy(code->at, bytes, size);
    code->at += size;
}

#define EMIT(code, ...)                                                                            \
    emit_bytes(code, (const uint8_t[]){ __VA_ARGS__ }, sizeof(const uint8_t[]){ __VA_ARGS__ })
void emit_u32(struct code *code, uint32_t value);

/* A 64-bit operation between a register and the thread's field at `offset`. */
void emit_thread_op(struct code *code, uint8_t opcode, unsigned reg, uint32_t offset);
/* ... and an operand whose displacement fits 32 bits. `segment` is a prefix, or 0. */
void emit_memory_op(struct code *code, uint8_t segment, uint8_t opcode, unsigned reg,
                    const struct operand *operand);
/* to = base + index + displacement; `index` may be NO_REGISTER. */
void emit_sum(struct code *code, unsigned to, unsigned base, unsigned index, int32_t displacement);
void emit_constant(struct code *code, unsigned reg, uint64_t value);
/* Computes an operand's address; a gather's is that of its first lane. */
void emit_address(struct code *code, unsigned reg, const struct operand *operand);
/* Ends an instruction with the RIP-relative displacement of something in the cache. */
void emit_relative(struct code *code, const void *target);

void emit_set_exit(struct code *code, uint32_t exit);
void emit_jump_through(struct code *code, uint32_t offset);
/* Pads so that patch_branch can rewrite the next branch while other threads run it. */
void emit_branch_padding(struct code *code, unsigned condition);
/* Returns where its displacement lies. */
uint8_t *emit_branch(struct code *code, unsigned condition, const uint8_t *target);
void patch_branch(uint8_t *displacement, bool is_jump, const uint8_t *target);

static inline bool fits_32_bits(int64_t value)
{
    return value == (int32_t)value;
}

#endif
