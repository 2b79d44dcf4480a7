/*
 * What the translator needs to know of an instruction. Register numbers, masks, and the fields that
 * say where the parts of an encoding lie mean something only to the code under arch/.
 */
#ifndef TALLY_TRANSLATOR_CORE_INSTRUCTION_H
#define TALLY_TRANSLATOR_CORE_INSTRUCTION_H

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
    FLOW_SYSCALL, /* or an instruction that the runtime emulates */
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
    ACCESS_FS = 4,         /* from the thread's FS base */
    ACCESS_GS = 128,       /* ... or from the GS base that the program has set */
    ACCESS_REPEATED = 8,   /* as many times as RCX says, or until a comparison ends it */
    ACCESS_MASKED = 16,    /* elements side by side, of which the instruction's mask picks some */
    ACCESS_GATHERED = 64,  /* likewise, but each at its own index; scatters too */
    ACCESS_BROADCAST = 32, /* masked, but its lanes are counted, and all have the first element */
    ACCESS_ELEMENTS = ACCESS_REPEATED | ACCESS_MASKED | ACCESS_GATHERED,
};

struct operand {
    int64_t displacement; /* the whole address if it is RIP-relative */
    uint8_t base;
    uint8_t index; /* a gather's is a vector register */
    uint8_t scale_bits;
    uint8_t index_size : 7; /* of each of a gather's indices */
    bool is_narrow : 1;     /* with 32-bit addressing */
    uint8_t kind;           /* enum access_kind */
    uint8_t element_count;  /* if it is masked or gathered */
    uint16_t size;          /* of one element, if it has several */
};

enum mask_kind {
    MASK_OPMASK, /* AVX-512's; the others are the signs of a vector register's lanes */
    MASK_AVX,
    MASK_SSE,
    MASK_MMX,
};

struct mask {
    uint8_t kind;
    uint8_t number; /* of the register */
    uint8_t lanes;
    bool packs; /* the active lanes lie side by side in memory: compress and expand */
};

/* What an instruction adds to the address of its operand. */
enum address_offset {
    OFFSET_NONE,
    OFFSET_AL,   /* xlat */
    OFFSET_BITS, /* bt and its kin: as many bits as the register in `source` says */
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
    guest_address pc;
    guest_address
        target; /* of a direct branch or a RIP-relative operand; what a return pops besides */
    uint8_t bytes[LONGEST_INSTRUCTION + 1];
    uint8_t length;
    enum flow flow;
    enum soft_failure refusal; /* why it cannot be translated */
    uint16_t form;             /* instructions of one form count alike; 0 if it has none */
    uint16_t mnemonic;
    uint16_t registers;  /* the general ones that it uses, as bits */
    uint16_t written;    /* those of them that it may change */
    int8_t stack_change; /* what a push or a pop adds to the stack pointer; 0 for all else */
    uint8_t condition;
    uint8_t source;     /* the register of an indirect branch, or NO_REGISTER */
    uint8_t lea_result; /* the 64-bit register that a RIP-relative lea sets, or NO_REGISTER */
    bool kills_flags;   /* it sets all flags that `inc` does, and reads none of them */
    bool keeps_carry;   /* ... and no more */
    bool reads_flags;
    bool is_breakpoint;
    bool is_linker_stub;     /* the jump of an entry of the procedure linkage table */
    bool is_emulated : 1;    /* these two come from arch_virtualize */
    bool has_state_mask : 1; /* xsave and xrstor */
    uint8_t gs_use;

    /* For a RIP-relative or GS operand: where its parts lie, and a register to hold it. */
    bool is_relative;
    uint8_t modrm_at;
    uint8_t base_bit_at; /* the prefix byte with the base's high bit */
    uint8_t base_bit_clear;
    uint8_t base_bit_set;
    uint8_t scratch;

    uint8_t offset; /* enum address_offset */
    struct mask mask;
    uint8_t lane_flops; /* of each lane that the mask lets through; 0 without a mask */
    uint8_t operand_count;
    struct operand operands[MOST_OPERANDS];
    struct vector classes;
};

static inline bool uses_elements(const struct instruction *instruction)
{
    return instruction->operand_count && instruction->operands->kind & ACCESS_ELEMENTS;
}

enum decoded {
    DECODED,
    CUT_SHORT,
    UNDECODABLE
};

#endif
