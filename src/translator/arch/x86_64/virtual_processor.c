/* The virtual processor: the instructions that would tell one host, or one moment, from another. */
#include "translator/cache/codegen.h"
#include "translator/machine/clock.h"
#include "translator/machine/machine.h"
#include "translator/machine/random.h"

#include <Zydis/Zydis.h>
#include <cpuid.h>

enum {
    ANY = -1,
    BASIC_FEATURES = 1 << 0 | 1 << 4 /* x87 and rdtsc */ | bit_CMPXCHG8B | bit_CMOV |
                     1 << 19 /* clflush */ | bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2,
    LATER_FEATURES = bit_SSE3 | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 |
                     bit_MOVBE | bit_POPCNT | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C |
                     bit_RDRND,
    STATE_COMPONENTS = 7, /* x87, SSE and AVX */
    /* With room for AVX-512, which a program may use without asking, and the dynamic linker saves.
     */
    STATE_SIZE = 2688,
    ARITHMETIC_FLAGS = 0x8d5,
    CARRY_FLAG = 1,
};

#define NAME_LEAF 0x80000002U
/* Type 1 is for data, 2 for instructions, and 3 for both. */
#define CACHE(type, level, LEVEL)                                                                  \
    {                                                                                              \
        (type) | (level) << 5 | 1 << 8, (VIRTUAL_##LEVEL##_WAYS - 1) << 22 | 63,                   \
            VIRTUAL_##LEVEL##_SETS - 1, 0                                                          \
    }

/* It calls itself a Haswell, since libraries use the features of processors that they know. Without
 * fast strings, a copy takes instructions in proportion to its size. All other leaves are zeros. */
static const struct {
    uint32_t leaf;
    int32_t subleaf;
    uint32_t answer[4]; /* EAX, EBX, ECX and EDX */
} leaves[] = {
    { 0, ANY, { 0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx } },
    { 1, ANY, { 0x306c3, 1 << 16 | 8 << 8, LATER_FEATURES, BASIC_FEATURES } },
    { 2, ANY, { 0xff01 } }, /* "see leaf 4" */
    { 4, 0, CACHE(1, 1, L1) },
    { 4, 1, CACHE(2, 1, L1) },
    { 4, 2, CACHE(3, 2, L2) },
    { 4, 3, CACHE(3, 3, L3) },
    { 7, 0, { 0, bit_BMI | bit_AVX2 | bit_BMI2 | bit_RDSEED } },
    { 0xb, 0, { 0, 1, 0x100 } }, /* one thread in a core, and one in the package */
    { 0xb, 1, { 0, 1, 0x201 } },
    { 0xd, 0, { STATE_COMPONENTS, STATE_SIZE, STATE_SIZE } },
    { 0xd, 2, { 256, 576 } },
    { 0x80000000, ANY, { 0x80000008 } },
    /* In EDX: syscall, NX, rdtscp and long mode. */
    { 0x80000001, ANY, { 0, 0, bit_LAHF_LM | bit_LZCNT, 1 << 11 | 1 << 20 | 1 << 27 | 1 << 29 } },
    { 0x80000006, ANY, { 0, 0, VIRTUAL_L2_KB << 16 | 6 << 12 | 64 } },
    { 0x80000007, ANY, { 0, 0, 0, 1 << 8 } }, /* the time-stamp counter is invariant */
    { 0x80000008, ANY, { 48 << 8 | 46 } },
};

const uint64_t arch_virtual_hwcap = BASIC_FEATURES;

void arch_virtualize(struct instruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XGETBV:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_RDPID:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
    case ZYDIS_MNEMONIC_PAUSE:
        instruction->flow = FLOW_SYSCALL;
        instruction->is_emulated = true;
        break;
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XSAVEC64:
    case ZYDIS_MNEMONIC_XSAVEOPT:
    case ZYDIS_MNEMONIC_XSAVEOPT64:
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        instruction->has_state_mask = true;
        break;
    default:
        break;
    }
}

static void emulate_cpuid(uint64_t *registers)
{
    static const uint8_t order[] = { RAX, RBX, RCX, RDX };
    static const char name[48] = VIRTUAL_PROCESSOR_NAME;
    uint32_t leaf = (uint32_t)registers[RAX];
    uint32_t answer[4] = { 0 };
    for (size_t i = 0; i < COUNT_OF(leaves); i++)
        if (leaves[i].leaf == leaf &&
            (leaves[i].subleaf == ANY || leaves[i].subleaf == (int32_t)registers[RCX]))
            memcpy(answer, leaves[i].answer, sizeof answer);
    if (leaf - NAME_LEAF < sizeof name / sizeof answer)
        memcpy(answer, name + (leaf - NAME_LEAF) * sizeof answer, sizeof answer);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        registers[order[i]] = answer[i];
}

static void set_pair(uint64_t *registers, uint64_t value)
{
    registers[RAX] = (uint32_t)value;
    registers[RDX] = value >> 32;
}

void arch_emulate(struct guest_thread *thread, guest_address pc)
{
    enum {
        ESCAPE = 0x0f,
        PAUSE = 0x90,
        CPUID = 0xa2,
        GROUP_9 = 0xc7, /* rdrand, rdseed and rdpid */
        GROUP_7 = 0x01,
        XGETBV = 0xd0,
    };
    uint64_t *registers = thread->registers;
    const uint8_t *code = (const uint8_t *)pc;
    unsigned rex = 0;
    bool is_word = false;
    bool has_rep = false;
    for (; *code != ESCAPE && *code != PAUSE; code++) {
        rex = *code >> 4 == 4 ? *code : 0;
        is_word |= *code == 0x66;
        has_rep |= *code == 0xf3;
    }
    if (*code == PAUSE) {
        machine_spin(thread);
    } else if (code[1] == CPUID) {
        emulate_cpuid(registers);
    } else if (code[1] == GROUP_7 && code[2] == XGETBV) {
        set_pair(registers, STATE_COMPONENTS);
    } else if (code[1] != GROUP_9) {
        set_pair(registers, BOOTED_NS + clock_read(thread).now_ns);
        if (code[1] == GROUP_7)
            registers[RCX] = 0; /* rdtscp's number of the CPU */
    } else {
        uint64_t *result = &registers[(code[2] & 7) | (rex & 1) << 3];
        uint64_t bits = has_rep ? 0 : random_next(&thread->machine.random);
        *result = rex & 8 || has_rep ? bits
                  : is_word          ? (*result & ~(uint64_t)UINT16_MAX) | (uint16_t)bits
                                     : (uint32_t)bits;
        if (!has_rep)
            thread->flags = (thread->flags & ~(uint64_t)ARITHMETIC_FLAGS) | CARRY_FLAG;
    }
}
