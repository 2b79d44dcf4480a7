/* What the translator needs to know of an instruction. Only decode.c and classify.c see Zydis. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_DECODE_H
#define TALLY_TRANSLATOR_ARCH_X86_64_DECODE_H

#include "translator/core/vectors.h"

enum flow {
    FLOW_ON,
    FLOW_TRAP, /* copied as it is, but what follows may be no code */
    FLOW_CONDITIONAL,
    FLOW_SHORT_CONDITIONAL, /* jrcxz and the loops, which have no long form */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
};

enum {
    NO_REGISTER = 0xff,
    LONGEST_INSTRUCTION = 15,
    MOST_FORMS = 2048,
    MOST_OPERANDS = 2, /* in memory */
};

enum access_kind {
    ACCESS_LOAD = 1,
    ACCESS_STORE = 2,
    ACCESS_FS = 4,       /* from the thread's FS base */
    ACCESS_GS = 128,     /* ... or from the GS base that the program has set */
    ACCESS_REPEATED = 8, /* as many times as RCX says */
};

struct operand {
    int64_t displacement; /* the whole address if it is RIP-relative */
    uint8_t base;
    uint8_t index;
    uint8_t scale_bits;
    uint8_t vector_index_size; /* 4 or 8 where `index` is a vector register, else 0 */
    bool is_narrow;            /* with 32-bit addressing */
    uint8_t kind;              /* enum access_kind */
    uint16_t size;
};

enum gs_use {
    GS_UNUSED,
    GS_OPERAND,
    /* In the register `source`. */
    GS_READ_BASE,
    GS_READ_BASE_32,
    GS_WRITE_BASE,
    GS_WRITE_BASE_32,
};

struct instruction {
    uint64_t pc;
    uint64_t target; /* of a direct branch or a RIP-relative operand; what a return pops besides */
    uint8_t bytes[LONGEST_INSTRUCTION + 1];
    uint8_t length;
    enum flow flow;
    enum soft_failure refusal; /* why it cannot be translated */
    uint16_t form;             /* instructions of one form count alike; 0 if it has none */
    uint16_t mnemonic;
    uint16_t registers; /* the general ones that it uses, as bits */
    uint8_t condition;
    uint8_t source;     /* the register of an indirect branch, or NO_REGISTER */
    uint8_t lea_result; /* the 64-bit register that a RIP-relative lea sets, or NO_REGISTER */
    bool kills_flags;   /* it sets all flags that `inc` does, and reads none of them */
    bool keeps_carry;   /* ... and no more */
    bool reads_flags;
    bool is_breakpoint;
    bool repeats;
    uint8_t gs_use;

    /* For a RIP-relative or GS operand: where its parts lie, and a register to hold it. */
    bool is_relative;
    uint8_t modrm_at;
    uint8_t base_bit_at; /* the prefix byte with the base's high bit */
    uint8_t base_bit_clear;
    uint8_t base_bit_set;
    uint8_t scratch;

    uint8_t operand_count;
    struct operand operands[MOST_OPERANDS];
    struct vector classes;
};

enum decoded {
    DECODED,
    CUT_SHORT,
    UNDECODABLE
};

/* Maps a private copy of Zydis, bound to the translator's string functions. */
bool decoder_load(long fd);
const char *decoder_mnemonic(uint32_t index);

enum decoded decode(uint64_t pc, size_t available, struct instruction *instruction);
/* For single-stepping, in a process of its own: the length, flow and classes in 32-bit mode. */
bool decode_32_bit(const uint8_t bytes[LONGEST_INSTRUCTION], struct instruction *instruction);
/* Ends a run of decoding: gives the program back the vector registers and FS, which Zydis uses. */
void decoder_leave(void);

#endif
